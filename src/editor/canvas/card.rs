//! Draws one node: its card, its sockets, and what the last run and the checks say about it.

use std::collections::HashMap;

use egui::emath::TSTransform;
use egui::{
    Align2, Color32, FontId, Frame, Pos2, Rect, Response, Sense, Shadow, Shape, Stroke, StrokeKind, Ui, Vec2,
    accesskit, vec2,
};
use egui_graph::node::{Node, NodeResponse};
use egui_graph::{NodeInteraction, NodesCtx};
use egui_phosphor::regular as icon;
use tadka_flow::{ERROR_PORT, NodeReport, NodeState, Problem, TriggerState, count};

use super::diagram::{CARD_WIDTH, Card, SOCKET_OFFSET};
use crate::draft::Draft;
use crate::live::Live;
use crate::look::{Theme, Tone, font, icons, time, widgets};
use crate::runner::{Runner, state_name};

const RADIUS: u8 = 10;
/// Below this zoom, text cannot be read and is left out.
const SMALLEST_WITH_TEXT: f32 = 0.3;

/// What is known about each node, by id.
pub struct Marks<'a> {
    reports: HashMap<&'a str, &'a NodeReport>,
    problems: HashMap<&'a str, usize>,
    triggers: &'a [TriggerState],
    is_out_of_date: bool,
    has_run_stopped: bool,
}

impl<'a> Marks<'a> {
    pub fn new(runner: &'a Runner, draft: &Draft, problems: &'a [Problem], live: &'a Live) -> Self {
        let mut counts = HashMap::new();
        problems
            .iter()
            .filter_map(|problem| problem.node.as_deref())
            .for_each(|id| *counts.entry(id).or_default() += 1);
        let reports = runner.nodes().iter().map(|report| (report.id.as_str(), report)).collect();
        Self {
            reports,
            problems: counts,
            triggers: live.served_flow().map_or(&[], |flow| &flow.triggers),
            is_out_of_date: runner.is_out_of_date(draft),
            has_run_stopped: !runner.is_running(),
        }
    }

    pub fn items_given(&self, card: &Card, port: usize) -> Option<usize> {
        let (report, name) = (self.reports.get(card.id.as_str())?, &card.ports.get(port)?.name);
        report.ports.iter().find(|port| port.name == *name).map(|port| port.count)
    }

    fn badge(&self, card: &Card) -> Option<(Tone, &'static str, String)> {
        if let Some(&problems) = self.problems.get(card.id.as_str()) {
            return Some((Tone::Error, Tone::Error.icon(), count(problems, "problem")));
        }
        let trigger = self.triggers.iter().find(|trigger| trigger.node == card.id);
        if trigger.is_some_and(|trigger| trigger.failing.is_some()) {
            return Some((Tone::Warning, Tone::Warning.icon(), "failing · keeps trying".into()));
        }
        let in_words = |report| state_in_words(report, self.has_run_stopped);
        let (state, text) = match self.reports.get(card.id.as_str()) {
            _ if card.is_disabled => (NodeState::Disabled, NodeState::Disabled.to_string()),
            Some(report) if self.is_out_of_date => (report.state, format!("{} · out of date", in_words(report))),
            Some(report) => (report.state, in_words(report)),
            None => {
                let next = trigger?.next.as_ref().map(|next| format!("next: {}", time::moment(next)));
                return Some((Tone::Ok, icon::BROADCAST, next.unwrap_or_else(|| "live".into())));
            }
        };
        let (tone, icon) = icons::of_state(state);
        Some((if self.is_out_of_date { Tone::Info } else { tone }, icon, text))
    }
}

fn state_in_words(report: &NodeReport, has_run_stopped: bool) -> String {
    let items = count(report.given(), "item");
    match report.state {
        NodeState::Running if report.received > 1 => format!("running · {} of {}", report.done, report.received),
        NodeState::Done if report.writes > 0 => format!("{items} · {}", count(report.writes, "write")),
        NodeState::Done => items,
        NodeState::Held => format!("{items} · {} held", report.writes),
        state if report.given() > 0 => format!("{state} · {items}"),
        state => state_name(state, has_run_stopped),
    }
}

pub fn show(ui: &mut Ui, nodes: &mut NodesCtx, card: &Card, marks: &Marks, zoom: f32) -> NodeResponse<Option<()>> {
    let node = Node::from_id(card.key)
        .inputs(card.has_input.into())
        .outputs(card.ports.len())
        .max_width(CARD_WIDTH)
        .socket_radius(7.0)
        .socket_color(Theme::of(ui).family(card.family))
        .animation_time(0.0);
    let response = node.show_or_cull(nodes, ui, |node| {
        let interaction = node.interaction();
        node.framed_with(Frame::NONE, |ui, sockets| {
            let (rect, face) = ui.allocate_exact_size(card.size(), Sense::hover());
            name_in_scene(&face, || format!("Node {}", card.id));
            if card.has_input {
                sockets.input_at(0, rect.top() + SOCKET_OFFSET);
            }
            (0..card.ports.len()).for_each(|port| sockets.output_at(port, rect.top() + card.port_offset(port)));
            paint_frame(ui, rect, interaction, marks.problems.contains_key(card.id.as_str()));
            if zoom < SMALLEST_WITH_TEXT {
                ui.painter().rect_filled(rect, RADIUS, Theme::of(ui).family(card.family).gamma_multiply(0.4));
            } else {
                paint_badge(ui, rect, card, marks);
                ui.multiply_opacity(if card.is_disabled { 0.5 } else { 1.0 });
                paint_face(ui, rect, card, marks, zoom);
            }
        })
    });
    let name = |socket: &Response, label: &dyn Fn() -> String| {
        name_in_scene(socket, label);
        socket.clone().on_hover_cursor(egui::CursorIcon::Crosshair);
    };
    response.sockets().inputs().for_each(|(_, socket)| name(socket, &|| format!("Input of {}", card.id)));
    for ((_, socket), port) in response.sockets().outputs().zip(&card.ports) {
        name(socket, &|| format!("Output {}", port.source));
    }
    response
}

/// Labels a part of the graph. egui would give AccessKit its place in the graph, not on the screen.
pub fn name_in_scene(part: &Response, label: impl FnOnce() -> String) {
    let Rect { min, max } = part.ctx.layer_transform_to_global(part.layer_id).unwrap_or_default() * part.rect;
    part.ctx.accesskit_node_builder(part.id, |node| {
        node.set_role(accesskit::Role::GraphicsObject);
        node.set_label(label());
        node.set_bounds(accesskit::Rect::new(min.x.into(), min.y.into(), max.x.into(), max.y.into()));
    });
}

fn paint_frame(ui: &Ui, rect: Rect, interaction: NodeInteraction, has_problems: bool) {
    let theme = Theme::of(ui);
    let outline = match interaction {
        NodeInteraction { selected: true, .. } | NodeInteraction { in_selection_rect: true, .. } => {
            Stroke::new(2.0, theme.accent)
        }
        _ if has_problems => Stroke::new(1.0, theme.error),
        NodeInteraction { hovered: true, .. } => Stroke::new(1.0, theme.text_hint),
        _ => Stroke::new(1.0, theme.outline),
    };
    ui.painter().add(Shadow { offset: [0, 3], blur: 12, spread: 0, color: theme.shadow }.as_shape(rect, RADIUS));
    ui.painter().rect(rect, RADIUS, theme.card, outline, StrokeKind::Inside);
}

/// Paints one line at the left or the right of `rect`. It is set at its size on the screen, because letters
/// that are scaled down afterwards lose their thin strokes.
fn paint_text(ui: &Ui, zoom: f32, rect: Rect, align: Align2, text: &str, mut face: FontId, colour: Color32) {
    // In steps, so that zooming does not fill the font atlas.
    face.size = (face.size * zoom * 2.0).round() / 2.0;
    let line = widgets::one_line(ui.painter(), text, face, colour, rect.width() * zoom);
    let place = align.align_size_within_rect(line.size() / zoom, rect);
    let mut shape = Shape::galley(Pos2::ZERO, line, colour);
    shape.transform(TSTransform::new(place.min.to_vec2(), 1.0 / zoom));
    ui.painter().add(shape);
}

fn paint_face(ui: &Ui, rect: Rect, card: &Card, marks: &Marks, zoom: f32) {
    let (theme, painter) = (Theme::of(ui), ui.painter());
    let line =
        |left: f32, top: f32| Rect::from_min_size(rect.min + vec2(left, top), vec2(CARD_WIDTH - left - 12.0, 16.0));
    let write = |rect, text: &str, face, colour| paint_text(ui, zoom, rect, Align2::LEFT_CENTER, text, face, colour);
    widgets::paint_tile(
        ui,
        Rect::from_min_size(rect.min + vec2(12.0, 10.0), Vec2::splat(30.0)),
        card.icon,
        theme.family(card.family),
    );
    write(line(51.0, 9.0), &card.id, font::strong(14.0), theme.text);
    write(line(51.0, 25.0), &card.type_name, font::body(12.5), theme.family(card.family));
    write(line(12.0, 48.0), &card.summary, font::body(12.5), theme.text_weak);
    if card.needs_approval {
        widgets::paint_icon(painter, rect.right_top() + vec2(-18.0, 33.0), Tone::Held.icon(), 15.0, theme.write_held);
    }

    let Some(offset) = card.ports_offset() else { return };
    painter.hline(rect.x_range().shrink(2.0), rect.top() + offset, Stroke::new(1.0, theme.outline.gamma_multiply(0.6)));
    for (index, port) in card.ports.iter().enumerate() {
        let row = line(12.0, card.port_offset(index) - 8.0);
        let colour = if port.name == ERROR_PORT { theme.error } else { theme.text };
        paint_text(ui, zoom, row, Align2::RIGHT_CENTER, &port.name, font::code(12.5), colour);
        if let Some(items) = marks.items_given(card, index) {
            write(row, &count(items, "item"), font::body(12.5), theme.text_hint);
        }
    }
}

fn paint_badge(ui: &Ui, card_rect: Rect, card: &Card, marks: &Marks) {
    let Some((tone, icon, text)) = marks.badge(card) else { return };
    let rect = widgets::paint_badge(ui, tone, icon, &text, |size| {
        Rect::from_min_size(card_rect.left_bottom() + vec2(0.0, 7.0), size)
    });
    let badge = ui.interact(rect, egui::Id::new(("badge", card.key)), Sense::hover());
    name_in_scene(&badge, || format!("{}: {text}", card.id));
}
