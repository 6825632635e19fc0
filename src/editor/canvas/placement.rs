//! Where a card goes when the file does not say.

use egui::{Direction, Pos2, Rect, Vec2, vec2};
use egui_graph::{Layout, LayoutNode, LayoutParams};

use super::diagram::{Diagram, SOCKET_OFFSET};

pub const COLUMN_GAP: f32 = 36.0;
/// Leaves room for the badge under a card.
const ROW_GAP: f32 = 52.0;

/// Every card's position. Those that the file lacks are laid out left to right and kept in `laid_out`,
/// so that they do not jump while the flow is edited.
pub fn positions(diagram: &Diagram, laid_out: &mut Layout) -> Layout {
    let known = diagram.cards.iter().filter_map(|card| {
        Some((card.key, card.position.map(Pos2::from).or_else(|| laid_out.get(&card.key).copied())?))
    });
    let mut positions: Layout = known.collect();
    if positions.len() == diagram.cards.len() {
        return positions;
    }
    let layered = layered(diagram);
    let shift = diagram.cards.iter().find_map(|card| Some(*positions.get(&card.key)? - *layered.get(&card.key)?));
    let mut taken = rects(diagram, &positions);
    for card in &diagram.cards {
        if let (None, Some(&wanted)) = (positions.get(&card.key), layered.get(&card.key)) {
            let position = match shift {
                Some(shift) => first_free(wanted + shift, card.size(), &taken),
                None => wanted,
            }
            .round();
            taken.push(Rect::from_min_size(position, card.size()));
            positions.insert(card.key, position);
            laid_out.insert(card.key, position);
        }
    }
    positions
}

pub fn rects(diagram: &Diagram, positions: &Layout) -> Vec<Rect> {
    diagram.cards.iter().filter_map(|card| Some(Rect::from_min_size(*positions.get(&card.key)?, card.size()))).collect()
}

/// `wanted`, or the first place below it that overlaps nothing.
pub fn first_free(wanted: Pos2, size: Vec2, taken: &[Rect]) -> Pos2 {
    let mut position = wanted;
    // Each step passes one card, so this many are enough.
    for _ in taken {
        let room = Rect::from_min_size(position, size).expand2(vec2(8.0, ROW_GAP / 2.0));
        let Some(obstacle) = taken.iter().find(|rect| rect.intersects(room)) else { break };
        position.y = obstacle.bottom() + ROW_GAP;
    }
    position
}

fn layered(diagram: &Diagram) -> Layout {
    let nodes = diagram.cards.iter().map(|card| {
        let outputs = (0..card.ports.len()).map(|port| card.port_offset(port)).collect();
        (card.key, LayoutNode::new(card.size()).input_offsets(vec![SOCKET_OFFSET]).output_offsets(outputs))
    });
    let params =
        LayoutParams::new(Direction::LeftToRight).layer_gap(COLUMN_GAP).node_gap(ROW_GAP).component_gap(ROW_GAP);
    egui_graph::layout(nodes, diagram.wires.iter().map(|wire| (wire.from, (wire.to, 0))), params.straighten_edges(true))
}
