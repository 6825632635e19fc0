//! What each command does.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tadka_api::{Command, Event, FlowFile, SecretInfo, Submission, Uncertain};
use tadka_engine::{Refusal, Resolution, RunOptions, Sources};
use tadka_flow::{Overview, Report, Status};
use tadka_gate::SecretStore;
use tokio::sync::{mpsc, watch};

use crate::runs::Watch;
use crate::{Host, files, socket};

const LOOK_FOR_CHANGES: Duration = Duration::from_millis(400);
const MOST_TIMES: usize = 10_000;

impl Host {
    pub async fn answer(self: Arc<Self>, Submission { command, events, stop }: Submission) {
        let answer = match self.pass_on(&command).await {
            Some(answer) => answer,
            None => Box::pin(self.carry_out(command, &events, stop)).await.unwrap_or_else(|refusal| match refusal {
                Refusal::Problems(problems) => Event::Checked(problems),
                Refusal::Other(why) => Event::Refused(why),
            }),
        };
        _ = events.send(answer).await;
    }

    /// The serving host's answer, if the command is its business and there is one.
    async fn pass_on(&self, command: &Command) -> Option<Event> {
        let absolute = |path: &Path| Sources::real_path(path);
        let command = match command {
            _ if self.server.is_some() => return None,
            Command::Enable { path, version } => {
                if let Err(why) = self.serve_detached().await {
                    return Some(Event::Refused(why));
                }
                Command::Enable { path: absolute(path), version: version.clone() }
            }
            Command::Disable { path } => Command::Disable { path: absolute(path) },
            Command::Flows | Command::Cancel { .. } | Command::Wake => command.clone(),
            _ => return None,
        };
        socket::ask(&self.home.folder, &command).await
    }

    async fn carry_out(
        &self,
        command: Command,
        events: &mpsc::Sender<Event>,
        stop: watch::Receiver<bool>,
    ) -> Result<Event, Refusal> {
        let engine = &self.engine;
        let open = |flow: FlowFile| Sources::open(&flow.path, flow.text);
        let secrets = |change: &dyn Fn(&SecretStore) -> Result<(), String>| {
            tadka_gate::blocking(|| change(engine.secrets())).map(|()| Event::Done)
        };
        let with_progress = || Watch::start(Some(events.clone()), stop.clone());
        let quietly = || Watch::start(None, stop.clone());
        Ok(match command {
            Command::Catalogue => Event::Catalogue(engine.catalogue().clone()),
            Command::Open { path } => Event::Opened { text: Sources::read(&path)?, path: Sources::real_path(&path) },
            Command::Save(save) => files::save(engine, save).await?,
            Command::Check(flow) => Event::Checked(engine.check(open(flow)?)),
            Command::Run(run) => {
                let options = RunOptions {
                    is_dry: run.is_dry,
                    input: run.input,
                    is_fresh: run.fresh,
                    with_all_items: run.with_all_items,
                };
                self.finished(engine.run(open(run.flow)?, options, &with_progress().control).await?).await
            }
            Command::Resume { run, uncertain } => {
                let resolution = uncertain.map(|choice| {
                    if matches!(choice, Uncertain::Resend) { Resolution::Resend } else { Resolution::Skip }
                });
                self.finished(engine.resume(&run, resolution, &with_progress().control).await?).await
            }
            Command::Approve { run } => {
                self.finished(engine.resume(&run, Some(Resolution::Approve), &with_progress().control).await?).await
            }
            Command::Deny { run } => engine.deny(&run).await.map(|()| Event::Done)?,
            Command::Cancel { run } => {
                match &self.server {
                    Some(server) => server.cancel(&run).await?,
                    None => engine.cancel(&run).await?,
                }
                Event::Done
            }
            Command::Runs(query) => Event::Runs(engine.runs(query).await?),
            Command::PastRun { run } => Event::Finished(engine.past_run(&run, &quietly().control).await?.into()),
            Command::Replay { flow, last } => {
                Event::Replayed(engine.replay(open(flow)?, last, &quietly().control).await?)
            }
            Command::History { limit } => {
                engine.history_size(limit).await.map(|(bytes, limit)| Event::History { bytes, limit })?
            }
            Command::Next { flow, after, count } => {
                if count > MOST_TIMES {
                    return Err(format!("the most times that can be listed is {MOST_TIMES}").into());
                }
                Event::Times(engine.next_times(
                    open(flow)?,
                    after.as_deref().map_or(Ok(engine.clock().now()), tadka_flow::parse_time)?,
                    count,
                )?)
            }
            Command::Preview { path, sample } => {
                Event::Previewed(engine.preview(Sources::open(&path, None)?, sample, &quietly().control).await?.into())
            }
            Command::Enable { path, version } => {
                match &self.server {
                    Some(server) => server.enable(Sources::open(&path, None)?, &version).await?,
                    None => engine.enable(Sources::open(&path, None)?, &version).await?,
                }
                self.overview().await?
            }
            Command::Disable { path } => {
                let disabled = if let Some(server) = &self.server {
                    server.disable(&path).await
                } else {
                    engine.disable(&path).await
                }?;
                if disabled.is_empty() {
                    return Err(format!("{} is not enabled", path.display()).into());
                }
                self.overview().await?
            }
            Command::Flows => self.overview().await?,
            Command::Watch => {
                tokio::select! { () = self.tell_of_changes(events) => {}, () = events.closed() => {} }
                Event::Done
            }
            Command::Wake => {
                self.server.as_ref().inspect(|server| server.wake());
                Event::Done
            }
            Command::SetSecret { name, value, hosts } => secrets(&|store| store.set(&name, &value, &hosts))?,
            Command::BindSecret { name, hosts } => secrets(&|store| store.bind(&name, &hosts))?,
            Command::RemoveSecret { name } => secrets(&|store| store.remove(&name))?,
            Command::Secrets => Event::Secrets(
                engine.secrets().list()?.into_iter().map(|(name, hosts)| SecretInfo { name, hosts }).collect(),
            ),
        })
    }

    /// A run that has stopped short may now be the serving host's to wake or to announce.
    async fn finished(&self, report: Report) -> Event {
        if !report.is_dry && report.status != Status::Ok {
            _ = self.serve_if_needed().await;
            match &self.server {
                Some(server) => server.wake(),
                None => _ = socket::ask(&self.home.folder, &Command::Wake).await,
            }
        }
        Event::Finished(report.into())
    }

    async fn overview(&self) -> Result<Event, String> {
        let flows =
            if let Some(server) = &self.server { server.flows().await } else { self.engine.enabled_flows().await }?;
        Ok(Event::Flows(Overview { is_serving: self.server.is_some(), flows }))
    }

    /// Says so once more after things have come to rest, since a trigger's state follows a moment after its run.
    async fn tell_of_changes(&self, events: &mpsc::Sender<Event>) {
        let (mut last, mut was_changing) = (None, false);
        loop {
            let now = Some((self.engine.stamp(), socket::is_answered(&self.home.folder).await));
            let is_changing = now != last;
            if is_changing || was_changing {
                _ = events.send(Event::Changed).await;
            }
            (last, was_changing) = (now, is_changing);
            tokio::time::sleep(LOOK_FOR_CHANGES).await;
        }
    }
}
