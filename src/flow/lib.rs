//! The flow document: TOML in and out, items, expressions and graph checks. It does no I/O.

mod catalogue;
mod check;
mod common;
mod document;
mod expr;
mod graph;
mod history;
mod live;
mod problem;
mod report;
mod template;
mod value;
mod words;

pub use catalogue::{Catalogue, Family, Kind, NodeType, OneOrMore, Role, Setting};
pub use check::{Flow, Node, Wire, check};
pub use common::{Common, Duration, OnError, Rate, Size, parse_time};
pub use document::{Document, EditError, NodeEntry, Source};
pub use expr::{Code, Context, EvalError, Expression, Limits, Metered, Scope, SortKeys, Uses};
pub use history::{Change, Difference, Replay, RunInfo, RunQuery};
pub use live::{LiveFlow, Overview, Preview, TriggerPreview, TriggerState};
pub use problem::Problem;
pub use report::*;
pub use template::{
    Escape, Fields, FilePath, FilledPath, FilledUrl, JsonConstant, JsonTemplate, Template, Url, inert_cell,
};
pub use value::{Keys, List, Object, Text, Value};
pub use words::{count, did_you_mean, nearest, shorten, size, with_edits};

/// The version of the flow file format that this build reads and writes.
pub const FORMAT_VERSION: i64 = 1;

/// The port of a node that has only one.
pub const MAIN_PORT: &str = "out";

/// The port that `on_error = "route"` adds.
pub const ERROR_PORT: &str = "error";
