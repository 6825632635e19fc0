//! Every built-in node, in a folder per family. None touches the world but through the gate; `clippy.toml` sees to that.

mod data {
    pub mod aggregate;
    pub mod script;
    pub mod set;
    pub mod sort;
    pub mod split;
}
mod files {
    pub mod bytes;
    mod csv_rows;
    mod format;
    pub mod read_file;
    pub mod write_file;
}
mod logic {
    pub mod branch;
    pub mod filter;
    pub mod sub_flow;
    pub mod wait;
}
mod system {
    pub mod command;
}
mod triggers {
    mod crontab;
    pub mod file_change;
    pub mod manual;
    pub mod on_failure;
    pub mod page_change;
    pub mod schedule;
    pub mod webhook;
}
mod web;

use indexmap::IndexMap;
use tadka_engine::{Context, Registry, Result};
use tadka_flow::Template;

pub fn built_in() -> Registry {
    Registry::default()
        .with::<triggers::manual::Manual>()
        .with::<triggers::schedule::Schedule>()
        .with::<triggers::webhook::Webhook>()
        .with::<triggers::file_change::FileChange>()
        .with::<triggers::page_change::PageChange>()
        .with::<triggers::on_failure::OnFailure>()
        .with::<web::feed::Feed>()
        .with::<web::http::Http>()
        .with::<web::respond::Respond>()
        .with::<logic::branch::If>()
        .with::<logic::filter::Filter>()
        .with::<logic::wait::Wait>()
        .with::<logic::sub_flow::SubFlow>()
        .with::<data::set::Set>()
        .with::<data::split::Split>()
        .with::<data::sort::Sort>()
        .with::<data::aggregate::Aggregate>()
        .with::<data::script::Script>()
        .with::<files::read_file::ReadFile>()
        .with::<files::write_file::WriteFile>()
        .with::<system::command::Command>()
}

/// Names with a text each, such as headers.
type NamedTexts = IndexMap<String, Template>;

fn fill_each(table: &NamedTexts, cx: &Context) -> Result<Vec<(String, String)>> {
    table.iter().map(|(name, value)| Ok((name.clone(), value.text(cx)?))).collect()
}

/// The default of a setting that is on unless it is switched off.
fn on() -> bool {
    true
}
