//! Passes a run's progress on to the front end, and the front end's wish to stop on to the run.

use std::time::Duration;

use tadka_api::Event;
use tadka_engine::Control;
use tokio::sync::{mpsc, watch};

const PROGRESS_EVERY: Duration = Duration::from_millis(80);

/// Watches from a task of its own, so that it goes on while the run computes.
pub struct Watch {
    pub control: Control,
    task: tokio::task::JoinHandle<()>,
}

impl Watch {
    pub fn start(events: Option<mpsc::Sender<Event>>, mut stop: watch::Receiver<bool>) -> Self {
        let control = Control::default();
        let watched = control.clone();
        let task = tokio::spawn(async move {
            let report = async {
                while let Some(events) = &events {
                    tokio::time::sleep(PROGRESS_EVERY).await;
                    _ = events.try_reserve().map(|room| room.send(Event::Progress(watched.progress())));
                }
            };
            // A front end that has gone away cannot be asked anything, so its run stops too.
            let obey = async {
                _ = stop.wait_for(|stop| *stop).await;
                watched.stop();
            };
            tokio::join!(report, obey);
        });
        Self { control, task }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}
