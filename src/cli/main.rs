//! The `tadka` command: a front end like any other, which sends commands and prints events.

mod arguments;
mod enabling;
mod history;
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
use tadka_host::Home;

use arguments::{Action, Arguments, ServiceAction};
use output::{Exit, Refusal, say, tell};

#[global_allocator]
static ALLOCATOR: Metered<mimalloc::MiMalloc> = Metered(mimalloc::MiMalloc);

fn main() -> ExitCode {
    let exit = start(Arguments::parse()).unwrap_or_else(|refusal| {
        refusal.tell();
        Exit::BadUse
    });
    ExitCode::from(exit as u8)
}

fn start(arguments: Arguments) -> Result<Exit, Refusal> {
    let home = Home::of_user()?;
    match &arguments.action {
        Some(Action::Serve { flows, address }) => {
            return Ok(tadka_host::serve(home, flows, address.resolve()?).map(|()| Exit::Done)?);
        }
        Some(Action::Service(action)) => {
            let done = if let ServiceAction::Install(address) = action {
                tadka_host::install_service(&home, address.resolve()?)
            } else {
                tadka_host::uninstall_service()
            };
            tell(&done?);
            return Ok(Exit::Done);
        }
        _ => {}
    }
    let (client, host) = tadka_host::start_in(home, arguments.action.is_none())?;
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
        return Err(Refusal::Other(format!(
            "there is no command or flow `{word}`; {}",
            arguments::nearest_action(word)
        )));
    }
    let has_display = !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    if !has_display {
        return Err(Refusal::Other(
            "there is no display for the window; `tadka run FLOW --dry-run` works in a terminal".into(),
        ));
    }
    tadka_editor::open(client, flow).map(|()| Exit::Done).map_err(Refusal::Other)
}

async fn act(client: Client, action: Action) -> Result<Exit, Refusal> {
    match action {
        Action::Check { flows, json } => check(&client, flows, json).await,
        Action::Nodes { node_type, json, markdown } => nodes::show(&client, node_type.as_deref(), json, markdown).await,
        Action::Run(arguments) => run::run(&client, arguments).await,
        Action::Resume(arguments) => run::resume(&client, arguments).await,
        Action::Cancel { run } => give_up(&client, Command::Cancel { run }).await,
        Action::Approve { run, deny: true, .. } => give_up(&client, Command::Deny { run }).await,
        Action::Approve { run, json, .. } => run::follow(&client, Command::Approve { run }, json).await,
        Action::Enable { flow, yes, input } => enabling::enable(&client, flow, yes, input).await,
        Action::Disable { flow } => enabling::disable(&client, flow).await,
        Action::Flows { json } => enabling::list(&client, json).await,
        Action::Next { flow, after, count } => enabling::next(&client, flow, after, count).await,
        Action::Runs(arguments) => history::runs(&client, arguments).await,
        Action::Replay { flow, last, json } => history::replay(&client, flow, last, json).await,
        Action::History { limit } => history::size(&client, limit).await,
        Action::Serve { .. } | Action::Service(_) => Err(Refusal::unexpected()),
        Action::Secret(action) => secrets::act(&client, action).await,
    }
}

/// The answer to a command that has only one.
async fn ask(client: &Client, command: Command) -> Result<Event, Refusal> {
    match client.submit(command).next().await {
        Event::Refused(why) => Err(why.into()),
        Event::Checked(problems) if !problems.is_empty() => Err(Refusal::Problems(problems)),
        answer => Ok(answer),
    }
}

async fn give_up(client: &Client, command: Command) -> Result<Exit, Refusal> {
    ask(client, command).await?;
    tell("The run is cancelled, and sends nothing more.");
    Ok(Exit::Done)
}

async fn check(client: &Client, flows: Vec<PathBuf>, as_json: bool) -> Result<Exit, Refusal> {
    let mut all = Vec::new();
    for path in flows {
        let file = path.display().to_string();
        let problems = match ask(client, Command::Check(FlowFile { path, text: None })).await {
            Ok(_) => Vec::new(),
            Err(Refusal::Problems(problems)) => problems,
            Err(Refusal::Other(why)) => vec![tadka_flow::Problem::at(&file, "", 0..0, why)],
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
