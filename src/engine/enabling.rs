//! Enabling a flow: the preview beforehand, the checks, and the snapshot that is then live.

use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};
use tadka_flow::{LiveFlow, Preview, Report, Status, TriggerPreview, TriggerState, Value};

use crate::prepared::Prepared;
use crate::runner::{Job, items_of};
use crate::store::Purpose;
use crate::store::history::Filter;
use crate::{Control, Effect, Engine, Refusal, Sources, Trigger};

const PREVIEW_ITEMS: usize = 20;

impl Engine {
    /// When the flow's schedules fire, each time in its schedule's zone.
    pub fn next_times(&self, sources: Sources, mut after: DateTime<Utc>, count: usize) -> Result<Vec<String>, Refusal> {
        let prepared = self.prepare(sources)?;
        let schedules: Vec<_> = prepared
            .plan
            .triggers()
            .filter_map(|(_, trigger)| if let Trigger::Schedule(times) = trigger { Some(times) } else { None })
            .collect();
        if schedules.is_empty() {
            return Err("the flow has no `schedule`".to_owned().into());
        }
        let times = std::iter::from_fn(|| {
            schedules.iter().filter_map(|times| times.next_after(after)).min().inspect(|time| after = time.to_utc())
        });
        Ok(times.take(count).map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true)).collect())
    }

    /// A dry run from each trigger. `sample` is for those that need an input.
    pub async fn preview(
        &self,
        sources: Sources,
        sample: Option<Value>,
        control: &Control,
    ) -> Result<Preview, Refusal> {
        let prepared = self.prepare_to_serve(sources)?;
        let mut triggers = Vec::new();
        for (node, trigger) in prepared.plan.triggers() {
            let reached = prepared.plan.reached_from(node);
            let (input, mut note) = self.input_to_try(&prepared, node, trigger, sample.clone()).await?;
            if input.is_some() {
                note += &format!(" It follows at most the first {PREVIEW_ITEMS} items of each node.");
            }
            if reached.iter().any(|(_, step)| step.claims_entries) {
                note += " What a feed, page or folder has when it is first enabled is noted, and only what comes after is sent.";
            }
            let mut report = None;
            if input.is_some() {
                let mut job =
                    self.dry_job(&prepared, node, input, Purpose::Dry { is_fresh: false })?.keeping_all_items(true);
                job.options.most_items = Some(PREVIEW_ITEMS);
                report = Some(self.execute(job, control).await?.report);
            }
            let writers =
                reached.into_iter().filter(|(_, step)| step.work.effect() != Effect::Read).map(|(id, _)| id).collect();
            triggers.push(TriggerPreview {
                node: prepared.plan.steps[node].id.to_string(),
                summary: trigger.summary(None),
                note,
                report,
                writers,
            });
        }
        if triggers
            .iter()
            .filter_map(|trigger| trigger.report.as_ref())
            .any(|report: &Report| report.status == Status::Interrupted)
        {
            return Err("the preview was stopped".to_owned().into());
        }
        Ok(Preview { version: hex::encode(&prepared.hash), triggers })
    }

    async fn input_to_try(
        &self,
        prepared: &Prepared,
        node: usize,
        trigger: &Trigger,
        sample: Option<Value>,
    ) -> Result<(Option<Value>, String), String> {
        if matches!(trigger, Trigger::Schedule(_)) || trigger.is_poll() {
            return Ok((Some(items_of(None).into()), "This is a dry run as if it fired now.".into()));
        }
        if sample.is_some() {
            return Ok((sample, "This is a dry run on the input that you gave.".into()));
        }
        let filter = Filter {
            flow: Some(prepared.plan.id.clone()),
            trigger: Some(prepared.plan.steps[node].id.to_string()),
            ..Filter::default()
        };
        if let Some(last) = self.store.runs(filter, 1).await?.pop()
            && let Ok(secrets) = prepared.secrets(self.secrets())
            && let Ok(json) = secrets.unseal(&self.store.kept(crate::runner::run_id(&last.id)?).await?.sealed_input)
        {
            return Ok((
                serde_json::from_slice(&json).ok(),
                format!("This is a dry run on the last input, that of run {}.", last.id),
            ));
        }
        Ok(match trigger {
            Trigger::Hook(hook) if let Some(sample) = hook.sample() => {
                (Some(sample), "This is a dry run on the node's `sample`.".into())
            }
            _ => (None, "There is no sample and no earlier input to dry-run it on.".into()),
        })
    }

    fn dry_job(
        &self,
        prepared: &Arc<Prepared>,
        trigger: usize,
        input: Option<Value>,
        purpose: Purpose,
    ) -> Result<Job, String> {
        let secrets = prepared.secrets(self.secrets()).map_err(|missing| missing.to_string())?;
        Ok(Job::new(prepared.clone(), secrets, Some(trigger), items_of(input), self.clock().now(), purpose))
    }

    pub(crate) fn prepare_to_serve(&self, sources: Sources) -> Result<Arc<Prepared>, Refusal> {
        let prepared = self.prepare(sources)?;
        if prepared.plan.triggers().next().is_none() {
            let triggers = "`schedule`, `webhook`, `file_change`, `page_change`, `on_failure`, or `feed` with `every`";
            return Err(format!(
                "nothing would ever start {}; give it a trigger: {triggers}",
                prepared.sources.root.display()
            )
            .into());
        }
        prepared.secrets(self.secrets()).map_err(|missing| missing.to_string())?;
        Ok(prepared)
    }

    /// Enables a flow while no host is serving. It fires once one is.
    pub async fn enable(&self, sources: Sources, version: &str) -> Result<(), Refusal> {
        let prepared = self.prepare_to_enable(sources, version)?;
        let others: Vec<_> =
            self.store.enabled().await?.iter().filter_map(|(_, snapshot)| self.restore(snapshot).ok()).collect();
        refuse_clashes(&prepared, &others)?;
        self.note_baseline(&prepared).await;
        Ok(self.store.enable(prepared, self.clock().now()).await.map(drop)?)
    }

    pub(crate) fn prepare_to_enable(&self, sources: Sources, version: &str) -> Result<Arc<Prepared>, Refusal> {
        let prepared = self.prepare_to_serve(sources)?;
        if hex::encode(&prepared.hash) != version {
            return Err("the flow has changed since it was previewed; look at it again".to_owned().into());
        }
        Ok(prepared)
    }

    /// Notes what the flow's sources have now. One that cannot be read is noted when it first can be.
    pub(crate) async fn note_baseline(&self, prepared: &Arc<Prepared>) {
        for (node, _) in prepared.plan.triggers() {
            if prepared.plan.reached_from(node).iter().any(|(_, step)| step.claims_entries)
                && let Ok(job) = self.dry_job(prepared, node, None, Purpose::Baseline)
            {
                _ = self.execute(job, &Control::default()).await;
            }
        }
    }

    /// Gives the ids of the flows that were enabled from this file.
    pub async fn disable(&self, path: &Path) -> Result<Vec<String>, String> {
        self.store.disable(self.id_at(path), Sources::default_id(path)).await
    }

    /// The enabled flows, as far as can be told with no host serving.
    pub async fn enabled_flows(&self) -> Result<Vec<LiveFlow>, String> {
        let mut flows = Vec::new();
        for (id, snapshot) in self.store.enabled().await? {
            flows.push(match self.restore(&snapshot) {
                Ok(prepared) => describe(&prepared, None),
                Err(why) => describe_broken(id, &snapshot.sources()?, why),
            });
        }
        self.store.with_last_runs(flows).await
    }

    /// Whether a host would have anything to do.
    pub async fn has_work_to_serve(&self) -> Result<bool, String> {
        self.store.has_work_to_serve().await
    }
}

pub(crate) fn describe(prepared: &Prepared, address: Option<std::net::SocketAddr>) -> LiveFlow {
    let plan = &prepared.plan;
    let state = |(node, trigger): (usize, &Trigger)| TriggerState {
        node: plan.steps[node].id.to_string(),
        summary: trigger.summary(address),
        ..TriggerState::default()
    };
    let (path, differs) = (prepared.sources.root.clone(), !prepared.sources.is_current());
    LiveFlow {
        id: plan.id.clone(),
        path,
        name: plan.name.clone(),
        differs,
        problem: None,
        triggers: plan.triggers().map(state).collect(),
        last_run: None,
    }
}

pub(crate) fn describe_broken(id: String, sources: &Sources, why: String) -> LiveFlow {
    LiveFlow {
        id,
        path: sources.root.clone(),
        name: None,
        differs: !sources.is_current(),
        problem: Some(why),
        triggers: Vec::new(),
        last_run: None,
    }
}

/// Refuses a webhook path that another node has, and an id that another file has.
pub(crate) fn refuse_clashes<'a>(
    new: &Prepared,
    live: impl IntoIterator<Item = &'a Arc<Prepared>>,
) -> Result<(), String> {
    fn hooks(prepared: &Prepared) -> impl Iterator<Item = ((&str, &str), String)> {
        prepared.plan.triggers().filter_map(|(node, trigger)| match trigger {
            Trigger::Hook(hook) => Some((
                (hook.method(), hook.path()),
                format!("`{}` in {}", prepared.plan.steps[node].id, prepared.sources.root.display()),
            )),
            _ => None,
        })
    }
    let mut claimed = std::collections::HashMap::new();
    let mut claim = |(route, node): ((&str, &str), String), is_new: bool| {
        let route = format!("{} /hooks/{}", route.0, route.1);
        match claimed.get(&route) {
            Some(other) => Err(format!("{route} is claimed by both {other} and {node}")),
            None => Ok(if is_new { claimed.insert(route, node) } else { None }),
        }
    };
    hooks(new).try_for_each(|hook| claim(hook, true).map(drop))?;
    // A flow that was enabled from this file before is about to be replaced.
    for other in live.into_iter().filter(|other| other.sources.root != new.sources.root) {
        if other.plan.id != new.plan.id {
            hooks(other).try_for_each(|hook| claim(hook, false).map(drop))?;
        } else if other.sources.root.exists() {
            return Err(format!(
                "the id {:?} belongs to both {} and {}",
                new.plan.id,
                other.sources.root.display(),
                new.sources.root.display()
            ));
        }
    }
    Ok(())
}
