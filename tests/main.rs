//! Tadka as its users meet it: through the binary, against loopback servers that the tests start.
#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test, which is what is wanted")]

mod support;

mod check;
mod crashes;
mod documents;
mod dry_runs;
mod enabling;
mod expressions;
mod feeds;
mod files;
mod graph;
mod history;
mod http;
mod manual;
mod only_new;
mod resuming;
mod schedules;
mod secrets;
mod waiting;
mod watching;
mod webhooks;
mod window;
