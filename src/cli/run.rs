//! `tadka run` and `tadka resume`.

use std::io::Read;
use std::path::Path;

use tadka_api::{Client, Command, Event, FlowFile, Run, Uncertain};
use tadka_flow::{List, NodeReport, Object, Remark, Report, Status, Value};
use tadka_host::Interruptions;

use crate::output::{self, Exit, Refusal, say, tell};
use crate::progress::Progress;
use crate::{arguments, plan};

const MAX_INPUT_BYTES: u64 = 1_000_000_000;

pub async fn run(client: &Client, arguments: arguments::Run) -> Result<Exit, Refusal> {
    let input = arguments.input.as_deref().map(read_input).transpose()?;
    let flow = FlowFile { path: arguments.flow, text: None };
    follow(
        client,
        Command::Run(Run { flow, is_dry: arguments.dry_run, input, fresh: arguments.fresh, with_all_items: false }),
        arguments.json,
    )
    .await
}

pub async fn resume(client: &Client, arguments: arguments::Resume) -> Result<Exit, Refusal> {
    let uncertain = arguments.resend.then_some(Uncertain::Resend).or(arguments.skip.then_some(Uncertain::Skip));
    follow(client, Command::Resume { run: arguments.run, uncertain }, arguments.json).await
}

pub fn read_input(path: &Path) -> Result<Value, Refusal> {
    let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
    let read = || {
        let source: Box<dyn Read> =
            if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
        std::io::read_to_string(
            encoding_rs_io::DecodeReaderBytesBuilder::new()
                .strip_bom(true)
                .utf8_passthru(true)
                .build(source.take(MAX_INPUT_BYTES + 1)),
        )
    };
    let text = read().map_err(|error: std::io::Error| Refusal::Other(format!("cannot read {name}: {error}")))?;
    if text.len() as u64 > MAX_INPUT_BYTES {
        return Err(Refusal::Other(format!(
            "{name} is larger than the limit of {}; use `read_file` with `batch`",
            tadka_flow::size(MAX_INPUT_BYTES)
        )));
    }
    Value::items_from_json(&text).map(Value::from).map_err(|why| Refusal::Other(format!("{name}: {why}")))
}

pub async fn follow(client: &Client, command: Command, as_json: bool) -> Result<Exit, Refusal> {
    let mut interruptions = Interruptions::listen()?;
    let mut ticket = client.submit(command);
    let mut progress = Progress::default();
    let mut is_stopping = false;
    let last = loop {
        tokio::select! {
            event = ticket.next() => match event {
                Event::Progress(nodes) => progress.show(&nodes),
                last => break last,
            },
            () = interruptions.next() => {
                progress.clear();
                if std::mem::replace(&mut is_stopping, true) {
                    std::process::exit(Exit::StoppedForUser as i32);
                }
                tell("Stopping once the writes in flight have finished. Ctrl-C again stops at once.");
                ticket.stop();
            }
        }
    };
    progress.clear();
    match last {
        Event::Finished(report) => Ok(conclude(report, as_json)),
        Event::Checked(problems) => Err(Refusal::Problems(problems)),
        Event::Refused(why) => Err(Refusal::Other(why)),
        _ => Err(Refusal::unexpected()),
    }
}

fn conclude(report: Box<Report>, as_json: bool) -> Exit {
    if as_json {
        output::json(&to_json(&report))
    } else {
        say(&plan::describe(&report))
    }
    report.warnings.iter().for_each(|warning| output::warning(&warning.to_string()));
    for node in report.nodes.iter().filter(|node| as_json && node.is_last) {
        let listed: usize = node.ports.iter().map(|port| port.items.len()).sum();
        if listed < node.given() {
            output::warning(&format!(
                "node `{}`: a file is read in batches, so the output has only the first {listed} of its {} items",
                node.id,
                node.given()
            ));
        }
    }
    tell_what_next(&report);
    let exit = match report.status {
        Status::Ok | Status::Blocked => Exit::Done,
        Status::Uncertain | Status::Waiting => Exit::StoppedForUser,
        Status::Interrupted => {
            if !report.is_dry {
                tell("The same command goes on from here; add `--fresh` to start over.");
            }
            Exit::StoppedForUser
        }
        _ => Exit::Failed,
    };
    // The process is about to end, and freeing a million items one by one takes a while.
    std::mem::forget(report);
    exit
}

pub fn tell_what_next(report: &Report) {
    let id = &report.id;
    report.error.iter().for_each(|error| output::error(&error.to_string()));
    if let Some(time) = &report.wakes {
        tell(&format!("It goes on at {time}, if a host is serving then; or with `tadka resume {id}`."));
    }
    match report.status {
        Status::Uncertain => tell(&format!(
            "Find out whether it was done. Then `tadka resume {id} --skip` goes on without it, and `tadka resume {id} --resend` sends it again."
        )),
        Status::Waiting if !report.held.is_empty() => {
            tell(&format!("`tadka approve {id}` sends exactly this, and `tadka approve {id} --deny` ends the run."))
        }
        _ => {}
    }
}

pub fn items_of(node: &NodeReport) -> Value {
    node.ports.iter().flat_map(|port| port.items.iter().cloned()).collect::<List>().into()
}

pub fn to_json(report: &Report) -> Value {
    let object = |fields: &[(&str, Value)]| Value::from(Object::from_iter(fields.iter().cloned()));
    let remark =
        |remark: &Remark, key| object(&[("node", remark.node.as_str().into()), (key, remark.message.as_str().into())]);
    let last_nodes = report.nodes.iter().filter(|node| node.is_last);
    let output: Object = last_nodes.map(|node| (node.id.as_str(), items_of(node))).collect();
    let held = report.held.iter().map(|held| {
        let flows: List = held.flows.iter().map(|flow| flow.as_str().into()).collect();
        object(&[
            ("node", held.node.as_str().into()),
            ("summary", held.summary.as_str().into()),
            ("request", held.request.clone()),
            ("flows", flows.into()),
        ])
    });
    let nodes = report.nodes.iter().map(|node| {
        (node.id.as_str(), object(&[("state", node.state.to_string().into()), ("items", (node.given() as u64).into())]))
    });
    object(&[
        ("id", report.id.as_str().into()),
        ("status", report.status.to_string().into()),
        ("output", output.into()),
        ("held", held.collect::<List>().into()),
        ("blocked", report.blocked.iter().map(|blocked| remark(blocked, "reason")).collect::<List>().into()),
        ("error", report.error.as_ref().map(|error| remark(error, "message")).into()),
        ("warnings", report.warnings.iter().map(|warning| remark(warning, "message")).collect::<List>().into()),
        ("wakes", report.wakes.clone().into()),
        ("nodes", nodes.collect::<Object>().into()),
    ])
}
