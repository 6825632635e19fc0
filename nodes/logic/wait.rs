use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Faults, Gathered, Gathering, Reach, Result};
use tadka_flow::{Duration, Family, Template, parse_time};

/// Waits, then passes its items on together.
///
/// Where items ask for different times, it waits for the latest. A dry run does not wait.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// How long, such as `500ms` or `3 days`.
    duration: Option<Template>,
    /// A time with its zone in place of `duration`, such as `2027-03-01T09:00:00+01:00`.
    until: Option<Template>,
}

#[derive(Default)]
pub struct Latest {
    duration: std::time::Duration,
    until: Option<DateTime<Utc>>,
}

impl Declaration for Wait {
    const NAME: &str = "wait";
    const FAMILY: Family = Family::Logic;
    const EXAMPLE: &str = "duration = \"100ms\"";

    fn check(&self, faults: &mut Faults) {
        faults.exactly_one(&[("duration", self.duration.is_some()), ("until", self.until.is_some())]);
        if let Some(Err(why)) = self.duration.as_ref().and_then(Template::literal).map(str::parse::<Duration>) {
            faults.report("duration", why);
        }
        if let Some(Err(why)) = self.until.as_ref().and_then(Template::literal).map(parse_time) {
            faults.report("until", why);
        }
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::gathering(self).waiting()
    }
}

impl Gathering for Wait {
    type Group = Latest;
    const REACH: Reach = Reach::Batch;

    fn add(&self, latest: &mut Latest, cx: &Context) -> Result<()> {
        let Some(setting) = self.duration.as_ref().or(self.until.as_ref()) else { return Ok(()) };
        let text = setting.text(cx)?;
        match self.until {
            // Only a dry run meets an unknown time, and it does not wait.
            _ if cx.has_met_unknown() => {}
            Some(_) => latest.until = latest.until.max(Some(parse_time(&text)?)),
            None => latest.duration = latest.duration.max(text.parse::<Duration>()?.0),
        }
        Ok(())
    }

    async fn finish(&self, latest: Latest, cx: &Context<'_>) -> Result<Gathered> {
        cx.wait(|now| latest.until.unwrap_or(now + latest.duration)).await?;
        Ok(Gathered::Same)
    }
}
