//! Commands that go on in the background, so that closing a dialog or leaving a flow does not drop them.

use tadka_api::{Command, Event};

use crate::line::Line;

pub struct Errands {
    idle: Line,
    /// Each with the run that it is about, if any.
    under_way: Vec<(Line, Option<String>)>,
}

impl Errands {
    pub fn new(idle: Line) -> Self {
        Self { idle, under_way: Vec::new() }
    }

    pub fn send(&mut self, command: Command, run: Option<&str>) {
        let mut line = self.idle.another();
        line.ask(command);
        self.under_way.push((line, run.map(String::from)));
    }

    /// The last event of an errand that has ended.
    pub fn poll(&mut self) -> Option<Event> {
        let ending = |(line, _): &mut (Line, _)| line.answer().filter(|_| !line.is_busy());
        let ending = self.under_way.iter_mut().find_map(ending);
        self.under_way.retain(|(line, _)| line.is_busy());
        ending
    }

    pub fn is_busy(&self) -> bool {
        !self.under_way.is_empty()
    }

    pub fn is_busy_with(&self, run: &str) -> bool {
        self.under_way.iter().any(|(_, about)| about.as_deref() == Some(run))
    }

    pub fn stop(&self) {
        self.under_way.iter().for_each(|(line, _)| line.stop());
    }
}
