//! Replayed runs as one list: each run, then the writes of it that differ.

use egui::{Rect, Ui};
use egui_phosphor::regular as icon;
use tadka_flow::{Change, Difference, Replay, count};

use super::browser::Entries;
use super::entries::{paint_about_node, write_request};
use super::sheet::{Ink, Sheet};
use crate::look::{Tone, time};

pub struct Replays<'a>(Vec<(&'a Replay, Option<&'a Change>)>);

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Changed,
    New,
    LeftOut,
}

impl Fate {
    fn of(change: &Change) -> Self {
        match (&change.sent, &change.now) {
            (None, _) => Self::New,
            (_, None) => Self::LeftOut,
            _ => Self::Changed,
        }
    }

    fn look(self) -> (Tone, &'static str, &'static str) {
        match self {
            Self::Changed => (Tone::Warning, icon::PLUS_MINUS, "changed"),
            Self::New => (Tone::Ok, icon::PLUS, "new"),
            Self::LeftOut => (Tone::Error, icon::MINUS, "left out"),
        }
    }
}

impl<'a> Replays<'a> {
    pub fn new(replays: &'a [Replay]) -> Self {
        let rows = |replay: &'a Replay| {
            std::iter::once(None).chain(replay.changes.iter().map(Some)).map(move |change| (replay, change))
        };
        Self(replays.iter().flat_map(rows).collect())
    }

    pub fn runs_that_differ(&self) -> usize {
        self.0.iter().filter(|(replay, change)| change.is_none() && differs(replay)).count()
    }
}

fn differs(replay: &Replay) -> bool {
    !replay.changes.is_empty()
        || !replay.blocked.is_empty()
        || replay.error != replay.run.error && replay.error.is_some()
}

fn tally(replay: &Replay) -> String {
    let changes = [Fate::Changed, Fate::New, Fate::LeftOut]
        .map(|fate| (replay.changes.iter().filter(|change| Fate::of(change) == fate).count(), fate.look().2));
    let counts = changes.into_iter().chain([(replay.unchanged, "unchanged"), (replay.blocked.len(), "blocked")]);
    let counts = counts.filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}"));
    let fresh = (!replay.fresh_reads.is_empty()).then(|| count(replay.fresh_reads.len(), "fresh read"));
    let parts: Vec<String> = replay.error.iter().map(|_| "fails".into()).chain(counts).chain(fresh).collect();
    if parts.is_empty() { "no writes".into() } else { parts.join(", ") }
}

fn describe(change: &Change) -> String {
    let what = match Fate::of(change) {
        Fate::Changed => change.differences().into_iter().map(|each| each.part).collect::<Vec<_>>().join(", "),
        _ => change.sent.iter().chain(&change.now).map(|write| write.summary.as_str()).collect(),
    };
    format!("{}: {}", Fate::of(change).look().2, tadka_flow::shorten(&what, 200))
}

impl Entries for Replays<'_> {
    const LIST_SHARE: f32 = 0.44;

    fn count(&self) -> usize {
        self.0.len()
    }

    fn first_chosen(&self) -> usize {
        self.0.iter().position(|(_, change)| change.is_some()).unwrap_or(0)
    }

    fn label(&self, index: usize) -> String {
        match self.0[index] {
            (replay, None) => format!("Replay of run {}: {}", replay.run.id, tally(replay)),
            (_, Some(change)) => format!("{} {}", change.node, describe(change)),
        }
    }

    fn paint_row(&self, ui: &Ui, rect: Rect, index: usize) {
        match self.0[index] {
            (replay, None) => {
                let tone = if replay.error.is_some() { Tone::Error } else { Tone::Info };
                let icon = if differs(replay) { icon::NOT_EQUALS } else { icon::EQUALS };
                paint_about_node(ui, rect, tone, icon, &format!("Run {}", replay.run.id), &tally(replay));
            }
            (_, Some(change)) => {
                let (tone, icon, _) = Fate::of(change).look();
                paint_about_node(ui, rect.with_min_x(rect.left() + 22.0), tone, icon, &change.node, &describe(change));
            }
        }
    }

    fn write(&self, index: usize, sheet: &mut Sheet) {
        let (replay, change) = self.0[index];
        sheet.add(Ink::Heading, &format!("RUN {} · {}", replay.run.id, time::moment(&replay.run.started)));
        match change {
            Some(change) => write_change(change, sheet),
            None => write_run(replay, sheet),
        }
    }
}

fn write_run(replay: &Replay, sheet: &mut Sheet) {
    sheet.add(Ink::Plain, &tally(replay));
    let fresh_reads = replay.fresh_reads.iter().map(|read| format!("{}: {}", read.node, read.summary));
    let sections: [(&str, Vec<String>); 3] = [
        ("ERROR", replay.error.iter().map(ToString::to_string).collect()),
        ("BLOCKED", replay.blocked.iter().map(ToString::to_string).collect()),
        ("READ AFRESH, SINCE THE RUN HAS NO RECORD OF IT", fresh_reads.collect()),
    ];
    for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        sheet.add_heading(heading);
        lines.iter().for_each(|line| sheet.add(Ink::Plain, line));
    }
}

fn write_change(change: &Change, sheet: &mut Sheet) {
    if Fate::of(change) == Fate::Changed {
        for Difference { part, sent, now } in change.differences() {
            sheet.add(Ink::Plain, "");
            sheet.add(Ink::Fields, &format!("{part}: "));
            for (ink, side, value) in [(Ink::Before, "before", sent), (Ink::After, "after ", now)] {
                let text = value.map_or("(not there)".into(), |value| value.to_pretty_json());
                sheet.add(ink, &format!("{side} {text}"));
            }
        }
    }
    let (heading, write) = match (&change.sent, &change.now) {
        (_, Some(now)) => ("WOULD BE SENT NOW", now),
        (Some(sent), None) => ("WAS SENT, AND WOULD BE LEFT OUT NOW", sent),
        (None, None) => return,
    };
    sheet.add_heading(heading);
    write_request(write, sheet);
}
