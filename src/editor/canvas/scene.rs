//! One frame of the graph widget: draws the diagram and turns the pointer's work into edits.

use egui::{Pos2, Rect, Stroke, Ui, Vec2, vec2};
use egui_graph::edge::{Edge, EdgeShape};
use egui_graph::node::EdgeEvent;
use egui_graph::socket::Socket;
use egui_graph::{EdgesCtx, Graph, NodeId, ResizeBehavior, SocketKind};

use super::diagram::{CARD_WIDTH, SOCKET_OFFSET};
use super::{Canvas, Gesture, Marks, Spot, camera, card};
use crate::draft::Draft;
use crate::look::Theme;

const WIRE_SHAPE: EdgeShape = EdgeShape::Flow { curvature: 0.5, min_span: 40.0 };

/// What the cards saw of the pointer.
#[derive(Default)]
struct Touches {
    clicked: Option<NodeId>,
    wire_ended_at: Option<Socket>,
}

impl Canvas {
    pub(super) fn show_scene(
        &mut self,
        ui: &mut Ui,
        draft: &mut Draft,
        marks: &Marks,
        has_pointer: bool,
    ) -> Option<Gesture> {
        self.paint_grid(ui);
        self.view.scene_rect = self.camera.visible();
        let graph = Graph::new("canvas")
            .background(false)
            .dot_grid(false)
            .zoom_range(camera::ZOOM_RANGE)
            .resize_behavior(ResizeBehavior::MaintainView)
            .snap_step(1.0)
            .selected_nodes(self.selected.clone());
        let wire_start = self.wire_start.take();
        let mut touches = Touches::default();
        let mut view = std::mem::take(&mut self.view);
        let shown = graph.show(&mut view, ui, |ui, show| {
            show.nodes(ui, |nodes, ui| {
                for card in &self.diagram.cards {
                    let response = card::show(ui, nodes, card, marks, self.camera.zoom);
                    touches.clicked = touches.clicked.or(response.clicked().then_some(card.key));
                    if let Some(EdgeEvent::Ended { kind, index }) = response.edge_event() {
                        touches.wire_ended_at = Some(Socket { node: card.key, kind, index });
                    }
                }
            })
            .edges(ui, |edges, ui| self.show_wires(ui, edges, marks, has_pointer));
        });
        self.view = view;
        self.camera.follow(self.view.scene_rect);

        let adds_to_selection = ui.input(|input| input.modifiers.ctrl);
        if let Some(selected) = shown.selection_changed {
            self.selected = selected;
            ui.ctx().request_repaint();
        }
        // The graph widget misses a click whose press and release fall in one frame, as a tap's do.
        if !adds_to_selection && (touches.clicked.is_some() || shown.response.clicked() && wire_start.is_none()) {
            self.selected = touches.clicked.into_iter().collect();
            self.selected_wires.clear();
            ui.ctx().request_repaint();
        }
        if shown.nodes_moved {
            draft.edit(|document| self.write_positions(document));
        }

        let pointer = ui.input(|input| input.pointer.interact_pos()).filter(|_| has_pointer);
        let pointer_in_graph = pointer.map(|pointer| self.camera.graph_from_screen() * pointer);
        match (wire_start, pointer_in_graph) {
            (Some(start), Some(end)) if self.wire_start.is_none() => {
                self.drop_wire(draft, start, touches.wire_ended_at, end)
            }
            (_, Some(at))
                if (shown.response.double_clicked() || shown.response.secondary_clicked()) && !draft.is_broken() =>
            {
                Some(Gesture::AskedForNode(Spot { position: at - vec2(CARD_WIDTH / 2.0, SOCKET_OFFSET), after: None }))
            }
            _ => touches.clicked.map(|_| Gesture::ClickedNode),
        }
    }

    fn show_wires(&mut self, ui: &mut Ui, edges: &mut EdgesCtx, marks: &Marks, has_pointer: bool) {
        let theme = Theme::of(ui);
        let cards: std::collections::HashMap<_, _> = self.diagram.cards.iter().map(|card| (card.key, card)).collect();
        for wire in &self.diagram.wires {
            let (Some(from), Some(to)) = (cards.get(&wire.from.0), cards.get(&wire.to)) else { continue };
            let has_carried = marks.items_given(from, wire.from.1).is_some_and(|items| items > 0);
            let mut is_selected = self.selected_wires.contains(wire);
            let mut middle = None;
            let response = Edge::new(wire.from, (wire.to, 0), &mut is_selected)
                .shape(WIRE_SHAPE)
                .stroke(Stroke::new(2.0, if has_carried { theme.wire_active } else { theme.wire }))
                .hovered_stroke(Stroke::new(3.0, theme.wire_active))
                .selected_stroke(Stroke::new(3.0, theme.accent))
                .show_with(edges, ui, |ui, path| {
                    middle = path.points.get(path.points.len() / 2).copied();
                    ui.painter().line(path.points.to_vec(), path.stroke);
                });
            if let Some(middle) = middle {
                let handle = Rect::from_center_size(middle, Vec2::splat(8.0));
                let handle = ui.interact(handle, response.id.with("name"), egui::Sense::hover());
                card::name_in_scene(&handle, || format!("Wire from {} to {}", wire.written, to.id));
            }
            // A press anywhere deselects a wire, and one on the Delete button must not.
            if response.changed() && has_pointer {
                self.selected_wires.remove(wire);
                self.selected_wires.extend(is_selected.then(|| wire.clone()));
                ui.ctx().request_repaint();
            }
            if response.clicked() && !ui.input(|input| input.modifiers.ctrl) {
                self.selected.clear();
            }
        }
        if let Some(dragged) = edges.in_progress(ui) {
            dragged.show_styled(ui, Some(Stroke::new(2.0, theme.accent)), WIRE_SHAPE);
            self.wire_start = Some(dragged.start.socket);
        }
    }

    /// A wire may end on a socket or anywhere on a card. Dropped on nothing, it asks for a node to end at.
    fn drop_wire(&self, draft: &mut Draft, start: Socket, socket: Option<Socket>, at: Pos2) -> Option<Gesture> {
        const NEAR_ITS_START: f32 = 24.0;
        let is_over = |key: NodeId, margin: f32| self.rect_of(key).is_some_and(|rect| rect.expand(margin).contains(at));
        let under_pointer =
            self.diagram.cards.iter().rev().find(|card| is_over(card.key, 0.0)).map(|card| (card.key, 0));
        let end = socket.filter(|end| end.kind != start.kind).map(|end| (end.node, end.index)).or(under_pointer);
        let source = |(key, port): (NodeId, usize)| Some(self.diagram.card(key)?.ports.get(port)?.source.clone());
        let (from, to) = match (start.kind, end) {
            (_, Some((key, _))) if key == start.node => return None,
            (SocketKind::Output, Some((to, _))) => ((start.node, start.index), to),
            (SocketKind::Input, Some(from)) => (from, start.node),
            (SocketKind::Output, None) if !is_over(start.node, NEAR_ITS_START) => {
                let spot = Spot { position: at - vec2(0.0, SOCKET_OFFSET), after: source((start.node, start.index)) };
                return Some(Gesture::AskedForNode(spot));
            }
            (_, None) => return None,
        };
        let (source, target) = (source(from)?, self.diagram.card(to)?);
        if !target.has_input {
            return Some(Gesture::Refused(format!("`{}` starts a run, so it takes no input", target.id)));
        }
        if self.diagram.wires.iter().any(|wire| (wire.from, wire.to) == (from, to)) {
            return None;
        }
        draft.edit(|document| document.wire(&source, &target.id))?.err().map(|why| Gesture::Refused(why.to_string()))
    }

    fn paint_grid(&self, ui: &Ui) {
        let area = ui.max_rect();
        let step =
            std::iter::successors(Some(24.0 * self.camera.zoom), |step| Some(step * 2.0)).find(|step| *step >= 16.0);
        let (step, origin) = (step.unwrap_or(24.0), self.camera.graph_from_screen().inverse() * Pos2::ZERO);
        let along = |start: f32, length: f32, origin: f32| {
            let first = start + (origin - start).rem_euclid(step);
            (0..=(length / step) as usize).map(move |index| (first + index as f32 * step).round())
        };
        let mut dots = egui::Mesh::default();
        for x in along(area.left(), area.width(), origin.x) {
            for y in along(area.top(), area.height(), origin.y) {
                dots.add_colored_rect(Rect::from_min_size(Pos2::new(x, y), Vec2::splat(1.6)), Theme::of(ui).grid);
            }
        }
        ui.painter_at(area).add(dots);
    }
}
