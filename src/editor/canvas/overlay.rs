//! What floats over the canvas: its tools, and advice while it is empty.

use egui::{Align2, Area, Frame, Id, Rect, RichText, Sense, Ui, Vec2, vec2};
use egui_phosphor::regular as icon;

use crate::action::Action;
use crate::draft::Draft;
use crate::look::widgets::{self, Button};
use crate::look::{Theme, font};

/// Gives the place that the tools take.
pub fn tools(ui: &Ui, canvas: Rect, draft: &Draft, has_selection: bool, actions: &mut Vec<Action>) -> Rect {
    let area = Area::new(Id::new("canvas tools")).fixed_pos(canvas.min + Vec2::splat(12.0));
    let shown = area.show(ui.ctx(), |ui| {
        Frame::popup(ui.style()).inner_margin(3).shadow(egui::Shadow::NONE).show(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            ui.horizontal(|ui| {
                Button::of(Action::AddNode).quiet().enabled(!draft.is_broken()).act(ui, actions);
                for (action, is_enabled) in [
                    (Action::Undo, draft.can_undo()),
                    (Action::Redo, draft.can_redo()),
                    (Action::Fit, !draft.nodes().is_empty()),
                    (Action::Delete, has_selection),
                ] {
                    Button::of(action).icon_only().enabled(is_enabled).act(ui, actions);
                }
            });
        });
    });
    shown.response.rect
}

pub fn first_step(ui: &Ui, canvas: Rect, draft: &Draft, actions: &mut Vec<Action>) {
    let theme = Theme::of(ui);
    let (symbol, colour, title, advice, button, action) = if draft.is_broken() {
        let advice =
            "Its problems are listed below. Mend them in a text editor, then reload. The file is left as it is.";
        (icon::FILE_X, theme.error, "This file is not valid TOML", advice, "Reload the file", Action::Reload)
    } else {
        let advice =
            "Pick what starts the flow, such as a schedule. Add steps after it, then try a dry run: it sends nothing.";
        (icon::LIGHTNING, theme.accent_text, "Start with a trigger", advice, "Add the first node", Action::AddNode)
    };
    Area::new(Id::new(title)).pivot(Align2::CENTER_CENTER).fixed_pos(canvas.center()).show(ui.ctx(), |ui| {
        ui.set_width(340.0);
        ui.vertical_centered(|ui| {
            ui.spacing_mut().item_spacing = vec2(0.0, 12.0);
            let (tile, _) = ui.allocate_exact_size(Vec2::splat(48.0), Sense::hover());
            widgets::paint_tile(ui, tile, symbol, colour);
            ui.label(RichText::new(title).font(font::strong(18.0)));
            ui.label(widgets::prose(ui, advice, 13.0, theme.text_weak));
            if ui.add(Button::new(action.icon_and_label().0, button).primary()).clicked() {
                actions.push(action);
            }
        });
    });
}
