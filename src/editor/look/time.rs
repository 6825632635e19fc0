//! Times and spans, as short as they can be said.

use chrono::{DateTime, Datelike, Local};

/// An RFC 3339 time on this machine's clock, with only as much of the date as differs from today's.
pub fn moment(time: &str) -> String {
    let Ok(parsed) = DateTime::parse_from_rfc3339(time) else { return time.to_owned() };
    let (then, now) = (parsed.with_timezone(&Local), Local::now());
    let pattern = match (then.date_naive() - now.date_naive()).num_days() {
        0 => "today %H:%M:%S",
        1 => "tomorrow %H:%M",
        -1 => "yesterday %H:%M",
        _ if then.year() == now.year() => "%a %-d %b %H:%M",
        _ => "%-d %b %Y %H:%M",
    };
    then.format(pattern).to_string()
}

/// The times may be in different zones.
pub fn earliest<'a>(times: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    times.min_by_key(|time| DateTime::parse_from_rfc3339(time).ok())
}

pub fn span(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.1} days", seconds / 86_400.0),
    }
}
