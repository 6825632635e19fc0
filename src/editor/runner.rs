//! The run that is going on, or the last one.

use tadka_api::{Command, Event, Run, Uncertain};
use tadka_flow::{NodeReport, Problem, Report, Value};

use crate::draft::Draft;
use crate::line::Line;

pub struct Runner {
    line: Line,
    progress: Vec<NodeReport>,
    /// The draft's meaning and the input when the run began.
    began_with: (u64, Option<Value>),
    pub input: Option<Value>,
    pub report: Option<Report>,
    pub is_dry: bool,
    pub is_stopping: bool,
}

pub enum Ending {
    Finished,
    Problems(Vec<Problem>),
    Refused(String),
}

impl Runner {
    pub fn new(line: Line) -> Self {
        Self {
            line,
            progress: Vec::new(),
            began_with: (0, None),
            input: None,
            report: None,
            is_dry: true,
            is_stopping: false,
        }
    }

    pub fn start(&mut self, draft: &Draft, is_dry: bool) {
        self.is_dry = is_dry;
        self.began_with = (draft.meaning(), self.input.clone());
        let run =
            Run { flow: draft.flow_file(), is_dry, input: self.input.clone(), fresh: false, with_all_items: true };
        self.begin(Command::Run(run));
    }

    pub fn resume(&mut self, choice: Uncertain) {
        if let Some(report) = &self.report {
            self.begin(Command::Resume { run: report.id.clone(), uncertain: Some(choice) });
        }
    }

    fn begin(&mut self, command: Command) {
        self.report = None;
        self.is_stopping = false;
        self.line.ask(command);
    }

    pub fn stop(&mut self) {
        self.is_stopping = true;
        self.line.stop();
    }

    pub fn poll(&mut self) -> Option<Ending> {
        self.progress = match self.line.answer()? {
            Event::Progress(nodes) => nodes,
            last => return self.end(last),
        };
        None
    }

    fn end(&mut self, event: Event) -> Option<Ending> {
        self.progress.clear();
        match event {
            Event::Finished(report) => {
                self.report = Some(*report);
                Some(Ending::Finished)
            }
            Event::Checked(problems) => Some(Ending::Problems(problems)),
            Event::Refused(why) => Some(Ending::Refused(why)),
            _ => None,
        }
    }

    pub fn is_running(&self) -> bool {
        self.line.is_busy()
    }

    pub fn nodes(&self) -> &[NodeReport] {
        self.report.as_ref().map_or(&self.progress, |report| &report.nodes)
    }

    pub fn is_out_of_date(&self, draft: &Draft) -> bool {
        let (meaning, input) = &self.began_with;
        !self.nodes().is_empty() && (*meaning != draft.meaning() || *input != self.input)
    }
}
