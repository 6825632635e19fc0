//! The settings that every node takes.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Kind, schema_of_kind};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Common {
    /// A remark for whoever reads the flow.
    pub note: Option<String>,
    /// Do nothing: items pass through to the first port unchanged.
    #[serde(default)]
    pub disabled: bool,
    /// What a failed item does: `stop` the run, be left out (`skip`), or go to the port `error` with
    /// an `error` field added (`route`).
    #[serde(default)]
    pub on_error: OnError,
    /// How long one request, script or sub-flow may take. Without it: 30 s for HTTP, 10 min for a
    /// command, 5 s for a script.
    pub timeout: Option<Duration>,
    /// How often to try a failed request again. A write is repeated only where that is safe.
    #[schemars(range(max = 100))]
    pub retries: Option<u32>,
    /// How many items to work on at once. Without it: 16 for reads, 1 for writes.
    #[schemars(range(min = 1, max = 1000))]
    pub concurrency: Option<usize>,
    /// The most requests in a span of time, such as `30/min`. They are spaced evenly.
    pub rate: Option<Rate>,
    /// The run waits, showing each request exactly, until you approve it.
    #[serde(default)]
    pub approve: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    #[default]
    Stop,
    Skip,
    Route,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Duration(pub std::time::Duration);

/// The time from one request to the next.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Rate(pub std::time::Duration);

/// A number of bytes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Size(pub u64);

schema_of_kind!(Size => Kind::Text, Duration => Kind::Duration, Rate => Kind::Rate);

pub fn parse_time(text: &str) -> Result<chrono::DateTime<chrono::Utc>, String> {
    text.trim().parse().map_err(|_| format!("{text:?} is not a time with a zone, such as 2027-03-01T09:00:00Z"))
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const LONGEST: std::time::Duration = std::time::Duration::from_hours(24 * 366 * 10);
        // Only a lone capital M, for months, differs by case.
        let spelling = if text.trim_end().ends_with('M') { text.to_owned() } else { text.to_lowercase() };
        match humantime::parse_duration(spelling.trim()) {
            Ok(duration) if duration <= LONGEST => Ok(Self(duration)),
            Ok(_) => Err(format!("{text:?} is longer than the limit of 10 years")),
            Err(_) => Err(format!("{text:?} is not {}", Kind::Duration)),
        }
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (count, span) = text.split_once('/')?;
            let count: u32 = count.trim().parse().ok().filter(|count| *count > 0)?;
            let span = span.parse().or_else(|_| format!("1{}", span.trim()).parse::<Duration>()).ok()?;
            Some(Self(span.0 / count))
        };
        parse().ok_or_else(|| format!("{text:?} is not {}", Kind::Rate))
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<bytesize::ByteSize>()
            .map(|size| Self(size.as_u64()))
            .map_err(|_| format!("{text:?} is not a size such as \"10 MB\""))
    }
}

macro_rules! read_from_text {
    ($($type:ty),*) => {$(
        impl TryFrom<String> for $type {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }
    )*};
}

read_from_text!(Duration, Rate, Size);

impl std::fmt::Display for Duration {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        humantime::format_duration(self.0).fmt(out)
    }
}
