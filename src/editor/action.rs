//! Everything that a button, a menu or a key can ask for.

use egui::{Event, Key, KeyboardShortcut, Modifiers};
use egui_phosphor::regular as icon;

use crate::decision::Decision;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    New,
    Open,
    Reload,
    Save,
    SaveAs,
    Quit,
    Undo,
    Redo,
    AddNode,
    Delete,
    Fit,
    SelectAll,
    SelectNext,
    SelectPrevious,
    EditSettings,
    Secrets,
    Input,
    DryRun,
    Run,
    Stop,
    Decide(Decision),
    ShowSent,
    Review,
    Disable,
    Inbox,
    Replay,
}

const COMMAND: Modifiers = Modifiers::COMMAND;
const COMMAND_SHIFT: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

/// egui ignores an extra Shift, so a shortcut with Shift comes before its twin without.
const ANYWHERE: [(Modifiers, Key, Action); 12] = [
    (COMMAND, Key::N, Action::New),
    (COMMAND, Key::O, Action::Open),
    (COMMAND_SHIFT, Key::S, Action::SaveAs),
    (COMMAND, Key::S, Action::Save),
    (COMMAND, Key::Q, Action::Quit),
    (COMMAND_SHIFT, Key::Z, Action::Redo),
    (COMMAND, Key::Y, Action::Redo),
    (COMMAND, Key::Z, Action::Undo),
    (COMMAND, Key::K, Action::AddNode),
    (COMMAND_SHIFT, Key::Enter, Action::Run),
    (COMMAND, Key::Enter, Action::DryRun),
    (COMMAND, Key::Period, Action::Stop),
];

/// Keys that a field or a focused button needs for itself.
const ON_CANVAS: [(Modifiers, Key, Action); 7] = [
    (Modifiers::NONE, Key::Delete, Action::Delete),
    (Modifiers::NONE, Key::Backspace, Action::Delete),
    (Modifiers::NONE, Key::F, Action::Fit),
    (COMMAND, Key::A, Action::SelectAll),
    (Modifiers::NONE, Key::ArrowRight, Action::SelectNext),
    (Modifiers::NONE, Key::ArrowLeft, Action::SelectPrevious),
    (Modifiers::NONE, Key::Enter, Action::EditSettings),
];

impl Action {
    pub fn icon_and_label(self) -> (&'static str, &'static str) {
        match self {
            Self::New => (icon::FILE_PLUS, "New"),
            Self::Open => (icon::FOLDER_OPEN, "Open…"),
            Self::Reload => (icon::ARROW_CLOCKWISE, "Reload"),
            Self::Save => (icon::FLOPPY_DISK, "Save"),
            Self::SaveAs => (icon::COPY, "Save as…"),
            Self::Quit => (icon::SIGN_OUT, "Quit"),
            Self::Undo => (icon::ARROW_U_UP_LEFT, "Undo"),
            Self::Redo => (icon::ARROW_U_UP_RIGHT, "Redo"),
            Self::AddNode => (icon::PLUS, "Add node"),
            Self::Delete => (icon::TRASH, "Delete"),
            Self::Fit => (icon::CORNERS_OUT, "Fit to view"),
            Self::SelectAll => (icon::SELECTION_ALL, "Select all"),
            Self::SelectNext => (icon::ARROW_RIGHT, "Next node"),
            Self::SelectPrevious => (icon::ARROW_LEFT, "Previous node"),
            Self::EditSettings => (icon::SLIDERS, "Edit settings"),
            Self::Secrets => (icon::KEY, "Secrets"),
            Self::Input => (icon::BRACKETS_CURLY, "Input"),
            Self::DryRun => (icon::FLASK, "Dry run"),
            Self::Run => (icon::PLAY, "Run"),
            Self::Stop => (icon::STOP, "Stop"),
            Self::Decide(decision) => decision.icon_and_label(),
            Self::ShowSent => (icon::PAPER_PLANE_TILT, "Show what was sent"),
            Self::Review => (icon::BROADCAST, "Review and enable"),
            Self::Disable => (icon::POWER, "Disable"),
            Self::Inbox => (icon::BELL_RINGING, "Needs you"),
            Self::Replay => (icon::REWIND, "Replay"),
        }
    }

    /// Its shortcut as this platform writes it, or nothing.
    pub fn keys(self, ctx: &egui::Context) -> String {
        let bound = ANYWHERE.iter().chain(&ON_CANVAS).find(|(.., action)| *action == self);
        bound
            .map(|&(modifiers, key, _)| ctx.format_shortcut(&KeyboardShortcut::new(modifiers, key)))
            .unwrap_or_default()
    }

    /// Takes this frame's shortcuts out of the input, before any widget sees them.
    pub fn pressed(ctx: &egui::Context) -> Vec<Self> {
        let canvas_keys =
            if ctx.egui_wants_keyboard_input() || egui::Popup::is_any_open(ctx) { &[][..] } else { &ON_CANVAS };
        ctx.input_mut(|input| {
            // A Backspace still held from clearing a field must not go on to delete a node.
            let is_held = input.events.iter().any(|event| matches!(event, Event::Key { repeat: true, .. }));
            let bindings = ANYWHERE.iter().chain(canvas_keys);
            let pressed = bindings.filter(|(modifiers, key, _)| input.consume_key(*modifiers, *key));
            pressed.map(|(.., action)| *action).filter(|action| !(is_held && *action == Self::Delete)).collect()
        })
    }
}
