//! When schedules fire.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{Answer, Project, Server, Simulation, eventually};

fn next(cron: &str, zone: &str, after: &str, count: usize) -> Vec<DateTime<Utc>> {
    let project = Project::started_by("schedule", &format!("cron = '{cron}'\ntimezone = '{zone}'"), &[]);
    let ran = project.tadka(&["next", "flow.toml", "--after", after, "--count", &count.to_string()]);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout.lines().map(|line| line.parse().unwrap()).collect()
}

fn ticking(settings: &str, sink: &Server) -> Project {
    Project::started_by(
        "schedule",
        &format!("{settings}\ntimezone = 'Europe/London'"),
        &[("post", "http", &sink.post())],
    )
}

/// The ticks that reached the sink, as days and minutes in UTC.
fn ticks(sink: &Server, format: &str) -> Value {
    sink.requests()
        .iter()
        .map(|request| {
            request.json()["time"].as_str().unwrap().parse::<DateTime<Utc>>().unwrap().format(format).to_string()
        })
        .collect()
}

#[test]
fn fields_mean_what_they_do_in_crontab() {
    let days = |cron| {
        next(cron, "UTC", "2027-01-01T12:00:00Z", 4)
            .iter()
            .map(|time| time.format("%a %-d").to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_eq!(days("0 9 * * 1"), "Mon 4, Mon 11, Mon 18, Mon 25");
    assert_eq!(["0 9 * * 0", "0 9 * * 7", "0 9 * * SUN", "@weekly"].map(days), ["Sun 3, Sun 10, Sun 17, Sun 24"; 4]);
    assert_eq!(days("0 9 13 * 5"), "Fri 8, Wed 13, Fri 15, Fri 22");
    assert_eq!(days("30 0 9 * jan fri-sun"), "Sat 2, Sun 3, Fri 8, Sat 9");
}

#[test]
fn random_schedules_agree_with_an_independent_library() {
    let random = &mut fastrand::Rng::with_seed(11);
    for _ in 0..150 {
        let mut field = |least: u32, most: u32, may_step: bool| {
            let (a, b) = (random.u32(least..most), random.u32(1..5));
            let forms = [
                "*".into(),
                a.to_string(),
                format!("{a}-{}", most.min(a + b)),
                format!("{a},{most}"),
                format!("{a}-{most}/{b}"),
                format!("*/{b}"),
            ];
            forms[random.usize(..if may_step { 6 } else { 5 })].clone()
        };
        // The libraries differ on purpose over a day that starts with `*/`, where Tadka follows crontab.
        let cron =
            [field(0, 59, true), field(0, 23, true), field(1, 28, false), field(1, 12, true), field(0, 6, false)]
                .join(" ");
        let zone: chrono_tz::Tz = random.choice(["UTC", "Asia/Kolkata", "Asia/Tokyo"]).unwrap().parse().unwrap();
        let after = DateTime::UNIX_EPOCH + TimeDelta::seconds(random.i64(1_800_000_000..1_900_000_000));
        let other: croner::Cron = cron.parse().unwrap();
        let expected = std::iter::successors(Some(after.with_timezone(&zone)), |time| {
            other.find_next_occurrence(time, false).ok()
        })
        .skip(1)
        .take(20);
        assert_eq!(
            next(&cron, zone.name(), &after.to_rfc3339(), 20),
            expected.map(|time| time.to_utc()).collect::<Vec<_>>(),
            "{cron} in {zone} after {after}"
        );
    }
}

#[test]
fn a_quarter_hourly_schedule_keeps_its_pace_through_the_repeated_hour() {
    let sink = Server::sink();
    let project = ticking("cron = '*/15 * * * *'", &sink);
    Simulation::start(&project, "2027-10-30T23:59:59Z").pass_until("2027-10-31T01:59:59Z");
    assert_eq!(ticks(&sink, "%R"), json!(["00:00", "00:15", "00:30", "00:45", "01:00", "01:15", "01:30", "01:45"]));
}

#[test]
fn a_fixed_time_fires_once_on_the_nights_that_the_clocks_change() {
    for (from, until, expected) in [
        ("2027-10-30T12:00:00Z", "2027-11-01T12:00:00Z", ["31 00:30", "01 01:30"]),
        ("2027-03-27T12:00:00Z", "2027-03-29T12:00:00Z", ["28 01:00", "29 00:30"]),
    ] {
        let sink = Server::sink();
        Simulation::start(&ticking("cron = '30 1 * * *'", &sink), from).pass_until(until);
        assert_eq!(ticks(&sink, "%d %R"), json!(expected));
    }
}

#[test]
fn ticks_missed_asleep_or_switched_off_become_one_run() {
    let sink = Server::sink();
    let project = ticking("cron = '*/5 * * * *'", &sink);
    let machine = Simulation::start(&project, "2027-01-05T09:59:00Z");
    machine.pass_until("2027-01-05T10:02:00Z");
    machine.jump_to("2027-01-05T10:31:00Z");
    machine.pass_until("2027-01-05T10:41:00Z");
    drop(machine);
    Simulation::start(&project, "2027-01-05T12:03:00Z").pass_until("2027-01-05T12:06:00Z");
    assert_eq!(ticks(&sink, "%R"), json!(["10:00", "10:31", "10:35", "10:40", "12:03", "12:05"]));
}

#[test]
fn no_tick_runs_twice_when_the_clock_is_set_back() {
    let sink = Server::sink();
    let project = ticking("every = '20 min'", &sink);
    let machine = Simulation::start(&project, "2027-01-05T09:59:00Z");
    machine.pass_until("2027-01-05T10:41:00Z");
    machine.jump_to("2027-01-05T09:41:00Z");
    drop(machine);
    Simulation::start(&project, "2027-01-05T09:42:00Z").pass_until("2027-01-05T11:01:00Z");
    assert_eq!(ticks(&sink, "%R"), json!(["10:00", "10:20", "10:40", "11:00"]));
}

#[test]
fn runs_do_not_overlap_and_skipped_ticks_are_in_the_history() {
    let project = Project::started_by("schedule", "every = '1s'", &[("work", "wait", "duration = '2500ms'")]);
    let machine = Simulation::start(&project, "2027-01-05T10:00:00Z");
    machine.jump_to("2027-01-05T10:00:01Z");
    eventually("the wait to begin", || {
        project.database().query_one("SELECT count(*) FROM steps", [], |row| row.get(0)) == Ok(1)
    });
    ["02", "03"].iter().for_each(|second| machine.jump_to(&format!("2027-01-05T10:00:{second}Z")));
    project.await_statuses(&["running", "cancelled", "cancelled"]);
    assert_has!(project.runs()[1]["error"]["message"], "skipped");
    machine.jump_to("2027-01-05T10:00:03.6Z");
    machine.pass_until("2027-01-05T10:00:03.9Z");
    machine.jump_to("2027-01-05T10:00:04Z");
    project.await_statuses(&["ok", "cancelled", "cancelled", "running"]);
}

#[test]
fn a_schedule_fires_on_the_real_clock_and_goes_on_after_a_failure() {
    let sink = Server::new(|request| Answer::status(if request.number == 0 { 500 } else { 200 }));
    let project = ticking("every = '1s'", &sink);
    let _host = project.serve(&["flow.toml"]);
    eventually("a second tick", || sink.requests().len() >= 2);
    eventually("the failure to be logged", || project.read("host.log").contains("run 1 failed"));
}
