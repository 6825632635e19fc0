use chrono::SecondsFormat;
use chrono_tz::{TZ_VARIANTS, Tz};
use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Faults, Output, Pure, Result};
use tadka_flow::{Duration, Family, Role, nearest};

use super::crontab::Crontab;

/// Says when the flow should start.
///
/// It gives `{time}`. For now it is a starting point for `run`, and does not fire by itself.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Minute, hour, day, month and weekday as in crontab, such as `0 9 * * 1-5`. A sixth field in
    /// front gives seconds.
    cron: Option<String>,
    /// A fixed interval in place of `cron`, such as `15 min`.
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
        if self.every.is_some_and(|every| every.0.as_secs() == 0) {
            faults.report("every", "the shortest interval is one second");
        }
        if let Some(name) = self.timezone.as_deref().filter(|_| self.zone().is_none()) {
            let hint = nearest(name, TZ_VARIANTS.iter().map(|zone| zone.name()))
                .map_or("write one such as `Europe/Berlin`".into(), |near| format!("did you mean `{near}`?"));
            faults.report("timezone", format!("there is no time zone `{name}`; {hint}"));
        }
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::pure(self)
    }
}

impl Schedule {
    fn zone(&self) -> Option<Tz> {
        let name = self.timezone.as_deref()?;
        TZ_VARIANTS.iter().copied().find(|zone| zone.name().eq_ignore_ascii_case(name))
    }
}

impl Pure for Schedule {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        let now = self.zone().map_or_else(
            || cx.now().with_timezone(&chrono::Local).fixed_offset(),
            |zone| cx.now().with_timezone(&zone).fixed_offset(),
        );
        // An input that has a time of its own tries the flow as of then.
        let time =
            cx.item().get("time").cloned().unwrap_or_else(|| now.to_rfc3339_opts(SecondsFormat::Secs, true).into());
        output.push(cx.item().with_field("time", time));
        Ok(())
    }
}
