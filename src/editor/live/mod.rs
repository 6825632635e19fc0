//! What the host says about enabled flows and past runs, asked for again whenever it reports a change.

mod errands;
pub mod strip;

use std::path::PathBuf;

pub use errands::Errands;
use tadka_api::{Command, Event};
use tadka_flow::{LiveFlow, Overview, RunInfo, RunQuery};

use crate::draft::Draft;
use crate::line::Line;

const RUNS_AT_A_TIME: usize = 200;

pub struct Live {
    watch: Line,
    overview_query: Query,
    runs_query: Query,
    inbox_query: Query,
    size_query: Query,
    /// The draft's revision and path when they were last looked at.
    followed: (u64, Option<PathBuf>),
    has_unsaved_changes: bool,
    most_runs: usize,
    pub overview: Overview,
    /// Of the flow in the window, newest first.
    pub runs: Vec<RunInfo>,
    /// The runs of any flow that need the user.
    pub inbox: Vec<RunInfo>,
    /// The bytes that the history takes, and may take.
    pub history_size: Option<(u64, u64)>,
    /// Why the last question got no answer.
    pub error: Option<String>,
}

/// One question is under way at a time, so a flood of changes builds no queue.
struct Query {
    line: Line,
    is_stale: bool,
}

impl Query {
    fn new(line: &Line) -> Self {
        Self { line: line.another(), is_stale: true }
    }

    fn poll(&mut self, question: impl FnOnce() -> Command) -> Option<Event> {
        let answer = self.line.answer();
        if !self.line.is_busy() && std::mem::take(&mut self.is_stale) {
            self.line.ask(question());
        }
        answer
    }
}

impl Live {
    pub fn new(mut watch: Line) -> Self {
        watch.ask(Command::Watch);
        Self {
            overview_query: Query::new(&watch),
            runs_query: Query::new(&watch),
            inbox_query: Query::new(&watch),
            size_query: Query::new(&watch),
            watch,
            followed: (0, None),
            has_unsaved_changes: false,
            most_runs: RUNS_AT_A_TIME,
            overview: Overview::default(),
            runs: Vec::new(),
            inbox: Vec::new(),
            history_size: None,
            error: None,
        }
    }

    /// The flow in the window, if it is enabled.
    pub fn flow(&self) -> Option<&LiveFlow> {
        self.overview.flows.iter().find(|flow| Some(&flow.path) == self.followed.1.as_ref())
    }

    pub fn differs(&self) -> bool {
        self.flow().is_some_and(|flow| flow.differs || self.has_unsaved_changes)
    }

    /// The flow in the window, if its triggers are being served.
    pub fn served_flow(&self) -> Option<&LiveFlow> {
        self.flow().filter(|flow| self.overview.is_serving && flow.problem.is_none())
    }

    pub fn may_have_older_runs(&self) -> bool {
        self.runs.len() >= self.most_runs
    }

    pub fn list_older_runs(&mut self) {
        self.most_runs += RUNS_AT_A_TIME;
        self.runs_query.is_stale = true;
    }

    pub fn refresh(&mut self) {
        if !self.watch.is_busy() {
            self.watch.ask(Command::Watch);
        }
        self.error = None;
        for query in [&mut self.overview_query, &mut self.runs_query, &mut self.inbox_query, &mut self.size_query] {
            query.is_stale = true;
        }
    }

    /// Gives whether `runs` has just been listed again.
    pub fn poll(&mut self, draft: &Draft) -> bool {
        self.follow(draft);
        match self.watch.answer() {
            Some(Event::Changed) => self.refresh(),
            Some(Event::Refused(why)) => self.error = Some(why),
            _ => {}
        }
        let inbox = || Command::Runs(RunQuery { needs_user: true, limit: RUNS_AT_A_TIME, ..RunQuery::default() });
        let runs = self.followed.1.as_ref().and_then(|path| {
            let query = || RunQuery { flow: Some(path.clone()), limit: self.most_runs, ..RunQuery::default() };
            self.runs_query.poll(|| Command::Runs(query()))
        });
        let has_new_runs = runs.is_some();
        for (answer, is_inbox) in [
            (self.overview_query.poll(|| Command::Flows), false),
            (self.size_query.poll(|| Command::History { limit: None }), false),
            (self.inbox_query.poll(inbox), true),
            (runs, false),
        ] {
            match answer {
                Some(Event::Flows(overview)) => self.overview = overview,
                Some(Event::History { bytes, limit }) => self.history_size = Some((bytes, limit)),
                Some(Event::Runs(runs)) if is_inbox => self.inbox = runs,
                Some(Event::Runs(runs)) => self.runs = runs,
                Some(Event::Refused(why)) => self.error = Some(why),
                _ => {}
            }
        }
        has_new_runs
    }

    fn follow(&mut self, draft: &Draft) {
        if self.followed.0 == draft.revision() {
            return;
        }
        if self.followed.1.as_deref() != draft.path() {
            (self.runs, self.most_runs, self.runs_query) = (Vec::new(), RUNS_AT_A_TIME, Query::new(&self.watch));
        }
        self.followed = (draft.revision(), draft.path().map(PathBuf::from));
        self.has_unsaved_changes = draft.differs_beyond_layout();
        if draft.is_on_disk() {
            self.refresh();
        }
    }
}
