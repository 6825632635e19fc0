//! Keeps the draft's problems up to date as it is edited.

use tadka_api::{Command, Event};
use tadka_flow::Problem;

use crate::draft::Draft;
use crate::line::Line;

pub struct Checker {
    line: Line,
    asked_about: Option<u64>,
    pub problems: Vec<Problem>,
}

impl Checker {
    pub fn new(line: Line) -> Self {
        Self { line, asked_about: None, problems: Vec::new() }
    }

    /// One check is under way at a time, so fast typing builds no queue.
    pub fn follow(&mut self, draft: &Draft) {
        match self.line.answer() {
            Some(Event::Checked(problems)) => self.problems = problems,
            Some(Event::Refused(why)) => self.problems = vec![Problem::at(&draft.file_name(), "", 0..0, why)],
            _ => {}
        }
        if self.line.is_busy() || self.asked_about == Some(draft.revision()) {
            return;
        }
        self.asked_about = Some(draft.revision());
        if draft.is_blank() {
            self.problems.clear();
        } else {
            self.line.ask(Command::Check(draft.flow_file()));
        }
    }

    /// For when something that the flow depends on has changed, such as a secret.
    pub fn check_again(&mut self) {
        self.asked_about = None;
    }

    pub fn has_found_problems_in(&self, draft: &Draft) -> bool {
        !self.problems.is_empty() && !self.line.is_busy() && self.asked_about == Some(draft.revision())
    }
}
