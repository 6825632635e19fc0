use std::sync::Arc;

use chrono::{DateTime, FixedOffset, Local, SecondsFormat, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};
use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Faults, Output, Pure, Result, Times, Trigger};
use tadka_flow::{Duration, Family, Role, nearest};

use super::crontab::Crontab;

/// Starts the flow at set times.
///
/// It gives `{time}`. Ticks that were missed while the machine slept or was off become one run, and a tick
/// that finds the last run still at work is skipped.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Minute, hour, day, month and weekday as in crontab, such as `0 9 * * 1-5`. A sixth field in
    /// front gives seconds.
    cron: Option<String>,
    /// A fixed interval in place of `cron`, such as `15 min`, counted from the start of 1970 in UTC.
    every: Option<Duration>,
    /// A zone such as `Europe/Berlin`. Without it, the machine's own.
    timezone: Option<String>,
}

impl Declaration for Schedule {
    const NAME: &str = "schedule";
    const FAMILY: Family = Family::Triggers;
    const ROLE: Role = Role::Trigger;
    const EXAMPLE: &str = "cron = \"0 9 * * 1-5\"\ntimezone = \"Europe/Berlin\"";

    fn check(&self, faults: &mut Faults) {
        faults.exactly_one(&[("cron", self.cron.is_some()), ("every", self.every.is_some())]);
        if let Some(Err(why)) = self.cron.as_deref().map(Crontab::parse) {
            faults.report("cron", why);
        }
        crate::web::check_interval(self.every, faults);
        if let Some(name) = self.timezone.as_deref().filter(|_| self.zone().is_none()) {
            let hint = nearest(name, TZ_VARIANTS.iter().map(|zone| zone.name()))
                .map_or("write one such as `Europe/Berlin`".into(), |near| format!("did you mean `{near}`?"));
            faults.report("timezone", format!("there is no time zone `{name}`; {hint}"));
        }
    }

    fn behaviour(self) -> Behaviour {
        let crontab = self.cron.as_deref().and_then(|cron| Crontab::parse(cron).ok());
        let clock = WallClock(self.zone());
        Behaviour::pure(clock).fired_by(Some(Trigger::Schedule(Arc::new(Ticks { crontab, clock, written: self }))))
    }
}

impl Schedule {
    fn zone(&self) -> Option<Tz> {
        let name = self.timezone.as_deref()?;
        TZ_VARIANTS.iter().copied().find(|zone| zone.name().eq_ignore_ascii_case(name))
    }
}

/// In a zone, or else the machine's own.
#[derive(Clone, Copy)]
struct WallClock(Option<Tz>);

impl WallClock {
    fn reading(self, time: DateTime<Utc>) -> DateTime<FixedOffset> {
        self.0
            .map_or_else(|| time.with_timezone(&Local).fixed_offset(), |zone| time.with_timezone(&zone).fixed_offset())
    }
}

impl Pure for WallClock {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        // A tick brings its own time, and so can an input that tries the flow as of then.
        let time = cx
            .item()
            .get("time")
            .cloned()
            .unwrap_or_else(|| self.reading(cx.now()).to_rfc3339_opts(SecondsFormat::Secs, true).into());
        output.push(cx.item().with_field("time", time));
        Ok(())
    }
}

struct Ticks {
    written: Schedule,
    crontab: Option<Crontab>,
    clock: WallClock,
}

impl Times for Ticks {
    fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<FixedOffset>> {
        match (&self.crontab, self.clock.0) {
            (Some(crontab), Some(zone)) => crontab.next_in(&zone, time),
            (Some(crontab), None) => crontab.next_in(&Local, time),
            (None, _) => {
                let every = i64::try_from(self.written.every?.0.as_millis()).ok()?;
                Some(self.clock.reading(DateTime::from_timestamp_millis(
                    (time.timestamp_millis().checked_div_euclid(every)? + 1) * every,
                )?))
            }
        }
    }

    fn summary(&self) -> String {
        match (&self.written.cron, self.written.every) {
            (None, Some(every)) => format!("every {every}"),
            (cron, _) => format!(
                "at {} {}",
                cron.as_deref().unwrap_or_default(),
                self.clock.0.map_or("in this machine's zone", |zone| zone.name())
            ),
        }
    }
}
