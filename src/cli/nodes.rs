//! `tadka nodes`: the catalogue for a terminal, a program or the manual.

use tadka_api::{Client, Command, Event};
use tadka_flow::{Catalogue, NodeType, Role, Setting, did_you_mean};

use crate::ask;
use crate::output::{self, Exit, FAINT, Refusal, STRONG, say};

pub async fn show(client: &Client, name: Option<&str>, as_json: bool, as_markdown: bool) -> Result<Exit, Refusal> {
    let Event::Catalogue(catalogue) = ask(client, Command::Catalogue).await? else { return Err(Refusal::unexpected()) };
    let unknown = |name| {
        Refusal::Other(format!(
            "there is no node type `{name}`; {}",
            did_you_mean(name, catalogue.types.iter().map(|each| each.name.as_str()))
        ))
    };
    match name.map(|name| catalogue.get(name).ok_or_else(|| unknown(name))).transpose()? {
        Some(node_type) if as_json => output::json(node_type),
        Some(node_type) => say(&explanation(node_type, &catalogue.common)),
        None if as_json => output::json(&catalogue.types),
        None if as_markdown => say(&reference_page(&catalogue)),
        None => say(&list(&catalogue)),
    }
    Ok(Exit::Done)
}

fn list(catalogue: &Catalogue) -> String {
    let width = catalogue.types.iter().map(|each| each.name.len()).max().unwrap_or(0);
    let family = |types: &[NodeType]| {
        let lines: String = types.iter().map(|each| format!("  {:width$}  {}\n", each.name, each.summary())).collect();
        format!("{STRONG}{:?}{STRONG:#}\n{lines}\n", types[0].family)
    };
    catalogue.types.chunk_by(|a, b| a.family == b.family).map(family).collect::<String>()
        + "`tadka nodes TYPE` explains one."
}

fn explanation(node_type: &NodeType, common: &[Setting]) -> String {
    let entry = |setting: &Setting| {
        format!("  {STRONG}{}{STRONG:#}  {FAINT}{}{FAINT:#}\n      {}\n", setting.name, takes(setting), setting.help)
    };
    let own: String = node_type.settings.iter().map(entry).collect();
    let common: Vec<&str> = common.iter().map(|setting| setting.name.as_str()).collect();
    let NodeType { name, help, ports, .. } = node_type;
    format!(
        "{STRONG}{name}{STRONG:#}: {help}\n\n{own}\nPorts: {}\nEvery node also takes: {}\n\n{}",
        ports.join(", "),
        common.join(", "),
        example(node_type)
    )
}

fn reference_page(catalogue: &Catalogue) -> String {
    let table = |settings: &[Setting]| {
        let row = |setting: &Setting| {
            format!(
                "| `{}` | {} | {} |\n",
                setting.name,
                takes(setting).replace("{{ }}", "`{{ }}`"),
                setting.help.replace('|', "\\|")
            )
        };
        if settings.is_empty() {
            String::new()
        } else {
            format!("| setting | takes | meaning |\n|---|---|---|\n{}\n", settings.iter().map(row).collect::<String>())
        }
    };
    let node = |each: &NodeType| {
        format!("\n## `{}`\n\n{}\n\n{}```toml\n{}\n```\n", each.name, each.help, table(&each.settings), example(each))
    };
    let nodes: String = catalogue.types.iter().map(node).collect();
    format!(
        "# Nodes\n\n`tadka nodes --markdown` makes this page from the nodes' own declarations.\n\n## Every node\n\n{}{}",
        table(&catalogue.common).trim_end(),
        format_args!("\n{}", nodes.trim_end())
    )
}

fn takes(setting: &Setting) -> String {
    match &setting.default {
        _ if setting.required => format!("{}; required", setting.kind),
        Some(default) => format!("{}; default {default}", setting.kind),
        None => setting.kind.to_string(),
    }
}

fn example(node_type: &NodeType) -> String {
    let input = if node_type.role == Role::Trigger { "" } else { "input = \"earlier\"\n" };
    format!("[nodes.{0}]\ntype = \"{0}\"\n{input}{1}", node_type.name, node_type.example).trim_end().to_owned()
}
