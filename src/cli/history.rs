//! `tadka runs`, `replay` and `history`.

use std::path::{Path, PathBuf};

use serde_json::json;
use tadka_api::{Client, Command, Event, FlowFile};
use tadka_flow::{Change, Object, Replay, RunInfo, RunQuery, Size, Value, count, shorten};

use crate::output::{self, Exit, NOTICE, Refusal, STRONG, harmless, say, tell};
use crate::{arguments, ask, plan, run};

pub async fn runs(client: &Client, arguments: arguments::Runs) -> Result<Exit, Refusal> {
    let arguments::Runs { run, flow, status, limit, json } = arguments;
    if let Some(run) = run {
        return one_run(client, run, json).await;
    }
    let limit = limit.unwrap_or(if json { 10_000 } else { 30 });
    let Event::Runs(mut runs) =
        ask(client, Command::Runs(RunQuery { flow, status, needs_user: false, limit: limit.saturating_add(1) }))
            .await?
    else {
        return Err(Refusal::unexpected());
    };
    let has_more = runs.len() > limit;
    runs.truncate(limit);
    match json {
        true => output::json(&runs),
        false if runs.is_empty() => tell("There are no such runs."),
        false => say(&table(&runs)),
    }
    if has_more {
        tell("There are older runs; `--limit` lists more.");
    }
    Ok(Exit::Done)
}

fn table(runs: &[RunInfo]) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let row = |run: &RunInfo| {
        let detail = match (&run.error, &run.wakes) {
            (Some(error), _) => shorten(&error.to_string().replace('\n', " "), 100),
            _ if run.needs_approval => "needs approval".into(),
            (_, wakes) => wakes.as_ref().map(|time| format!("until {time}")).unwrap_or_default(),
        };
        let flow = Path::new(&run.flow).strip_prefix(&here).unwrap_or(Path::new(&run.flow)).display().to_string();
        [
            run.id.clone(),
            run.status.to_string(),
            run.started.clone(),
            flow,
            run.trigger.clone().unwrap_or_else(|| "by hand".into()),
            detail,
        ]
    };
    let rows: Vec<[String; 6]> = std::iter::once(["RUN", "STATUS", "STARTED", "FLOW", "TRIGGER", ""].map(String::from))
        .chain(runs.iter().map(row))
        .collect();
    let widths: [usize; 6] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 6]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end().to_owned()
    };
    harmless(&rows.iter().map(line).collect::<Vec<_>>().join("\n"))
}

async fn one_run(client: &Client, run: String, as_json: bool) -> Result<Exit, Refusal> {
    let Event::Finished(report) = ask(client, Command::PastRun { run }).await? else {
        return Err(Refusal::unexpected());
    };
    if as_json {
        let items: Object = report.nodes.iter().map(|node| (node.id.as_str(), run::items_of(node))).collect();
        let more = [
            ("flow", report.flow.as_str().into()),
            ("items", items.into()),
            ("sent", Value::from(&json!(report.sent))),
        ];
        output::json(&run::to_json(&report).with_fields(&Object::from_iter(more)));
    } else {
        say(&plan::describe_with(&report, |_| true));
    }
    report.warnings.iter().for_each(|warning| output::warning(&warning.to_string()));
    run::tell_what_next(&report);
    Ok(Exit::Done)
}

pub async fn replay(client: &Client, path: PathBuf, last: usize, as_json: bool) -> Result<Exit, Refusal> {
    let Event::Replayed(replays) = ask(client, Command::Replay { flow: FlowFile { path, text: None }, last }).await?
    else {
        return Err(Refusal::unexpected());
    };
    if as_json {
        output::json(&replays);
    } else if replays.is_empty() {
        tell("This flow has no finished runs to replay.");
    } else {
        replays.iter().for_each(|replay| say(&describe(replay)));
        let differing = replays
            .iter()
            .filter(|replay| !replay.changes.is_empty() || replay.error.is_some() != replay.run.error.is_some())
            .count();
        say(&format!(
            "{STRONG}{differing} of {} would have gone differently.{STRONG:#} No write was sent.",
            count(replays.len(), "run")
        ));
    }
    Ok(Exit::Done)
}

fn describe(replay: &Replay) -> String {
    let Replay { run, unchanged, changes, .. } = replay;
    let mut lines = vec![format!(
        "{STRONG}Run {}{STRONG:#} ({}, {}): {} the same, {} different",
        run.id,
        run.started,
        run.status,
        count(*unchanged, "write"),
        changes.len()
    )];
    lines.extend(changes.iter().map(change));
    lines.extend(replay.fresh_reads.iter().map(|read| {
        format!("  {}: read now, since the run has no record of it: {}", read.node, harmless(&read.summary))
    }));
    lines.extend(
        replay
            .blocked
            .iter()
            .map(|blocked| format!("  {NOTICE}blocked{NOTICE:#} at {}", harmless(&blocked.to_string()))),
    );
    lines.extend(
        replay.error.iter().map(|error| format!("  {NOTICE}would fail{NOTICE:#}: {}", harmless(&error.to_string()))),
    );
    lines.join("\n") + "\n"
}

fn change(change: &Change) -> String {
    let (verb, write) = match (&change.sent, &change.now) {
        (Some(_), Some(now)) => ("changed", now),
        (None, Some(now)) => ("new", now),
        (Some(sent), None) => ("left out", sent),
        (None, None) => return String::new(),
    };
    let mut text = format!("  {NOTICE}{verb}{NOTICE:#} at {}: {}", change.node, harmless(&write.summary));
    for difference in change.differences() {
        for (sign, side) in [('-', &difference.sent), ('+', &difference.now)] {
            text.extend(
                side.iter().map(|value| {
                    format!("\n    {sign} {}: {}", harmless(&difference.part), harmless(&value.to_json()))
                }),
            );
        }
    }
    text
}

pub async fn size(client: &Client, limit: Option<Size>) -> Result<Exit, Refusal> {
    let Event::History { bytes, limit } = ask(client, Command::History { limit: limit.map(|limit| limit.0) }).await?
    else {
        return Err(Refusal::unexpected());
    };
    say(&format!("The history takes {} of at most {}.", tadka_flow::size(bytes), tadka_flow::size(limit)));
    Ok(Exit::Done)
}
