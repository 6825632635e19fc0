//! The `tadka` command: a front end like any other, which sends commands and prints events.

mod arguments;
mod nodes;
mod output;
mod plan;
mod progress;
mod run;
mod secrets;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use tadka_api::{Client, Command, Event, FlowFile};
use tadka_flow::{Metered, count};

use arguments::{Action, Arguments};
use output::{Exit, Refusal, say, tell};

#[global_allocator]
static ALLOCATOR: Metered<mimalloc::MiMalloc> = Metered(mimalloc::MiMalloc);

fn main() -> ExitCode {
    let exit = start(Arguments::parse()).unwrap_or_else(|Refusal(why)| {
        output::error(&why);
        Exit::BadUse
    });
    ExitCode::from(exit as u8)
}

fn start(arguments: Arguments) -> Result<Exit, Refusal> {
    let (client, host) = tadka_host::start_for_user()?;
    let exit = match arguments.action {
        Some(action) => {
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(act(client, action))
        }
        None => open_window(client, arguments.flow),
    };
    host.finish();
    exit
}

fn open_window(client: Client, flow: Option<PathBuf>) -> Result<Exit, Refusal> {
    if let Some(word) =
        flow.as_ref().filter(|flow| flow.extension().is_none() && !flow.exists()).and_then(|flow| flow.to_str())
    {
        return Err(Refusal(format!("there is no command or flow `{word}`; {}", arguments::nearest_action(word))));
    }
    let has_display = !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    if !has_display {
        return Err(Refusal(
            "there is no display for the window; `tadka run FLOW --dry-run` works in a terminal".into(),
        ));
    }
    tadka_editor::open(client, flow).map(|()| Exit::Done).map_err(Refusal)
}

async fn act(client: Client, action: Action) -> Result<Exit, Refusal> {
    match action {
        Action::Check { flows, json } => check(&client, flows, json).await,
        Action::Nodes { node_type, json, markdown } => nodes::show(&client, node_type.as_deref(), json, markdown).await,
        Action::Run(arguments) => run::run(&client, arguments).await,
        Action::Resume(arguments) => run::resume(&client, arguments).await,
        Action::Cancel { run } => ask(&client, Command::Cancel { run }).await.map(|_| Exit::Done),
        Action::Secret(action) => secrets::act(&client, action).await,
    }
}

/// The answer to a command that has only one.
async fn ask(client: &Client, command: Command) -> Result<Event, Refusal> {
    match client.submit(command).next().await {
        Event::Refused(why) => Err(Refusal(why)),
        answer => Ok(answer),
    }
}

async fn check(client: &Client, flows: Vec<PathBuf>, as_json: bool) -> Result<Exit, Refusal> {
    let mut all = Vec::new();
    for path in flows {
        let file = path.display().to_string();
        let problems = match ask(client, Command::Check(FlowFile { path, text: None })).await {
            Ok(Event::Checked(problems)) => problems,
            Ok(_) => return Err(Refusal::unexpected()),
            Err(Refusal(why)) => vec![tadka_flow::Problem::at(&file, "", 0..0, why)],
        };
        match (as_json, problems.is_empty()) {
            (true, _) => {}
            (false, true) => say(&format!("{file}: ok")),
            (false, false) => output::problems(&problems),
        }
        all.extend(problems);
    }
    if as_json {
        output::json(&all);
    } else if all.len() > 1 {
        tell(&count(all.len(), "problem"));
    }
    Ok(if all.is_empty() { Exit::Done } else { Exit::BadUse })
}
