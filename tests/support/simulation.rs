//! The engine serving a project's `flow.toml` in this process, on a clock that moves only when told.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use tadka_engine::{Engine, Server, Sources};
use tadka_flow::TriggerState;

use super::{Project, eventually};

pub struct Simulation {
    engine: Arc<Engine>,
    server: Arc<Server>,
    runtime: tokio::runtime::Runtime,
}

impl Simulation {
    pub fn start(project: &Project, now: &str) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let engine = Arc::new(Engine::new(tadka_nodes::built_in(), project.home(), tadka_gate::KeyPlace::File));
        engine.clock().simulate(now.parse().unwrap());
        let flow = Sources::open(&project.path("flow.toml"), None).unwrap();
        let server =
            runtime.block_on(Server::start(engine.clone(), ([127, 0, 0, 1], 0).into(), vec![flow], drop)).unwrap();
        let simulation = Self { engine, server, runtime };
        simulation.next_after(simulation.engine.clock().now());
        simulation
    }

    pub fn trigger(&self) -> TriggerState {
        self.runtime.block_on(self.server.flows()).unwrap().remove(0).triggers.remove(0)
    }

    /// Waits until the trigger has dealt with all that was due by `time`.
    fn next_after(&self, time: DateTime<Utc>) -> DateTime<Utc> {
        let next = || self.trigger().next.map(|next| next.parse().unwrap()).filter(|next| *next > time);
        eventually("the trigger to look ahead", || next().is_some());
        next().unwrap()
    }

    /// As a machine that wakes, or a clock that is set.
    pub fn jump_to(&self, time: &str) {
        self.engine.clock().simulate(time.parse().unwrap());
        self.next_after(time.parse().unwrap());
    }

    /// Lets time pass from one firing to the next, each run ending before the next begins.
    pub fn pass_until(&self, end: &str) {
        loop {
            eventually("the last run to end", || !self.server.is_at_work());
            match self.next_after(self.engine.clock().now()) {
                next if next <= end.parse::<DateTime<Utc>>().unwrap() => self.jump_to(&next.to_rfc3339()),
                _ => return self.jump_to(end),
            }
        }
    }
}
