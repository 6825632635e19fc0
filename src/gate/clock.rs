//! The wall clock, which jumps when a machine wakes or is set, and a stand-in for it that moves only when told.

use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use tokio::sync::watch;

/// Timers stand still while a machine sleeps, so a long one looks at the wall clock at least this often.
const LONGEST_NAP: Duration = Duration::from_mins(1);

/// Holds the simulated time, if there is one. Every change wakes the sleepers.
#[derive(Clone, Default)]
pub struct Clock(watch::Sender<Option<DateTime<Utc>>>);

impl Clock {
    /// From now on it is this time until it is set again.
    pub fn simulate(&self, now: DateTime<Utc>) {
        self.0.send_replace(Some(now));
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.0.borrow().unwrap_or_else(Utc::now)
    }

    pub async fn sleep_until(&self, time: DateTime<Utc>) {
        let mut changes = self.0.subscribe();
        while let Some(left) = (time - self.now()).to_std().ok().filter(|left| !left.is_zero()) {
            _ = tokio::time::timeout(left.min(LONGEST_NAP), changes.changed()).await;
        }
    }

    /// Wakes every sleeper when the wall clock jumps, so that one timer watches for all. It never returns.
    pub async fn watch_for_jumps(&self) {
        loop {
            let (wall, steady) = (Utc::now(), Instant::now());
            tokio::time::sleep(Duration::from_secs(1)).await;
            if (Utc::now() - (wall + steady.elapsed())).abs() > TimeDelta::milliseconds(500) {
                self.0.send_modify(|_| {});
            }
        }
    }
}
