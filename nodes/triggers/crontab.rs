//! Crontab's meaning of an expression. The `cron` crate follows Quartz, which numbers weekdays from 1 and
//! wants the day and the weekday both to match.

use std::collections::BTreeSet;

use chrono::{DateTime, FixedOffset, MappedLocalTime, NaiveDateTime, SubsecRound, TimeDelta, TimeZone, Timelike, Utc};

const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const FIELDS: [&str; 6] = ["second", "minute", "hour", "day", "month", "weekday"];

/// Fires whenever any of its schedules does.
pub struct Crontab {
    schedules: Vec<cron::Schedule>,
    /// It names no fixed time of day, so it keeps its pace through a change of the clocks.
    is_paced: bool,
}

impl Crontab {
    pub fn parse(expression: &str) -> Result<Self, String> {
        let spelt_out = match expression.trim() {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            other => other,
        };
        let written: Vec<&str> =
            spelt_out.split_whitespace().map(|field| if field == "?" { "*" } else { field }).collect();
        let [second, minute, hour, day, month, weekday] = match written[..] {
            [minute, hour, day, month, weekday] => ["0", minute, hour, day, month, weekday],
            [second, minute, hour, day, month, weekday] => [second, minute, hour, day, month, weekday],
            _ => {
                return Err(format!(
                    "`cron` has five fields (minute, hour, day, month, weekday) or six with seconds first, and this has {}",
                    written.len()
                ));
            }
        };
        let weekdays = weekday_names(weekday).ok_or_else(|| {
            format!("{weekday:?} is not a weekday; use 0 to 7, where both are Sunday, or names such as mon-fri")
        })?;
        let either_day = !day.starts_with('*') && !weekday.starts_with('*');
        let days: &[(&str, &str)] = if either_day { &[(day, "*"), ("*", &weekdays)] } else { &[(day, &weekdays)] };
        let schedules = days
            .iter()
            .map(|(day, weekdays)| schedule([second, minute, hour, day, month, weekdays]))
            .collect::<Result<_, _>>()?;
        let crontab = Self { schedules, is_paced: minute.starts_with('*') || hour.starts_with('*') };
        match crontab.next_on_the_clock(DateTime::UNIX_EPOCH.naive_utc()) {
            Some(_) => Ok(crontab),
            None => Err(format!("{expression:?} never fires: those months have no such day")),
        }
    }

    /// A fixed time fires once when the clocks go back over it, and at the jump when they go forward over it.
    pub fn next_in(&self, zone: &impl TimeZone, after: DateTime<Utc>) -> Option<DateTime<FixedOffset>> {
        let matches_after =
            |wall| std::iter::successors(self.next_on_the_clock(wall), |wall| self.next_on_the_clock(*wall));
        let instants = |wall: NaiveDateTime| match zone.from_local_datetime(&wall).map(|time| time.fixed_offset()) {
            MappedLocalTime::Single(only) => [Some(only), None],
            MappedLocalTime::Ambiguous(one, other) => [Some(one.min(other)), self.is_paced.then(|| one.max(other))],
            MappedLocalTime::None if self.is_paced => [None, None],
            MappedLocalTime::None => {
                let minutes = (1..=24 * 60).filter_map(|minutes| (wall + TimeDelta::minutes(minutes)).with_second(0));
                [
                    minutes
                        .filter_map(|later| zone.from_local_datetime(&later).earliest())
                        .map(|jump| jump.fixed_offset())
                        .next(),
                    None,
                ]
            }
        };
        let first_from = |wall| matches_after(wall).flat_map(instants).flatten().find(|time| *time > after);
        let wall = after.trunc_subsecs(0).with_timezone(zone).naive_local();
        // In the first pass through a repeated hour, times that the wall clock has passed are yet to come again.
        let again = match instants(wall) {
            [Some(first), Some(second)] if after < second => first_from(wall - (second - first)),
            _ => None,
        };
        first_from(wall).into_iter().chain(again).min()
    }

    /// The next time that a wall clock matches.
    fn next_on_the_clock(&self, after: NaiveDateTime) -> Option<NaiveDateTime> {
        self.schedules
            .iter()
            .filter_map(|schedule| schedule.after(&after.and_utc()).next())
            .min()
            .map(|time| time.naive_utc())
    }
}

fn schedule(fields: [&str; 6]) -> Result<cron::Schedule, String> {
    fields.join(" ").parse().map_err(|_| {
        let is_wrong_alone = |index: &usize| {
            (0..6)
                .map(|at| if at == *index { fields[at] } else { "*" })
                .collect::<Vec<_>>()
                .join(" ")
                .parse::<cron::Schedule>()
                .is_err()
        };
        let wrong = (0..6).find(is_wrong_alone).unwrap_or(0);
        format!("{:?} is not valid in the {} field", fields[wrong], FIELDS[wrong])
    })
}

/// The field as a list of names, which mean the same in both dialects.
fn weekday_names(field: &str) -> Option<String> {
    let number = |day: &str| {
        day.parse()
            .ok()
            .filter(|day| *day <= 7)
            .or_else(|| WEEKDAYS.iter().position(|name| day.to_lowercase().starts_with(name)))
    };
    let mut days = BTreeSet::new();
    for part in field.split(',') {
        let (range, step) = part.split_once('/').map_or(Some((part, None)), |(range, step)| {
            Some((range, Some(step.parse().ok().filter(|step| *step > 0)?)))
        })?;
        let (first, last) = match range.split_once('-') {
            _ if range == "*" => (0, 6),
            Some((first, last)) => (number(first)?, number(last)?),
            None => (number(range)?, if step.is_some() { 6 } else { number(range)? }),
        };
        days.extend(
            (first..=if last < first { last + 7 } else { last })
                .step_by(step.unwrap_or(1))
                .map(|day| WEEKDAYS[day % 7]),
        );
    }
    Some(Vec::from_iter(days).join(","))
}
