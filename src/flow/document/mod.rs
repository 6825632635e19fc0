//! A flow file being edited. An edit changes the lines that it must and no others.

mod layout;
mod values;

use serde_json::Value as Json;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::check::check_id;
use crate::{FORMAT_VERSION, expr, graph, template};

const BOM: char = '\u{feff}';

#[derive(Clone, Debug)]
pub struct Document {
    toml: DocumentMut,
    /// The text that was opened, and how `toml` printed it: while the second holds, the first is saved.
    opened: (String, String),
}

/// A node as it is written, whether or not it is valid.
#[derive(Clone, Debug)]
pub struct NodeEntry {
    pub id: String,
    pub type_name: String,
    pub inputs: Vec<Source>,
    /// All but `type` and `input`.
    pub settings: serde_json::Map<String, Json>,
    pub position: Option<[f32; 2]>,
}

/// Where a wire starts. A node with one port needs none named.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub node: String,
    pub port: Option<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct EditError(String);

impl Source {
    pub fn parse(text: &str) -> Self {
        let (node, port) = text.split_once('.').map_or((text, None), |(node, port)| (node, Some(port.to_owned())));
        Self { node: node.to_owned(), port }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.node)?;
        self.port.iter().try_for_each(|port| write!(out, ".{port}"))
    }
}

impl Default for Document {
    fn default() -> Self {
        Self::parse(&format!("version = {FORMAT_VERSION}\n")).expect("one line of TOML")
    }
}

impl Document {
    /// Fails only where the text is not TOML; `check` says where.
    pub fn parse(text: &str) -> Result<Self, EditError> {
        let toml: DocumentMut = text
            .trim_start_matches(BOM)
            .replace("\r\n", "\n")
            .parse()
            .map_err(|error: toml_edit::TomlError| EditError(error.to_string()))?;
        Ok(Self { opened: (text.to_owned(), toml.to_string()), toml })
    }

    /// The file's text, with the byte order mark and line ends that it was opened with.
    pub fn text(&self) -> String {
        let (opened, printed_when_opened) = &self.opened;
        let printed = self.toml.to_string();
        if printed == *printed_when_opened {
            return opened.clone();
        }
        let printed = if opened.contains("\r\n") { printed.replace('\n', "\r\n") } else { printed };
        if opened.starts_with(BOM) { format!("{BOM}{printed}") } else { printed }
    }

    pub fn name(&self) -> Option<&str> {
        self.toml.get("name")?.as_str()
    }

    pub fn set_name(&mut self, name: &str) {
        values::set(self.toml.as_table_mut(), "name", (!name.is_empty()).then(|| name.into()).as_ref());
    }

    pub fn nodes(&self) -> Vec<NodeEntry> {
        let entry = |(id, table): (&str, &dyn TableLike)| NodeEntry {
            id: id.to_owned(),
            type_name: table.get("type").and_then(Item::as_str).unwrap_or_default().to_owned(),
            inputs: inputs_of(table),
            settings: table
                .iter()
                .filter(|(key, _)| !matches!(*key, "type" | "input"))
                .map(|(key, item)| (key.to_owned(), values::to_json(item)))
                .collect(),
            position: self.position(id),
        };
        self.node_tables().map(entry).collect()
    }

    /// Adds a node named after its type, and gives its id.
    pub fn add_node(&mut self, type_name: &str, position: [f32; 2]) -> String {
        let stem = type_name.replace('.', "_");
        let mut ids = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}{number}")));
        let id = ids.find(|id| self.node(id).is_none()).unwrap_or_default();
        let mut table = Table::new();
        table.insert("type", type_name.into());
        let last = self.node_tables().last().map(|(last, _)| last.to_owned());
        if !self.toml.get("nodes").is_some_and(Item::is_table_like) {
            let mut nodes = Table::new();
            nodes.set_implicit(true);
            self.toml.insert("nodes", nodes.into());
        }
        if let Some(nodes) = self.nodes_mut() {
            nodes.insert(&id, table.into());
        }
        self.set_position(&id, position);
        self.place_after(&id, last.as_deref());
        id
    }

    /// Removes the node, its position and the wires that leave it.
    pub fn remove_node(&mut self, id: &str) {
        for section in ["nodes", "layout"] {
            self.toml.get_mut(section).and_then(Item::as_table_like_mut).map(|table| table.remove(id));
        }
        for node in self.nodes() {
            self.set_inputs(&node.id, node.inputs.into_iter().filter(|source| source.node != id).collect());
        }
    }

    /// Also rewrites the wires and expressions that name the node.
    pub fn rename_node(&mut self, old: &str, new: &str) -> Result<(), EditError> {
        check_id(new).map_err(EditError)?;
        if old != new && self.node(new).is_some() {
            return Err(EditError(format!("another node is called `{new}`")));
        }
        for section in ["nodes", "layout"] {
            if let Some(table) = self.toml.get_mut(section).and_then(Item::as_table_like_mut) {
                values::rename_key(table, old, new);
            }
        }
        for node in self.nodes() {
            let renamed =
                |source: Source| if source.node == old { Source { node: new.to_owned(), ..source } } else { source };
            self.set_inputs(&node.id, node.inputs.into_iter().map(renamed).collect());
            for (name, mut setting) in node.settings.into_iter().filter(|(name, _)| name != "note") {
                let rename = if matches!(name.as_str(), "condition" | "code") {
                    expr::rename_node
                } else {
                    template::rename_node
                };
                values::change_texts(&mut setting, &|text| rename(text, old, new));
                self.set_setting(&node.id, &name, Some(&setting));
            }
        }
        Ok(())
    }

    /// `None` removes the setting.
    pub fn set_setting(&mut self, id: &str, name: &str, value: Option<&Json>) {
        if let Some(node) = self.nodes_mut().and_then(|nodes| nodes.get_mut(id)?.as_table_like_mut()) {
            values::set(node, name, value);
        }
    }

    /// Refuses a wire that would make a cycle.
    pub fn wire(&mut self, from: &Source, to: &str) -> Result<(), EditError> {
        let nodes = self.nodes();
        let index_of = |id: &str| nodes.iter().position(|node| node.id == id);
        let (Some(start), Some(end)) = (index_of(&from.node), index_of(to)) else {
            return Err(EditError(format!("there is no node `{}` or `{to}`", from.node)));
        };
        let mut sources: Vec<Vec<usize>> =
            nodes.iter().map(|node| node.inputs.iter().filter_map(|source| index_of(&source.node)).collect()).collect();
        sources[end].push(start);
        if let Some(cycle) = graph::route(&sources, end, end) {
            let ids: Vec<&str> = cycle.iter().map(|&step| nodes[step].id.as_str()).collect();
            return Err(EditError(format!("that wire would make a cycle: {}", ids.join(" → "))));
        }
        let mut inputs = nodes[end].inputs.clone();
        // Beside its source, a new node reads in order and merges with one that another branch adds elsewhere.
        if inputs.is_empty() && end == nodes.len() - 1 {
            self.place_after(to, Some(&from.node));
        }
        if !inputs.contains(from) {
            inputs.push(from.clone());
        }
        self.set_inputs(to, inputs);
        Ok(())
    }

    pub fn unwire(&mut self, from: &Source, to: &str) {
        let inputs = self.node(to).map(inputs_of).unwrap_or_default();
        self.set_inputs(to, inputs.into_iter().filter(|source| source != from).collect());
    }

    fn set_inputs(&mut self, id: &str, inputs: Vec<Source>) {
        let Some(before) = self.node(id).map(inputs_of).filter(|before| *before != inputs) else { return };
        let value = match &inputs[..] {
            [] => None,
            [only] => Some(only.to_string().into()),
            several => Some(several.iter().map(Source::to_string).collect()),
        };
        self.set_setting(id, "input", value.as_ref());
        if before.is_empty()
            && let Some(table) = self.nodes_mut().and_then(|nodes| nodes.get_mut(id)?.as_table_mut())
        {
            let rank = |key: &str| ["type", "input"].iter().position(|first| *first == key).unwrap_or(2);
            table.sort_values_by(|a, _, b, _| rank(a).cmp(&rank(b)));
        }
    }

    fn node_tables(&self) -> impl Iterator<Item = (&str, &dyn TableLike)> {
        let nodes = self.toml.get("nodes").and_then(Item::as_table_like);
        nodes.into_iter().flat_map(TableLike::iter).filter_map(|(id, node)| Some((id, node.as_table_like()?)))
    }

    fn node(&self, id: &str) -> Option<&dyn TableLike> {
        self.toml.get("nodes")?.get(id)?.as_table_like()
    }

    fn nodes_mut(&mut self) -> Option<&mut dyn TableLike> {
        self.toml.get_mut("nodes")?.as_table_like_mut()
    }
}

fn inputs_of(node: &dyn TableLike) -> Vec<Source> {
    match node.get("input") {
        Some(input) if let Some(several) = input.as_array() => {
            several.iter().filter_map(toml_edit::Value::as_str).map(Source::parse).collect()
        }
        input => input.and_then(Item::as_str).map(Source::parse).into_iter().collect(),
    }
}
