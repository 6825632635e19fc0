//! The run that is going on, the last one, or one from the history.

use tadka_api::{Command, Event, Run};
use tadka_flow::{NodeReport, NodeState, Problem, Report, RunInfo, Status, Value};

use crate::decision::Decision;
use crate::draft::Draft;
use crate::line::Line;

pub struct Runner {
    line: Line,
    /// Reads runs from the history, and ends them. That is not running.
    history_line: Line,
    /// The run was opened from the history, so it has no tie to the draft.
    is_past: bool,
    /// What is being read is the run that is already shown.
    is_rereading: bool,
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
    /// The same run, as the history has it now.
    Reread,
    Problems(Vec<Problem>),
    Refused(String),
}

impl Runner {
    pub fn new(line: Line) -> Self {
        Self {
            history_line: line.another(),
            line,
            is_past: false,
            is_rereading: false,
            progress: Vec::new(),
            began_with: (0, None),
            input: None,
            report: None,
            is_dry: true,
            is_stopping: false,
        }
    }

    pub fn start(&mut self, draft: &Draft, is_dry: bool) {
        (self.is_dry, self.is_past) = (is_dry, false);
        self.began_with = (draft.meaning(), self.input.clone());
        let run =
            Run { flow: draft.flow_file(), is_dry, input: self.input.clone(), fresh: false, with_all_items: true };
        self.begin(Command::Run(run));
    }

    pub fn open_past(&mut self, run: &str) {
        self.is_rereading = false;
        self.history_line.ask(Command::PastRun { run: run.to_owned() });
    }

    /// The id of the run that is shown, if it came from the history.
    pub fn past_run(&self) -> Option<&str> {
        self.kept_run().filter(|_| self.is_past)
    }

    /// The id of the run that is shown, if the history has it.
    pub fn kept_run(&self) -> Option<&str> {
        self.report.as_ref().filter(|report| !report.is_dry).map(|report| report.id.as_str())
    }

    pub fn reread(&mut self) {
        if let Some(run) = self.kept_run().filter(|_| !self.history_line.is_busy()).map(String::from) {
            self.open_past(&run);
            self.is_rereading = true;
        }
    }

    /// Keeps up with a run that has gone on elsewhere, such as one whose wait is over.
    pub fn follow(&mut self, runs: &[RunInfo]) {
        let Some(report) = self.report.as_ref().filter(|report| report.status != Status::Ok) else { return };
        let has_moved = |run: &RunInfo| {
            run.status != report.status || run.status == Status::Waiting && run.seconds != Some(report.seconds)
        };
        if runs.iter().any(|run| run.id == report.id && has_moved(run)) {
            self.reread();
        }
    }

    pub fn decide(&mut self, decision: Decision) {
        match self.kept_run().map(|run| decision.command(run)) {
            Some(command) if decision.ends_the_run() => self.history_line.ask(command),
            Some(command) => self.begin(command),
            None => {}
        }
    }

    fn begin(&mut self, command: Command) {
        self.history_line = self.line.another();
        self.report = None;
        self.is_stopping = false;
        self.line.ask(command);
    }

    pub fn stop(&mut self) {
        self.is_stopping = true;
        self.line.stop();
    }

    pub fn poll(&mut self) -> Option<Ending> {
        match self.history_line.answer() {
            Some(Event::Done) => self.reread(),
            Some(Event::Finished(report)) => {
                (self.report, self.is_dry) = (Some(*report), false);
                self.is_past |= !self.is_rereading;
                return Some(if self.is_rereading { Ending::Reread } else { Ending::Finished });
            }
            Some(Event::Refused(why)) => return Some(Ending::Refused(why)),
            _ => {}
        }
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
        !self.is_past && !self.nodes().is_empty() && (*meaning != draft.meaning() || *input != self.input)
    }
}

/// A node whose turn has not come is only pending while the run can still reach it.
pub fn state_name(state: NodeState, has_run_stopped: bool) -> String {
    if state == NodeState::Pending && has_run_stopped { "not run".into() } else { state.to_string() }
}
