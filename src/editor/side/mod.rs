//! The panel beside the canvas: the selected node's settings, the live triggers, or the history.

mod history;
pub mod run_row;
pub mod triggers;

use egui::{Align, Layout, Sense, Stroke, Ui, UiBuilder, vec2};
use egui_phosphor::regular as icon;
pub use history::{History, Wish};

use crate::look::Theme;
use crate::look::widgets::Button;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Page {
    #[default]
    Settings,
    Triggers,
    History,
}

impl Page {
    /// Shows the tabs, and gives the room under them. Its size is fixed, so that no page can widen the panel.
    pub fn choose(&mut self, ui: &mut Ui) -> Ui {
        let (area, _) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
        let (bar, body) = area.split_top_bottom_at_y(area.top() + 42.0);
        ui.painter().hline(bar.x_range(), bar.bottom(), Stroke::new(1.0, Theme::of(ui).line));
        let row = UiBuilder::new().max_rect(bar.shrink2(vec2(8.0, 0.0))).layout(Layout::left_to_right(Align::Center));
        let mut tabs = ui.new_child(row);
        tabs.spacing_mut().item_spacing.x = 2.0;
        for (page, icon, label) in [
            (Self::Settings, icon::SLIDERS, "Settings"),
            (Self::Triggers, icon::LIGHTNING, "Triggers"),
            (Self::History, icon::CLOCK_COUNTER_CLOCKWISE, "History"),
        ] {
            if tabs.add(Button::new(icon, label).quiet().selected(*self == page)).clicked() {
                *self = page;
                ui.ctx().request_repaint();
            }
        }
        let margin = if *self == Self::Settings { 0.0 } else { 10.0 };
        let page = UiBuilder::new().id_salt(*self as u8);
        ui.new_child(page.max_rect(body.with_min_y(body.top() + 1.0).shrink(margin)))
    }
}
