//! What a flow would send once it is enabled. Only its button enables the flow.

use std::path::PathBuf;

use egui::{Id, ScrollArea, Ui};
use egui_phosphor::regular as icon;
use tadka_api::{Command, Event};
use tadka_flow::{Preview, Problem, TriggerPreview, Value, count};

use super::{Closed, buttons, confirm_or_cancel, large_modal, list_height, with_height};
use crate::line::Line;
use crate::look::widgets::{self, Button};
use crate::look::{Theme, Tone};
use crate::results::{Browser, Writes};

pub struct Review {
    line: Line,
    path: PathBuf,
    is_live: bool,
    preview: Option<Preview>,
    /// One for each trigger.
    browsers: Vec<Browser>,
    error: Option<String>,
}

pub enum Verdict {
    Enabled,
    Problems(Vec<Problem>),
}

impl Review {
    pub fn new(mut line: Line, path: PathBuf, sample: Option<Value>, is_live: bool) -> Self {
        line.ask(Command::Preview { path: path.clone(), sample });
        Self { line, path, is_live, preview: None, browsers: Vec::new(), error: None }
    }

    pub fn show(&mut self, ctx: &egui::Context) -> Closed<Verdict> {
        match self.line.answer() {
            Some(Event::Previewed(preview)) => {
                self.browsers = preview.triggers.iter().map(|_| Browser::default()).collect();
                self.preview = Some(*preview);
            }
            Some(Event::Flows(_)) => return Some(Some(Verdict::Enabled)),
            Some(Event::Checked(problems)) => return Some(Some(Verdict::Problems(problems))),
            Some(Event::Refused(why)) => self.error = Some(why),
            _ => {}
        }
        let is_enabling = self.preview.is_some() && self.line.is_busy();
        let closed = large_modal(ctx, "Review before you enable", |ui| {
            self.show_preview(ui);
            self.error.iter().for_each(|why| widgets::remark(ui, Tone::Error, why));
            let label = if self.is_live { "Enable this version" } else { "Enable this flow" };
            let confirm = Button::new(icon::BROADCAST, label).enabled(self.preview.is_some() && !is_enabling);
            let answer = buttons(ui, |ui| {
                let answer = confirm_or_cancel(ui, confirm);
                widgets::rest_of_row(ui, "Once enabled, it sends for real, also while this window is closed.");
                answer
            })?;
            let Some(preview) = answer.and(self.preview.as_ref()) else { return Some(None) };
            self.error = None;
            self.line.ask(Command::Enable { path: self.path.clone(), version: preview.version.clone() });
            None
        });
        if closed.is_some() && !is_enabling {
            self.line.stop();
        }
        // An `Enable` that has been sent cannot be taken back, so the dialog stays for its answer.
        closed.filter(|_| !is_enabling)
    }

    fn show_preview(&mut self, ui: &mut Ui) {
        let Some(preview) = &self.preview else {
            if self.error.is_none() {
                widgets::remark(ui, Tone::Running, "Trying the flow, with every write held…");
            }
            return;
        };
        if let triggers @ [_, _, ..] = preview.triggers.as_slice() {
            // Those further down may be out of view.
            let names: Vec<&str> = triggers.iter().map(|trigger| trigger.node.as_str()).collect();
            widgets::aside(ui, &format!("{}, each shown below: {}", count(names.len(), "trigger"), names.join(", ")));
        }
        let room = list_height(ui, 170.0);
        let writes_height = (room - 130.0).clamp(150.0, if preview.triggers.len() == 1 { 340.0 } else { 200.0 });
        ScrollArea::vertical().max_height(room).min_scrolled_height(room).show(ui, |ui| {
            for (index, (trigger, browser)) in preview.triggers.iter().zip(&mut self.browsers).enumerate() {
                if index > 0 {
                    ui.separator();
                }
                ui.push_id(index, |ui| show_trigger(ui, trigger, browser, writes_height));
            }
        });
    }
}

fn show_trigger(ui: &mut Ui, trigger: &TriggerPreview, browser: &mut Browser, writes_height: f32) {
    ui.horizontal(|ui| {
        widgets::tile(ui, icon::LIGHTNING, Theme::of(ui).family_triggers);
        widgets::caption(ui, &trigger.node);
        widgets::aside(ui, &trigger.summary);
    });
    widgets::help(ui, &trigger.note);
    let writers = trigger.writers.iter().map(|node| format!("`{node}`")).collect::<Vec<_>>().join(", ");
    let writers =
        if writers.is_empty() { "No node after it writes.".into() } else { format!("Nodes that write: {writers}.") };
    let Some(report) = &trigger.report else { return widgets::remark(ui, Tone::Held, &writers) };
    report.error.iter().for_each(|error| widgets::remark(ui, Tone::Error, &format!("The dry run failed: {error}")));
    report.blocked.iter().for_each(|why| widgets::remark(ui, Tone::Warning, &format!("Blocked: {why}")));
    if let Some(first) = report.warnings.first() {
        widgets::remark(ui, Tone::Warning, &format!("{}: {first}", count(report.warnings.len(), "warning")));
    }
    if report.held.is_empty() {
        return widgets::remark(ui, Tone::Held, &format!("The dry run came to no write. {writers}"));
    }
    widgets::remark(ui, Tone::Held, &format!("The dry run held {}. {writers}", count(report.held.len(), "write")));
    with_height(ui, writes_height, |ui| browser.show(ui, Id::new("review"), &Writes::held(&report.held)));
}
