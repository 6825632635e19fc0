//! Feeds past runs to the flow as it is in the window, and shows what would have been sent differently.

use egui::{Id, Ui};
use tadka_api::{Command, Event, FlowFile};
use tadka_flow::{Problem, Replay, count};

use super::{Closed, buttons, large_modal, list_height, with_height};
use crate::line::Line;
use crate::look::Tone;
use crate::look::widgets::{self, Button};
use crate::results::{Browser, Replays};

const FIRST_RUNS: usize = 20;

pub struct ReplayDialog {
    line: Line,
    flow: FlowFile,
    last: usize,
    replays: Option<Result<Vec<Replay>, String>>,
    browser: Browser,
}

impl ReplayDialog {
    pub fn new(line: Line, flow: FlowFile) -> Self {
        let mut dialog = Self { line, flow, last: 0, replays: None, browser: Browser::default() };
        dialog.replay(FIRST_RUNS);
        dialog
    }

    fn replay(&mut self, last: usize) {
        (self.last, self.replays) = (last, None);
        self.line.ask(Command::Replay { flow: self.flow.clone(), last });
    }

    /// Closes with the flow's problems, if it has any.
    pub fn show(&mut self, ctx: &egui::Context) -> Closed<Vec<Problem>> {
        match self.line.answer() {
            Some(Event::Replayed(replays)) => self.replays = Some(Ok(replays)),
            Some(Event::Refused(why)) => self.replays = Some(Err(why)),
            Some(Event::Checked(problems)) => return Some(Some(problems)),
            _ => {}
        }
        let closed = large_modal(ctx, "Replay of past runs", |ui| {
            self.show_replays(ui);
            buttons(ui, |ui| {
                let is_closed = ui.add(Button::new("", "Close")).clicked();
                let more = self.last * 5;
                if matches!(&self.replays, Some(Ok(replays)) if replays.len() >= self.last)
                    && ui.add(Button::new("", &format!("Replay the last {more}")).quiet()).clicked()
                {
                    self.replay(more);
                }
                widgets::rest_of_row(ui, "Recorded reads feed the flow as it is in the window. No write is sent.");
                is_closed.then_some(None)
            })
        });
        closed.inspect(|_| self.line.stop())
    }

    fn show_replays(&mut self, ui: &mut Ui) {
        match &self.replays {
            None => widgets::remark(ui, Tone::Running, &format!("Replaying the last {} runs…", self.last)),
            Some(Err(why)) => widgets::remark(ui, Tone::Error, why),
            Some(Ok(replays)) if replays.is_empty() => {
                widgets::remark(ui, Tone::Info, "No run of this flow has ended.")
            }
            Some(Ok(replays)) => {
                let (list, runs) = (Replays::new(replays), count(replays.len(), "run"));
                match list.runs_that_differ() {
                    0 => widgets::remark(ui, Tone::Ok, &format!("The same writes as before, in {runs}.")),
                    some => widgets::remark(ui, Tone::Warning, &format!("{some} of {runs} would go differently.")),
                }
                let height = list_height(ui, 180.0).min(460.0);
                with_height(ui, height, |ui| self.browser.show(ui, Id::new(("replay", self.last)), &list));
            }
        }
    }
}
