//! Runs, with their progress passed on to the front end.

use std::time::Duration;

use tadka_api::{Event, Run, Uncertain};
use tadka_engine::{Control, Engine, Mode, Resolution, RunOptions, Sources};
use tokio::sync::{mpsc, watch};

const PROGRESS_EVERY: Duration = Duration::from_millis(80);

pub struct Watcher {
    pub events: mpsc::Sender<Event>,
    pub stop: watch::Receiver<bool>,
}

/// Watches from a task of its own, so that it goes on while the run computes.
struct Watch {
    control: Control,
    task: tokio::task::JoinHandle<()>,
}

impl Watcher {
    fn start(mut self) -> Watch {
        let control = Control::default();
        let watched = control.clone();
        let task = tokio::spawn(async move {
            let mut is_stopping = false;
            loop {
                tokio::select! {
                    () = tokio::time::sleep(PROGRESS_EVERY) => {
                        _ = self.events.try_reserve().map(|room| room.send(Event::Progress(watched.progress())));
                    }
                    // A front end that has gone away cannot be asked anything, so its run stops too.
                    _ = self.stop.wait_for(|stop| *stop), if !is_stopping => {
                        watched.stop();
                        is_stopping = true;
                    }
                }
            }
        });
        Watch { control, task }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub async fn run(engine: &Engine, run: Run, watcher: Watcher) -> Result<Event, String> {
    let sources = Sources::open(&run.flow.path, run.flow.text)?;
    let options = RunOptions {
        mode: if run.is_dry { Mode::Dry } else { Mode::Live },
        input: run.input,
        is_fresh: run.fresh,
        with_all_items: run.with_all_items,
    };
    let watch = watcher.start();
    Ok(engine
        .run(sources, options, &watch.control)
        .await
        .map_or_else(Event::Checked, |report| Event::Finished(report.into())))
}

pub async fn resume(
    engine: &Engine,
    run: &str,
    uncertain: Option<Uncertain>,
    watcher: Watcher,
) -> Result<Event, String> {
    let resolution = uncertain.map(|choice| match choice {
        Uncertain::Resend => Resolution::Resend,
        Uncertain::Skip => Resolution::Skip,
    });
    let watch = watcher.start();
    Ok(Event::Finished(engine.resume(run, resolution, true, &watch.control).await?.into()))
}
