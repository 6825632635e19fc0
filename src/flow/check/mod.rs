//! Reads a flow file against a catalogue, and finds everything wrong with it at once.

mod settings;
mod wires;

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value as Json;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Catalogue, Common, FORMAT_VERSION, Kind, OnError, Problem, Role, Uses, did_you_mean, nearest};

const MAX_BYTES: usize = 16_000_000;
/// More than anyone reads, and finding each one's line takes a pass over the file.
const MAX_PROBLEMS: usize = 200;

type Setting<'a> = Spanned<DeValue<'a>>;

/// A flow as written. It can be run only if `problems` is empty.
#[derive(Debug, Default)]
pub struct Flow {
    pub file: String,
    pub source: String,
    pub name: Option<String>,
    pub id: Option<String>,
    pub nodes: Vec<Node>,
    /// Indexes into `nodes`, each after all that feed it.
    pub order: Vec<usize>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Default)]
pub struct Node {
    pub id: String,
    pub type_name: String,
    /// Its type's own settings; `None` if the type or any of them is wrong.
    pub settings: Option<Json>,
    pub common: Common,
    pub ports: Vec<String>,
    pub wires: Vec<Wire>,
    pub uses: Uses,
    role: Option<Role>,
    header: Range<usize>,
    spans: Vec<(String, Range<usize>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wire {
    pub node: usize,
    pub port: usize,
}

/// `file` only labels the problems.
pub fn check(file: &str, source: &str, catalogue: &Catalogue) -> Flow {
    // Line ends inside a multi-line string must not depend on the system that saved the file.
    let source = &source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut flow = Flow { file: file.to_owned(), source: source.to_owned(), ..Flow::default() };
    if source.len() > MAX_BYTES {
        flow.report(0..0, format!("the flow is larger than the limit of {}", crate::size(MAX_BYTES as u64)));
        return flow;
    }
    let (table, syntax_errors) = DeTable::parse_recoverable(source);
    flow.read(table.get_ref(), catalogue);
    if !syntax_errors.is_empty() {
        // What is missing may only seem so because of the broken syntax. A misspelling is real.
        let mut misspellings = std::mem::take(&mut flow.problems);
        misspellings.retain(|problem| problem.message.contains("did you mean"));
        for error in syntax_errors {
            flow.report(error.span().unwrap_or_default(), format!("this is not valid TOML: {}", error.message()));
        }
        flow.problems.extend(misspellings);
        flow.problems.sort_by_key(|problem| problem.line);
        flow.problems.dedup_by_key(|problem| problem.line);
        flow.nodes.iter_mut().for_each(|node| node.settings = None);
    }
    flow.problems.sort_by_key(|problem| problem.line);
    flow
}

impl Flow {
    /// Adds a problem at one of a node's settings, or at its header if it has no such setting.
    pub fn report_on(&mut self, node: usize, setting: &str, message: impl Into<String>) {
        let Node { header, spans, .. } = &self.nodes[node];
        let span = spans.iter().find(|(name, _)| name == setting).map_or(header, |(_, span)| span).clone();
        self.report_in(node, setting, span, message);
    }

    fn report_in(&mut self, node: usize, setting: &str, span: Range<usize>, message: impl Into<String>) {
        let id = self.nodes[node].id.clone();
        if let Some(problem) = self.report(span, message) {
            problem.node = Some(id);
            problem.setting = (!setting.is_empty()).then(|| setting.to_owned());
        }
    }

    fn report(&mut self, span: Range<usize>, message: impl Into<String>) -> Option<&mut Problem> {
        (self.problems.len() < MAX_PROBLEMS)
            .then(|| self.problems.push_mut(Problem::at(&self.file, &self.source, span, message)))
    }

    fn read(&mut self, table: &DeTable, catalogue: &Catalogue) {
        const KEYS: [&str; 5] = ["version", "name", "id", "nodes", "layout"];
        match table.get("version").map(|version| (settings::to_json(version.get_ref()).as_i64(), version.span())) {
            Some((Some(FORMAT_VERSION), _)) => {}
            Some((Some(version), span)) if version > FORMAT_VERSION => {
                self.report(
                    span,
                    format!(
                        "this flow is version {version}, and this Tadka reads version {FORMAT_VERSION}; upgrade Tadka"
                    ),
                );
                return;
            }
            Some((_, span)) => _ = self.report(span, format!("write `version = {FORMAT_VERSION}`")),
            None => _ = self.report(0..0, format!("a flow starts with the line `version = {FORMAT_VERSION}`")),
        }
        for (key, value) in table {
            match (key.get_ref().as_ref(), value.get_ref()) {
                ("version", _) | ("nodes", DeValue::Table(_)) => {}
                ("name", DeValue::String(name)) => self.name = Some(name.to_string()),
                ("id", DeValue::String(id)) => self.id = Some(id.to_string()),
                ("layout", DeValue::Table(places)) => self.check_layout(places),
                (name @ ("name" | "id"), _) => _ = self.report(value.span(), format!("`{name}` is text in quotes")),
                ("nodes", _) => {
                    _ = self.report(key.span(), "each node is a table with its id in the header, as in `[nodes.start]`")
                }
                ("layout", _) => {
                    _ = self.report(key.span(), "`layout` is a table of positions, as in `start = [0, 0]`")
                }
                (name, _) => {
                    _ = self.report(key.span(), format!("a flow has no key `{name}`; {}", did_you_mean(name, KEYS)))
                }
            }
        }
        let mut inputs = Vec::new();
        for (id, node) in table.get("nodes").and_then(|nodes| nodes.get_ref().as_table()).into_iter().flatten() {
            self.nodes.push(Node { id: id.get_ref().to_string(), header: id.span(), ..Node::default() });
            self.read_node(self.nodes.len() - 1, node, catalogue);
            inputs.push(node.get_ref().get("input"));
        }
        if self.nodes.is_empty() && self.problems.is_empty() {
            self.report(0..0, "the flow has no nodes yet; start with a trigger such as `manual`");
        }
        self.connect(&inputs);
    }

    /// A position with no node is harmless, and merges leave them behind.
    fn check_layout(&mut self, places: &DeTable) {
        for place in places.values() {
            if <[f64; 2]>::deserialize(settings::to_json(place.get_ref())).is_err() {
                self.report(place.span(), "a position is two numbers, as in `[0, 120]`");
            }
        }
    }

    fn read_node(&mut self, index: usize, node: &Setting, catalogue: &Catalogue) {
        let id = self.nodes[index].id.clone();
        if let Err(why) = check_id(&id) {
            self.report_on(index, "", why);
        }
        let Some(table) = node.get_ref().as_table() else {
            return self.report_on(
                index,
                "",
                format!("a node is a table; write `[nodes.{id}]` with its settings below"),
            );
        };
        self.nodes[index].spans = table.iter().map(|(key, value)| (key.get_ref().to_string(), value.span())).collect();
        let type_names = || catalogue.types.iter().map(|node_type| node_type.name.as_str());
        let Some(type_name) = table.get("type").and_then(|name| name.get_ref().as_str()) else {
            return match table.keys().find(|key| nearest(key.get_ref(), ["type"]).is_some() && *key.get_ref() != "type")
            {
                Some(key) => self.report_in(
                    index,
                    "type",
                    key.span(),
                    format!("`{id}` has no setting `{}`; did you mean `type`?", key.get_ref()),
                ),
                None => self.report_on(
                    index,
                    "type",
                    format!("`{id}` needs a `type` in quotes; {}", did_you_mean("", type_names())),
                ),
            };
        };
        self.nodes[index].type_name = type_name.to_owned();
        let Some(node_type) = catalogue.get(type_name) else {
            return self.report_on(
                index,
                "type",
                format!("there is no node type `{type_name}`; {}", did_you_mean(type_name, type_names())),
            );
        };

        let (mut own, mut common) = (serde_json::Map::new(), serde_json::Map::new());
        let mut is_whole = true;
        let mut misspelt = Vec::new();
        let names =
            || node_type.settings.iter().chain(&catalogue.common).map(|setting| setting.name.as_str()).chain(["input"]);
        for (key, value) in table.iter().filter(|(key, _)| !matches!(key.get_ref().as_ref(), "type" | "input")) {
            let name = key.get_ref().as_ref();
            let kind_among = |settings: &'_ [crate::Setting]| -> Option<Kind> {
                Some(settings.iter().find(|setting| setting.name == name)?.kind.clone())
            };
            let (kind, destination) = match (kind_among(&node_type.settings), kind_among(&catalogue.common)) {
                (Some(kind), _) => (kind, &mut own),
                (None, Some(kind)) => (kind, &mut common),
                (None, None) => {
                    misspelt.extend(nearest(name, names()));
                    self.report_in(
                        index,
                        name,
                        key.span(),
                        format!("`{type_name}` has no setting `{name}`; {}", did_you_mean(name, names())),
                    );
                    is_whole = false;
                    continue;
                }
            };
            match self.read_setting(index, name, &kind, value) {
                Some(json) => _ = destination.insert(name.to_owned(), json),
                None => is_whole = false,
            }
        }
        for missing in
            node_type.settings.iter().filter(|setting| setting.required && !table.contains_key(setting.name.as_str()))
        {
            is_whole = false;
            if !misspelt.contains(&missing.name.as_str()) {
                self.report_on(index, &missing.name, format!("`{id}` needs `{}`", missing.name));
            }
        }
        let node = &mut self.nodes[index];
        node.common = Common::deserialize(Json::Object(common)).unwrap_or_default();
        node.ports = node_type.ports_of_node(node.common.on_error == OnError::Route);
        node.settings = is_whole.then_some(Json::Object(own));
        node.role = (!misspelt.contains(&"input")).then_some(node_type.role);
    }
}

pub(crate) fn check_id(id: &str) -> Result<(), String> {
    if !id.is_empty() && id.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-')) {
        return Ok(());
    }
    Err(format!("{id:?} cannot be a node's id; use letters, digits, `_` and `-`"))
}
