//! Which icon stands for a node type or a state.

use egui_phosphor::regular as icon;
use tadka_flow::{Family, NodeState, NodeType, Status};

use super::Tone;

/// A type that is not named here gets its family's icon.
pub fn of_type(node_type: Option<&NodeType>) -> &'static str {
    let Some(node_type) = node_type else { return icon::QUESTION };
    match (node_type.name.as_str(), node_type.family) {
        ("manual", _) => icon::CURSOR_CLICK,
        ("schedule", _) => icon::CLOCK,
        ("feed", _) => icon::RSS,
        ("webhook", _) => icon::WEBHOOKS_LOGO,
        ("respond", _) => icon::ARROW_BEND_UP_LEFT,
        ("file_change", _) => icon::FOLDER_SIMPLE_PLUS,
        ("page_change", _) => icon::BINOCULARS,
        ("on_failure", _) => icon::SIREN,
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
        NodeState::Waiting => (Tone::Held, icon::HOURGLASS_MEDIUM),
        NodeState::Skipped => (Tone::Info, icon::SKIP_FORWARD),
        NodeState::Disabled => (Tone::Info, icon::POWER),
        NodeState::Failed => (Tone::Error, icon::X_CIRCLE),
        NodeState::Stopped => (Tone::Warning, icon::STOP_CIRCLE),
    }
}

pub fn of_status(status: Status) -> (Tone, &'static str) {
    match status {
        Status::Queued => of_state(NodeState::Pending),
        Status::Running => of_state(NodeState::Running),
        Status::Ok => of_state(NodeState::Done),
        Status::Failed => of_state(NodeState::Failed),
        Status::Waiting => of_state(NodeState::Waiting),
        Status::Interrupted => of_state(NodeState::Stopped),
        Status::Blocked => of_state(NodeState::Blocked),
        Status::Uncertain => (Tone::Warning, icon::QUESTION),
        Status::Cancelled => (Tone::Info, icon::PROHIBIT),
    }
}
