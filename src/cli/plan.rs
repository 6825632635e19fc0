//! A run in words. A dry run reads like a plan: what was read, what would be sent, what is blocked.

use tadka_flow::{Held, NodeReport, NodeState, Report, Status, Value, count, shorten};

use crate::output::{FAINT, NOTICE, STRONG, harmless};

const READS_SHOWN: usize = 20;
const ITEMS_SHOWN: usize = 10;

/// Shows the items of the last nodes that write nothing.
pub fn describe(report: &Report) -> String {
    describe_with(report, |node| node.is_last && node.writes == 0)
}

pub fn describe_with(report: &Report, shows_items: impl Fn(&NodeReport) -> bool) -> String {
    let width = report.nodes.iter().map(|node| node.id.chars().count()).max().unwrap_or(0);
    let row = |node: &str, text: &str| format!("  {node:width$}  {}", harmless(text));
    let reads = report.reads.iter().take(READS_SHOWN).map(|read| row(&read.node, &read.summary)).chain(more(
        report.reads.len(),
        READS_SHOWN,
        "",
    ));
    let outputs = report.nodes.iter().filter(|node| shows_items(node) && node.given() > 0);
    let held_title = match report.status {
        _ if report.is_dry => "Would send",
        Status::Uncertain => "Uncertain",
        _ => "Waiting for approval",
    };

    let mut sections = vec![
        section("Nodes", report.nodes.iter().map(|node| row(&node.id, &state_of(node)))),
        section("Read", reads),
        section("Sent", report.sent.iter().map(held)),
        section(held_title, report.held.iter().map(held)),
        section("Blocked", report.blocked.iter().map(|blocked| row(&blocked.node, &blocked.message))),
    ];
    sections.extend(outputs.map(|node| section(&format!("Items of {}", node.id), items(node))));
    sections.into_iter().flatten().chain([verdict(report)]).collect::<Vec<_>>().join("\n\n")
}

fn section(title: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let lines: Vec<String> = lines.collect();
    (!lines.is_empty()).then(|| format!("{STRONG}{title}{STRONG:#}\n{}", lines.join("\n")))
}

fn more(all: usize, shown: usize, hint: &str) -> Option<String> {
    (all > shown).then(|| format!("  {FAINT}and {} more{hint}{FAINT:#}", all - shown))
}

fn state_of(node: &NodeReport) -> String {
    let given = match &node.ports[..] {
        [only] => count(only.count, "item"),
        ports => ports.iter().map(|port| format!("{} {}", port.count, port.name)).collect::<Vec<_>>().join(", "),
    };
    match node.state {
        NodeState::Pending => "not reached".into(),
        NodeState::Skipped => "skipped: no items reached it".into(),
        NodeState::Held => format!("{given}, {} held", count(node.writes, "write")),
        NodeState::Done if node.writes == 0 => given,
        NodeState::Done => format!("{given}, {} done", count(node.writes, "write")),
        state if node.writes > 0 => format!("{state} after {}", count(node.writes, "write")),
        state if node.given() > 0 => format!("{state} ({given})"),
        state => state.to_string(),
    }
}

fn held(held: &Held) -> String {
    let through = if held.flows.is_empty() { String::new() } else { format!(" (in {})", held.flows.join(" → ")) };
    let text_of = |key| held.request.get(key).and_then(Value::as_str);
    // The summary may be cut short, and a plan shows everything.
    let headline = text_of("method")
        .zip(text_of("url"))
        .map_or_else(|| held.summary.clone(), |(method, url)| format!("{method} {url}"));
    let mut details = Vec::new();
    details.extend(held.request.get("run").filter(|_| headline.ends_with('…')).map(Value::to_json));
    details.extend(text_of("dir").filter(|dir| *dir != ".").map(|dir| format!("in {dir}")));
    for (key, between) in [("headers", ": "), ("env", "=")] {
        if let Some(Value::Object(pairs)) = held.request.get(key) {
            details.extend(pairs.iter().map(|(name, value)| format!("{name}{between}{value}")));
        }
    }
    details.extend(held.request.get("body").filter(|body| **body != Value::Null).map(Value::to_string));
    let details: String = harmless(&details.join("\n")).lines().map(|line| format!("\n      {line}")).collect();
    format!("  {NOTICE}{}{NOTICE:#}{through}  {}{details}", held.node, harmless(&headline))
}

fn items(node: &NodeReport) -> impl Iterator<Item = String> {
    let all = node.ports.iter().flat_map(|port| port.items.iter());
    all.take(ITEMS_SHOWN).map(|item| format!("  {}", harmless(&shorten(&item.to_json(), 400)))).chain(more(
        node.given(),
        ITEMS_SHOWN,
        "; see them with --json",
    ))
}

fn verdict(report: &Report) -> String {
    let subject = match report.id.as_str() {
        _ if report.is_dry => "Dry run".into(),
        "" => "The run".into(),
        id => format!("Run {id}"),
    };
    let ending = match report.status {
        Status::Ok | Status::Blocked => "finished".into(),
        Status::Failed => "failed".into(),
        status => format!("is {status}"),
    };
    let time = if report.seconds < 1.0 {
        format!("{:.0} ms", report.seconds * 1000.0)
    } else {
        format!("{:.1} s", report.seconds)
    };
    let blocked = if report.blocked.is_empty() {
        String::new()
    } else {
        format!(", {} blocked", count(report.blocked.len(), "node"))
    };
    let promise = if report.is_dry {
        format!(": {} held{blocked}. No write was sent", count(report.held.len(), "write"))
    } else {
        String::new()
    };
    format!("{STRONG}{subject} {ending}{STRONG:#} after {time}{promise}.")
}
