//! `tadka enable`, `disable`, `flows` and `next`.

use std::io::Write;
use std::path::PathBuf;

use tadka_api::{Client, Command, Event, FlowFile};
use tadka_flow::{LiveFlow, TriggerPreview};

use crate::output::{self, Exit, NOTICE, Refusal, STRONG, harmless, say, tell};
use crate::{ask, plan, run};

const NOT_SERVING: &str = "No host is serving, so nothing fires yet. `tadka serve` starts one, and `tadka service install` starts one at each login.";

pub async fn enable(client: &Client, path: PathBuf, is_agreed: bool, input: Option<PathBuf>) -> Result<Exit, Refusal> {
    let sample = input.as_deref().map(run::read_input).transpose()?;
    let Event::Previewed(preview) = ask(client, Command::Preview { path: path.clone(), sample }).await? else {
        return Err(Refusal::unexpected());
    };
    preview.triggers.iter().for_each(show);
    if !is_agreed && !agrees(&format!("Enable {}?", path.display())) {
        tell("\nIt is not enabled. `--yes` enables it without asking.");
        return Ok(Exit::StoppedForUser);
    }
    let Event::Flows(overview) = ask(client, Command::Enable { path: path.clone(), version: preview.version }).await?
    else {
        return Err(Refusal::unexpected());
    };
    tell(&format!("{} is enabled.", path.display()));
    let real_path = path.canonicalize()?;
    if overview.is_serving {
        overview.flows.iter().filter(|flow| flow.path == real_path).for_each(|flow| say(&describe(flow)))
    } else {
        tell(NOT_SERVING)
    }
    Ok(Exit::Done)
}

fn show(trigger: &TriggerPreview) {
    say(&format!("{STRONG}{}{STRONG:#}: {}\n{}\n", trigger.node, harmless(&trigger.summary), trigger.note));
    if let Some(report) = &trigger.report {
        say(&format!("{}\n", plan::describe(report)));
        report.warnings.iter().for_each(|warning| output::warning(&warning.to_string()));
        run::tell_what_next(report);
    }
    // A dry run shows only the writes that this one input leads to.
    let is_shown = |node: &&String| {
        trigger.report.as_ref().is_some_and(|report| report.held.iter().any(|held| held.node == **node))
    };
    let unshown: Vec<&str> = trigger.writers.iter().filter(|node| !is_shown(node)).map(String::as_str).collect();
    if trigger.writers.is_empty() {
        say("No node after it writes.\n");
    } else if !unshown.is_empty() {
        say(&format!("{NOTICE}These nodes write{NOTICE:#}, though no dry run shows what: {}\n", unshown.join(", ")));
    }
}

fn agrees(question: &str) -> bool {
    _ = write!(std::io::stderr(), "{question} [y/N] ");
    std::io::stdin()
        .lines()
        .next()
        .and_then(Result::ok)
        .is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub async fn disable(client: &Client, path: PathBuf) -> Result<Exit, Refusal> {
    ask(client, Command::Disable { path: path.clone() }).await?;
    tell(&format!("{} is disabled. Runs that have begun go on; `tadka cancel` ends one.", path.display()));
    Ok(Exit::Done)
}

pub async fn list(client: &Client, as_json: bool) -> Result<Exit, Refusal> {
    let Event::Flows(overview) = ask(client, Command::Flows).await? else { return Err(Refusal::unexpected()) };
    if as_json {
        output::json(&overview)
    } else {
        overview.flows.iter().for_each(|flow| say(&describe(flow)))
    }
    if overview.flows.is_empty() {
        tell("No flow is enabled; `tadka enable FLOW` enables one.");
    } else if !overview.is_serving {
        tell(NOT_SERVING);
    }
    Ok(Exit::Done)
}

fn describe(flow: &LiveFlow) -> String {
    let mut lines = vec![format!(
        "{STRONG}{}{STRONG:#}  {}",
        harmless(flow.name.as_deref().unwrap_or("(no name)")),
        flow.path.display()
    )];
    lines.extend(flow.problem.iter().map(|why| format!("  {NOTICE}not running{NOTICE:#}: {}", harmless(why))));
    lines
        .extend(flow.differs.then(|| {
            format!("  {NOTICE}the file differs from what is live{NOTICE:#}; enable it again to change that")
        }));
    for trigger in &flow.triggers {
        let next = trigger.next.as_ref().map(|time| format!("; next at {time}")).unwrap_or_default();
        lines.push(format!("  {}: {}{next}", trigger.node, harmless(&trigger.summary)));
        lines.extend(trigger.failing.iter().map(|why| format!("    {NOTICE}failing{NOTICE:#}: {}", harmless(why))));
    }
    lines.extend(flow.last_run.iter().map(|run| format!("  last run: {}, {}, at {}", run.id, run.status, run.started)));
    lines.join("\n")
}

pub async fn next(client: &Client, path: PathBuf, after: Option<String>, count: usize) -> Result<Exit, Refusal> {
    let Event::Times(times) = ask(client, Command::Next { flow: FlowFile { path, text: None }, after, count }).await?
    else {
        return Err(Refusal::unexpected());
    };
    times.iter().for_each(|time| say(time));
    Ok(Exit::Done)
}
