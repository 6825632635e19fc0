//! A node's inputs as a list: wiring by keyboard, and the way to remove a wire from a node that is gone.

use egui::{Id, RichText, Ui};
use tadka_flow::{Catalogue, NodeEntry, Role};

use super::BETWEEN_FIELDS;
use super::field::dropdown;
use crate::canvas::ports_of;
use crate::draft::Draft;
use crate::look::widgets;
use crate::look::{Theme, Tone};

pub fn show(
    ui: &mut Ui,
    id: Id,
    draft: &mut Draft,
    catalogue: &Catalogue,
    node: &NodeEntry,
    problems: &[&str],
    refusal: &mut Option<String>,
) {
    let is_trigger = catalogue.get(&node.type_name).is_some_and(|node_type| node_type.role == Role::Trigger);
    if is_trigger && node.inputs.is_empty() && problems.is_empty() {
        return;
    }
    widgets::caption(ui, "input");
    let nodes = draft.nodes();
    let others = nodes.iter().filter(|other| other.id != node.id && !is_trigger);
    let sources = others.flat_map(|other| ports_of(other, catalogue.get(&other.type_name))).map(|port| port.source);
    let to_add = sources
        .filter(|source| !node.inputs.contains(source))
        .map(|source| (format!("Wire from {source}"), (source, true)));
    let to_remove = node.inputs.iter().map(|source| (format!("Unwire {source}"), (source.clone(), false)));
    let shown = match node.inputs.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => RichText::new("not wired").color(Theme::of(ui).text_weak),
        sources => RichText::new(sources),
    };
    match dropdown(ui, id, "input", shown, to_remove.chain(to_add)) {
        Some((source, true)) => {
            *refusal = draft
                .edit(|document| document.wire(&source, &node.id))
                .and_then(Result::err)
                .map(|why| why.to_string());
        }
        Some((source, false)) => _ = draft.edit(|document| document.unwire(&source, &node.id)),
        None => {}
    }
    refusal.as_deref().iter().chain(problems).for_each(|why| widgets::remark(ui, Tone::Error, why));
    ui.add_space(BETWEEN_FIELDS);
}
