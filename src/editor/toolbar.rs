//! The bar along the top: the file menu, the flow's name, the run buttons and the Enable switch.

use egui::{Align, Frame, Id, Layout, Popup, RichText, TextEdit, ThemePreference, Ui};
use egui_phosphor::regular as icon;

use crate::action::Action;
use crate::draft::Draft;
use crate::live::Live;
use crate::look::widgets::{self, Button};
use crate::look::{Theme, Tone, font};
use crate::runner::Runner;

/// In a narrower window, the flow's name needs the room.
const NARROWEST_WITH_LABELS: f32 = 1120.0;

pub fn show(ui: &mut Ui, draft: &mut Draft, runner: &Runner, live: &Live, actions: &mut Vec<Action>) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        enable_switch(ui, draft, live, actions);
        run_buttons(ui, draft, runner, actions);
        if !live.inbox.is_empty() {
            let (icon, label) = Action::Inbox.icon_and_label();
            let label = format!("{label} · {}", live.inbox.len());
            if ui.add(Button::new(icon, &label).selected(true).hint("Runs that wait for your decision")).clicked() {
                actions.push(Action::Inbox);
            }
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            widgets::tile(ui, icon::COOKING_POT, Theme::of(ui).accent_text);
            file_menu(ui, actions);
            name(ui, draft);
        });
    });
}

fn enable_switch(ui: &mut Ui, draft: &Draft, live: &Live, actions: &mut Vec<Action>) {
    let mut is_on = live.flow().is_some();
    let (label, hint) = match is_on {
        true => ("Enabled", "Switch off to stop its triggers"),
        false => ("Enable", "Review what the flow would send, then let its triggers fire"),
    };
    ui.add_space(4.0);
    ui.add_enabled_ui(is_on || !draft.nodes().is_empty(), |ui| {
        if widgets::switch(ui, &mut is_on, label).on_hover_text(hint).changed() {
            actions.push(if is_on { Action::Review } else { Action::Disable });
        }
    });
    // As wide as the longer word, so that the buttons beside it stay put.
    ui.add_sized([52.0, widgets::CONTROL_HEIGHT], egui::Label::new(label).extend());
    ui.add_space(8.0);
}

fn run_buttons(ui: &mut Ui, draft: &Draft, runner: &Runner, actions: &mut Vec<Action>) {
    let can_run = !runner.is_running() && !draft.nodes().is_empty();
    Button::of(Action::DryRun).primary().enabled(can_run).hint("Read for real, and hold every write").act(ui, actions);
    if runner.is_running() {
        Button::of(Action::Stop).enabled(!runner.is_stopping).act(ui, actions);
    } else {
        Button::of(Action::Run).enabled(can_run).hint("Save, then run and send every write").act(ui, actions);
    }
    ui.add_space(8.0);
    let is_narrow = ui.ctx().content_rect().width() < NARROWEST_WITH_LABELS;
    let minor = |action| if is_narrow { Button::of(action).icon_only() } else { Button::of(action).quiet() };
    minor(Action::Input)
        .selected(runner.input.is_some())
        .hint("Input: the items that a run starts with")
        .act(ui, actions);
    minor(Action::Secrets).act(ui, actions);
}

fn file_menu(ui: &mut Ui, actions: &mut Vec<Action>) {
    Popup::menu(&ui.add(Button::new(icon::LIST, "Menu").quiet())).gap(4.0).show(|ui| {
        ui.set_width(240.0);
        ui.spacing_mut().item_spacing.y = 2.0;
        for action in [Action::New, Action::Open, Action::Reload, Action::Save, Action::SaveAs] {
            Button::of(action).menu_row().act(ui, actions);
        }
        ui.separator();
        for (preference, icon, label) in [
            (ThemePreference::System, icon::MONITOR, "System theme"),
            (ThemePreference::Dark, icon::MOON, "Dark theme"),
            (ThemePreference::Light, icon::SUN, "Light theme"),
        ] {
            let is_chosen = ui.options(|options| options.theme_preference == preference);
            if ui.add(Button::new(icon, label).menu_row().selected(is_chosen)).clicked() {
                ui.ctx().set_theme(preference);
            }
        }
        ui.separator();
        Button::of(Action::Quit).menu_row().act(ui, actions);
    });
}

fn name(ui: &mut Ui, draft: &mut Draft) {
    const HINT: &str = "Name this flow";
    let theme = Theme::of(ui);
    let id = Id::new("flow name");
    let mut name = draft.name().to_owned();
    let shown = if name.is_empty() { HINT } else { &name };
    let text_width = ui.painter().layout_no_wrap(shown.to_owned(), font::strong(14.0), theme.text).size().x;
    let is_active =
        ui.memory(|memory| memory.has_focus(id)) || ui.ctx().read_response(id).is_some_and(|field| field.hovered());
    let frame = Frame::new().inner_margin(egui::Margin::symmetric(8, 6)).corner_radius(6);
    let field = TextEdit::singleline(&mut name)
        .id(id)
        .font(font::strong(14.0))
        .hint_text(RichText::new(HINT).font(font::strong(14.0)))
        .frame(if is_active { frame.fill(theme.hover) } else { frame })
        .desired_width((text_width + 28.0).min(ui.available_width() * 0.55));
    if widgets::labelled(ui.add_enabled(!draft.is_broken(), field), "Flow name").changed() {
        draft.type_in(id, |document| document.set_name(&name));
    }
    if draft.has_unsaved_work() {
        widgets::badge(ui, Tone::Warning, icon::PENCIL_SIMPLE, "Unsaved");
    }
    if let Some(path) = draft.path() {
        let label = egui::Label::new(RichText::new(draft.file_name()).color(theme.text_hint)).truncate();
        ui.add(label).on_hover_text(path.display().to_string());
    }
}
