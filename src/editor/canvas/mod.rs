//! The node canvas. The draft is its only truth: it keeps a view and a selection, and no graph.

mod camera;
mod card;
mod diagram;
mod overlay;
mod placement;
mod scene;

use std::collections::HashSet;

use camera::Camera;
pub use card::Marks;
pub use diagram::ports_of;
use diagram::{CARD_WIDTH, Diagram, SOCKET_OFFSET, Wire};
use egui::{Pos2, Rect, Ui, vec2};
use egui_graph::socket::Socket;
use egui_graph::{Layout, NodeId, View};
use tadka_flow::{Catalogue, Document, NodeType, Role, Source};

use crate::action::Action;
use crate::draft::Draft;

#[derive(Default)]
pub struct Canvas {
    diagram: Diagram,
    /// Its positions run ahead of the draft's while a card is dragged.
    view: View,
    laid_out: Layout,
    camera: Camera,
    selected: HashSet<NodeId>,
    selected_wires: HashSet<Wire>,
    /// Where the wire being dragged began.
    wire_start: Option<Socket>,
    to_reveal: Option<NodeId>,
}

/// Where a new node goes, and what it is wired from.
pub struct Spot {
    position: Pos2,
    pub after: Option<Source>,
}

/// What the user did on the canvas that concerns the rest of the window.
pub enum Gesture {
    ClickedNode,
    AskedForNode(Spot),
    Refused(String),
}

impl Canvas {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        draft: &mut Draft,
        catalogue: &Catalogue,
        marks: &Marks,
        actions: &mut Vec<Action>,
    ) -> Option<Gesture> {
        if self.diagram.revision != draft.revision() {
            self.diagram = Diagram::of(draft, catalogue);
            self.view.layout = placement::positions(&self.diagram, &mut self.laid_out);
            self.selected.retain(|key| self.view.layout.contains_key(key));
            self.selected_wires.retain(|wire| self.diagram.wires.contains(wire));
        }
        if let Some(rect) = self.to_reveal.take().and_then(|key| self.rect_of(key)) {
            self.camera.reveal(rect);
        }
        let area = ui.available_rect_before_wrap();
        self.camera.aim(area, || {
            placement::rects(&self.diagram, &self.view.layout).into_iter().fold(Rect::NOTHING, Rect::union)
        });

        let has_selection = !self.selected.is_empty() || !self.selected_wires.is_empty();
        let tools = overlay::tools(ui, area, draft, has_selection, actions);
        if self.diagram.cards.is_empty() {
            overlay::first_step(ui, area, draft, actions);
        }
        let is_covered = ui.memory(|memory| memory.top_modal_layer().is_some()) || egui::Popup::is_any_open(ui.ctx());
        let pointer = ui.input(|input| input.pointer.interact_pos());
        let has_pointer =
            !is_covered && pointer.is_some_and(|pointer| area.contains(pointer) && !tools.contains(pointer));
        if has_pointer && ui.input(|input| input.pointer.any_pressed()) {
            // Dragging a card is no click, so egui would leave the keyboard with the last field.
            ui.memory_mut(|memory| memory.stop_text_input());
        }
        self.show_scene(ui, draft, marks, has_pointer)
    }

    /// The selected node, if there is just one.
    pub fn selected_node(&self) -> Option<NodeId> {
        self.selected.iter().next().copied().filter(|_| self.selected.len() == 1)
    }

    /// Selects the node alone, and brings it into view.
    pub fn select(&mut self, key: NodeId) {
        self.selected = HashSet::from([key]);
        self.selected_wires.clear();
        self.reveal(key);
    }

    pub fn reveal(&mut self, key: NodeId) {
        self.to_reveal = Some(key);
    }

    pub fn select_all(&mut self) {
        self.selected = self.diagram.cards.iter().map(|card| card.key).collect();
    }

    /// Moves the selection through the nodes in the order of the file.
    pub fn select_neighbour(&mut self, step: isize) {
        let cards = &self.diagram.cards;
        let current = cards.iter().position(|card| self.selected.contains(&card.key));
        if let Some(card) = cards.get(current.map_or(0, |index| index.saturating_add_signed(step))) {
            self.select(card.key);
        }
    }

    pub fn fit(&mut self) {
        self.camera.fit();
    }

    /// Right of the selected node, from its first port that has no wire; else the middle of the view.
    pub fn spot_after_selection(&self) -> Spot {
        let selected = self.selected_node().and_then(|key| Some((self.diagram.card(key)?, self.rect_of(key)?)));
        let Some((card, rect)) = selected else {
            return Spot {
                position: self.camera.centre_in_graph() - vec2(CARD_WIDTH / 2.0, SOCKET_OFFSET),
                after: None,
            };
        };
        let is_free = |port: &usize| self.diagram.wires.iter().all(|wire| wire.from != (card.key, *port));
        let port = (0..card.ports.len()).find(is_free).unwrap_or(0);
        Spot {
            position: rect.right_top() + vec2(placement::COLUMN_GAP, card.port_offset(port) - SOCKET_OFFSET),
            after: card.ports.get(port).map(|port| port.source.clone()),
        }
    }

    pub fn add(&mut self, draft: &mut Draft, node_type: &NodeType, spot: &Spot) {
        let taken = placement::rects(&self.diagram, &self.view.layout);
        let position = placement::first_free(spot.position, diagram::size_with_ports(node_type.ports.len()), &taken);
        let id = draft.edit(|document| {
            self.write_positions(document);
            let id = document.add_node(&node_type.name, position.into());
            if let Some(source) = spot.after.as_ref().filter(|_| node_type.role != Role::Trigger) {
                // No wire leaves a new node, so this one makes no cycle.
                _ = document.wire(source, &id);
            }
            id
        });
        if let Some(key) = id.and_then(|id| draft.key_of(&id)) {
            self.select(key);
        }
    }

    pub fn delete_selection(&mut self, draft: &mut Draft) {
        draft.edit(|document| {
            for wire in self.selected_wires.drain() {
                self.diagram.card(wire.to).iter().for_each(|to| document.unwire(&wire.written, &to.id));
            }
            self.selected
                .drain()
                .filter_map(|key| self.diagram.card(key))
                .for_each(|card| document.remove_node(&card.id));
        });
    }

    /// Once the user places one card, those that were laid out are pinned too, so the picture reopens the same.
    fn write_positions(&self, document: &mut Document) {
        for card in &self.diagram.cards {
            if let Some(&position) = self.view.layout.get(&card.key)
                && card.position.map(|written| Pos2::from(written).round()) != Some(position.round())
            {
                document.set_position(&card.id, position.into());
            }
        }
    }

    fn rect_of(&self, key: NodeId) -> Option<Rect> {
        Some(Rect::from_min_size(*self.view.layout.get(&key)?, self.diagram.card(key)?.size()))
    }
}
