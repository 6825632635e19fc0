//! Past runs: listing them, seeing their items again, and replaying them through an edited flow.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use tadka_flow::{Change, Held, Remark, Replay, Report, RunInfo, RunQuery, Status};

use crate::runner::{Job, run_id};
use crate::store::Purpose;
use crate::store::history::Filter;
use crate::{Control, Engine, Refusal, Sources};

impl Engine {
    /// The id of the flow in a file, which may be broken or gone.
    pub(crate) fn id_at(&self, path: &Path) -> String {
        let own = Sources::read(path).ok().and_then(|text| tadka_flow::check("", &text, self.catalogue()).id);
        own.unwrap_or_else(|| Sources::default_id(path))
    }

    pub async fn runs(&self, query: RunQuery) -> Result<Vec<RunInfo>, String> {
        let RunQuery { flow, status, needs_user, limit } = query;
        self.store
            .runs(Filter { flow: flow.map(|path| self.id_at(&path)), status, needs_user, ..Filter::default() }, limit)
            .await
    }

    /// The journal has a run's input and answers, and all its items follow from those.
    pub async fn past_run(&self, run: &str, control: &Control) -> Result<Report, String> {
        let id = run_id(run)?;
        let info = self
            .store
            .runs(Filter { id: Some(id), ..Filter::default() }, 1)
            .await?
            .pop()
            .ok_or_else(|| format!("there is no run {run}"))?;
        let recount = async {
            let kept = self.store.kept(id).await?;
            let secrets = Arc::new(self.secrets().load_all()?);
            let job = Job::again(&kept, self.restore(&kept.snapshot)?, secrets, Purpose::Recount(id))?;
            Ok(self.execute(job.keeping_all_items(true), control).await?.report)
        };
        let without_items = |why: String| Report {
            warnings: vec![Remark::of_run(format!("its items cannot be shown: {why}"))],
            ..Report::empty(info.status, false)
        };
        let mut report = if info.status == Status::Cancelled && info.seconds == Some(0.0) {
            Report::empty(info.status, false)
        } else {
            recount.await.unwrap_or_else(without_items)
        };
        if !matches!(info.status, Status::Waiting | Status::Uncertain) {
            report.held.clear();
        }
        Ok(Report {
            id: info.id,
            flow: info.flow,
            status: info.status,
            seconds: info.seconds.unwrap_or_default(),
            wakes: info.wakes,
            error: info.error,
            ..report
        })
    }

    /// What the flow as it is now would have sent in its last runs that ended, newest first.
    pub async fn replay(&self, sources: Sources, last: usize, control: &Control) -> Result<Vec<Replay>, Refusal> {
        let prepared = self.prepare(sources)?;
        prepared.secrets(self.secrets()).map_err(|missing| missing.to_string())?;
        let secrets = Arc::new(self.secrets().load_all()?);
        let mut replays = Vec::new();
        for run in self
            .store
            .runs(Filter { flow: Some(prepared.plan.id.clone()), has_ended: true, ..Filter::default() }, last)
            .await?
        {
            let id = run_id(&run.id)?;
            let replay = async {
                let job =
                    Job::again(&self.store.kept(id).await?, prepared.clone(), secrets.clone(), Purpose::Replay(id))?;
                Ok((self.store.writes_of(id).await?, self.execute(job, control).await?.report))
            };
            let (sent, report) = replay.await.unwrap_or_else(|why| {
                (Vec::new(), Report { error: Some(Remark::of_run(why)), ..Report::empty(Status::Failed, true) })
            });
            let (unchanged, changes) = compare(sent, report.held);
            replays.push(Replay {
                run,
                unchanged,
                changes,
                fresh_reads: report.reads,
                blocked: report.blocked,
                error: report.error,
            });
        }
        Ok(replays)
    }

    /// The bytes that the history takes and may take, after setting that limit if one is given.
    pub async fn history_size(&self, limit: Option<u64>) -> Result<(u64, u64), String> {
        self.store.history_size(limit).await
    }
}

/// Equal writes cancel out, and the rest of each node's are paired in order.
fn compare(sent: Vec<Held>, now: Vec<Held>) -> (usize, Vec<Change>) {
    let key = |write: &Held| (write.node.clone(), write.request.to_json());
    let mut surplus: HashMap<_, isize> = HashMap::new();
    sent.iter().for_each(|write| *surplus.entry(key(write)).or_default() += 1);
    now.iter().for_each(|write| *surplus.entry(key(write)).or_default() -= 1);
    let mut unchanged = sent.len();
    let mut by_node: IndexMap<String, [Vec<Held>; 2]> = IndexMap::new();
    for (side, sign, writes) in [(0, 1, sent), (1, -1, now)] {
        for write in writes {
            if let Some(left) = surplus.get_mut(&key(&write)).filter(|left| left.signum() == sign) {
                *left -= sign;
                unchanged -= usize::from(side == 0);
                by_node.entry(write.node.clone()).or_default()[side].push(write);
            }
        }
    }
    let pairs = |(node, sides): (String, [Vec<Held>; 2])| {
        let [mut sent, mut now] = sides.map(Vec::into_iter);
        std::iter::from_fn(move || {
            Some(Change { node: node.clone(), sent: sent.next(), now: now.next() })
                .filter(|change| change.sent.is_some() || change.now.is_some())
        })
    };
    (unchanged, by_node.into_iter().flat_map(pairs).collect())
}
