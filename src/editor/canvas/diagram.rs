//! The draft as cards and wires. It is derived again after each edit, and shows a faulty flow as it is written.

use std::collections::HashMap;

use egui::{Vec2, vec2};
use egui_graph::NodeId;
use serde_json::Value as Json;
use tadka_flow::{Catalogue, ERROR_PORT, Family, Kind, MAIN_PORT, NodeEntry, NodeType, Role, Source};

use crate::draft::Draft;
use crate::look::icons;

pub const CARD_WIDTH: f32 = 184.0;
const BODY_HEIGHT: f32 = 74.0;
const PORT_HEIGHT: f32 = 22.0;
/// How far below a card's top its input is, and its output if it has just one.
pub const SOCKET_OFFSET: f32 = 25.0;

/// A wire is drawn in short steps, so one to a node at a wild position would never end.
const FARTHEST: f32 = 500_000.0;

#[derive(Default)]
pub struct Diagram {
    pub revision: u64,
    pub cards: Vec<Card>,
    pub wires: Vec<Wire>,
}

pub struct Card {
    pub key: NodeId,
    pub id: String,
    pub type_name: String,
    pub family: Option<Family>,
    pub icon: &'static str,
    pub summary: String,
    pub has_input: bool,
    pub is_disabled: bool,
    pub needs_approval: bool,
    pub ports: Vec<Port>,
    pub position: Option<[f32; 2]>,
}

pub struct Port {
    pub name: String,
    /// How a wire from it is written.
    pub source: Source,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wire {
    pub from: (NodeId, usize),
    pub to: NodeId,
    pub written: Source,
}

/// The ports that a node's type and settings give it.
pub fn ports_of(node: &NodeEntry, node_type: Option<&NodeType>) -> Vec<Port> {
    let routes_errors =
        node.settings.get("on_error").and_then(Json::as_str).is_some_and(|choice| choice.eq_ignore_ascii_case("route"));
    let names =
        node_type.map_or_else(|| vec![MAIN_PORT.to_owned()], |node_type| node_type.ports_of_node(routes_errors));
    let has_one = node_type.is_none_or(|node_type| node_type.ports.len() == 1);
    let port = |name: String| {
        let written = (!has_one || name == ERROR_PORT).then(|| name.clone());
        Port { name, source: Source { node: node.id.clone(), port: written } }
    };
    names.into_iter().map(port).collect()
}

pub fn size_with_ports(ports: usize) -> Vec2 {
    vec2(CARD_WIDTH, BODY_HEIGHT + if ports > 1 { ports as f32 * PORT_HEIGHT + 8.0 } else { 0.0 })
}

impl Diagram {
    pub fn of(draft: &Draft, catalogue: &Catalogue) -> Self {
        let nodes = draft.nodes();
        let mut cards: Vec<Card> = nodes.iter().map(|node| Card::of(node, draft, catalogue)).collect();
        let indexes: HashMap<&str, usize> = nodes.iter().map(|node| node.id.as_str()).zip(0..).collect();
        let mut wires = Vec::new();
        for (to, node) in nodes.iter().enumerate() {
            let first_of_node = wires.len();
            for source in &node.inputs {
                let Some(&from) = indexes.get(source.node.as_str()) else { continue };
                let from = (cards[from].key, cards[from].port_for(source));
                if wires[first_of_node..].iter().all(|wire: &Wire| wire.from != from) {
                    wires.push(Wire { from, to: cards[to].key, written: source.clone() });
                }
            }
        }
        Self { revision: draft.revision(), cards, wires }
    }

    pub fn card(&self, key: NodeId) -> Option<&Card> {
        self.cards.iter().find(|card| card.key == key)
    }
}

impl Card {
    fn of(node: &NodeEntry, draft: &Draft, catalogue: &Catalogue) -> Self {
        let node_type = catalogue.get(&node.type_name);
        Self {
            key: draft.key_of(&node.id).unwrap_or_default(),
            id: node.id.clone(),
            type_name: node.type_name.clone(),
            family: node_type.map(|node_type| node_type.family),
            icon: icons::of_type(node_type),
            summary: node_type.map_or("Unknown type".into(), |node_type| summary(node, node_type)),
            has_input: node_type.is_none_or(|node_type| node_type.role != Role::Trigger) || !node.inputs.is_empty(),
            is_disabled: node.settings.get("disabled") == Some(&Json::Bool(true)),
            needs_approval: node.settings.get("approve") == Some(&Json::Bool(true)),
            ports: ports_of(node, node_type),
            position: node.position.map(|position| position.map(|along| along.clamp(-FARTHEST, FARTHEST))),
        }
    }

    /// A wire from a port that the node lacks gets one, so that it can be seen and deleted.
    fn port_for(&mut self, source: &Source) -> usize {
        let known =
            self.ports.iter().position(|port| port.source == *source || source.port.as_ref() == Some(&port.name));
        known.unwrap_or_else(|| {
            self.ports.push(Port {
                name: format!("{}?", source.port.as_deref().unwrap_or_default()),
                source: source.clone(),
            });
            self.ports.len() - 1
        })
    }

    pub fn has_named_ports(&self) -> bool {
        self.ports.len() > 1
    }

    pub fn size(&self) -> Vec2 {
        size_with_ports(self.ports.len())
    }

    /// How far below the card's top the port is.
    pub fn port_offset(&self, port: usize) -> f32 {
        if self.has_named_ports() { BODY_HEIGHT + 4.0 + (port as f32 + 0.5) * PORT_HEIGHT } else { SOCKET_OFFSET }
    }

    pub fn ports_offset(&self) -> Option<f32> {
        self.has_named_ports().then_some(BODY_HEIGHT)
    }
}

/// The first settings that are filled in, in the order that the type declares them.
fn summary(node: &NodeEntry, node_type: &NodeType) -> String {
    let text = |name: &str| node.settings.get(name).and_then(Json::as_str);
    if let ("webhook", Some(path)) = (node_type.name.as_str(), text("path")) {
        return format!("{} /hooks/{}", text("method").unwrap_or("POST"), path.trim_start_matches('/'));
    }
    let filled = node_type.settings.iter().filter_map(|setting| {
        Some(match node.settings.get(&setting.name)? {
            Json::Bool(is_on) => is_on.then(|| setting.name.replace('_', " "))?,
            Json::String(span) if setting.name == "every" => format!("every {span}"),
            value => in_brief(value, &setting.kind),
        })
    });
    let filled: Vec<String> = filled.take(2).collect();
    if filled.is_empty() { node_type.summary().replace('`', "") } else { filled.join(" · ") }
}

fn in_brief(value: &Json, kind: &Kind) -> String {
    match (value, kind) {
        (_, Kind::OneOrMore(inner) | Kind::List(inner)) => in_brief(value, inner),
        (Json::Array(elements), _) => {
            elements.iter().take(8).map(|each| in_brief(each, kind)).collect::<Vec<_>>().join(" ")
        }
        (Json::Object(fields), _) => fields.keys().take(8).cloned().collect::<Vec<_>>().join(", "),
        (Json::String(url), Kind::Url) => url.split_once("://").map_or(url.as_str(), |(_, rest)| rest).to_owned(),
        (Json::String(text), _) => text.trim().lines().next().unwrap_or_default().to_owned(),
        (other, _) => other.to_string(),
    }
}
