//! Which icon stands for a node type or a state.

use egui_phosphor::regular as icon;
use tadka_flow::{Family, NodeState, NodeType};

use super::Tone;

/// A type that is not named here gets its family's icon.
pub fn of_type(node_type: Option<&NodeType>) -> &'static str {
    let Some(node_type) = node_type else { return icon::QUESTION };
    match (node_type.name.as_str(), node_type.family) {
        ("manual", _) => icon::CURSOR_CLICK,
        ("schedule", _) => icon::CLOCK,
        ("feed", _) => icon::RSS,
        ("filter", _) => icon::FUNNEL,
        ("wait", _) => icon::HOURGLASS_MEDIUM,
        ("flow", _) => icon::TREE_STRUCTURE,
        ("set", _) => icon::PENCIL_SIMPLE_LINE,
        ("split", _) => icon::ARROWS_SPLIT,
        ("sort", _) => icon::SORT_ASCENDING,
        ("aggregate", _) => icon::SIGMA,
        ("script", _) => icon::CODE,
        ("write_file", _) => icon::FLOPPY_DISK,
        (_, Family::Triggers) => icon::LIGHTNING,
        (_, Family::Web) => icon::GLOBE_SIMPLE,
        (_, Family::Logic) => icon::SIGNPOST,
        (_, Family::Data) => icon::TABLE,
        (_, Family::Files) => icon::FILE_TEXT,
        (_, Family::System) => icon::TERMINAL_WINDOW,
    }
}

pub fn of_state(state: NodeState) -> (Tone, &'static str) {
    let plain = |tone: Tone| (tone, tone.icon());
    match state {
        NodeState::Pending => (Tone::Info, icon::CIRCLE_DASHED),
        NodeState::Running => plain(Tone::Running),
        NodeState::Done => plain(Tone::Ok),
        NodeState::Held => plain(Tone::Held),
        NodeState::Blocked => (Tone::Warning, icon::PROHIBIT),
        NodeState::Skipped => (Tone::Info, icon::SKIP_FORWARD),
        NodeState::Disabled => (Tone::Info, icon::POWER),
        NodeState::Failed => (Tone::Error, icon::X_CIRCLE),
        NodeState::Stopped => (Tone::Warning, icon::STOP_CIRCLE),
    }
}
