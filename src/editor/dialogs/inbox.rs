//! The runs of every flow that wait for the user, each with the exact requests at stake.

use std::path::Path;

use egui::{Id, ScrollArea, Ui};
use tadka_api::{Command, Event};
use tadka_flow::{Report, RunInfo};

use super::{Closed, buttons, large_modal, list_height, with_height};
use crate::decision::Choice;
use crate::line::Line;
use crate::live::{Errands, Live};
use crate::look::Tone;
use crate::look::widgets::{self, Button};
use crate::results::{Browser, Writes};
use crate::side::run_row;

pub struct Inbox {
    line: Line,
    /// Nothing is chosen after a decision, so that a double click cannot approve the next run unseen.
    chosen: Option<RunInfo>,
    report: Option<Result<Report, String>>,
    browser: Browser,
}

impl Inbox {
    pub fn new(line: Line, live: &Live) -> Self {
        let mut inbox = Self { line, chosen: None, report: None, browser: Browser::default() };
        inbox.choose(live.inbox.first());
        inbox
    }

    fn choose(&mut self, run: Option<&RunInfo>) {
        *self = Self { line: self.line.another(), chosen: run.cloned(), report: None, browser: Browser::default() };
        if let Some(run) = run {
            self.line.ask(Command::PastRun { run: run.id.clone() });
        }
    }

    pub fn show(&mut self, ctx: &egui::Context, live: &Live, errands: &mut Errands) -> Closed<()> {
        let runs: Vec<&RunInfo> = live.inbox.iter().filter(|run| !errands.is_busy_with(&run.id)).collect();
        if runs.is_empty() {
            return Some(None);
        }
        // A run that has gone on elsewhere may now wait with other requests than those shown.
        if let Some(chosen) = &self.chosen
            && !runs.iter().any(|run| (&run.id, run.status, run.seconds) == (&chosen.id, chosen.status, chosen.seconds))
        {
            self.choose(None);
        }
        match self.line.answer() {
            Some(Event::Finished(report)) => self.report = Some(Ok(*report)),
            Some(Event::Refused(why)) => self.report = Some(Err(why)),
            _ => {}
        }
        large_modal(ctx, "Runs that need you", |ui| {
            let runs_height = run_row::HEIGHT * (runs.len() as f32).min(2.5);
            with_height(ui, runs_height, |ui| self.show_runs(ui, &runs, live));
            ui.separator();
            with_height(ui, list_height(ui, 170.0 + runs_height).min(340.0), |ui| self.show_requests(ui));
            buttons(ui, |ui| {
                let is_closed = ui.add(Button::new("", "Close").quiet()).clicked();
                if let Some(Ok(report)) = &self.report
                    && let Some(choice) = Choice::of(report)
                {
                    let decision = choice.show_buttons(ui);
                    widgets::rest_of_row(ui, &choice.sentence);
                    if let Some(decision) = decision {
                        errands.send(decision.command(&report.id), Some(&report.id));
                        self.choose(None);
                    }
                }
                is_closed.then_some(None)
            })
        })
    }

    fn show_runs(&mut self, ui: &mut Ui, runs: &[&RunInfo], live: &Live) {
        ui.spacing_mut().item_spacing.y = 0.0;
        let scroll = ScrollArea::vertical().id_salt("runs").auto_shrink(false).min_scrolled_height(0.0);
        scroll.show_rows(ui, run_row::HEIGHT, runs.len(), |ui, visible| {
            for run in runs.iter().take(visible.end).skip(visible.start) {
                let is_chosen = self.chosen.as_ref().is_some_and(|chosen| chosen.id == run.id);
                if run_row::show(ui, run, Some(flow_name(run, live)), is_chosen).clicked() {
                    self.choose(Some(run));
                }
            }
        });
    }

    fn show_requests(&mut self, ui: &mut Ui) {
        match &self.report {
            Some(Ok(report)) => {
                report.warnings.first().iter().for_each(|why| widgets::remark(ui, Tone::Warning, &why.to_string()));
                self.browser.show(ui, Id::new(("inbox", &report.id)), &Writes::held(&report.held));
            }
            Some(Err(why)) => widgets::remark(ui, Tone::Error, why),
            None if self.chosen.is_some() => widgets::nothing(ui, "Opening the run…"),
            None => widgets::nothing(ui, "Choose a run to see its requests."),
        }
    }
}

fn flow_name<'a>(run: &'a RunInfo, live: &'a Live) -> &'a str {
    let name = live.overview.flows.iter().find(|flow| flow.id == run.flow).and_then(|flow| flow.name.as_deref());
    name.or_else(|| Path::new(&run.flow).file_name()?.to_str()).unwrap_or(&run.flow)
}
