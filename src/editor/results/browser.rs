//! A long list beside the whole of its chosen entry.

use egui::{Align, Frame, Id, Layout, Rect, ScrollArea, Ui, UiBuilder, Vec2, vec2};
use egui_phosphor::regular as icon;

use super::sheet::Sheet;
use crate::look::Theme;
use crate::look::widgets::{self, Button, CONTROL_HEIGHT};

/// How much of an entry is shown before the user asks for all of it.
const FIRST_BYTES: usize = 1_000_000;

pub trait Entries {
    /// The share of the width that the list takes.
    const LIST_SHARE: f32;
    const ROW_HEIGHT: f32 = 28.0;

    fn count(&self) -> usize;
    fn label(&self, index: usize) -> String;
    /// The entry that the list opens on.
    fn first_chosen(&self) -> usize {
        0
    }
    /// What stays above the rows.
    fn show_heading(&self, _: &mut Ui) {}
    fn paint_row(&self, ui: &Ui, rect: Rect, index: usize);
    fn write(&self, index: usize, sheet: &mut Sheet);
}

#[derive(Default)]
pub struct Browser {
    /// Tells this list from the one before.
    list: Option<Id>,
    chosen: usize,
    sheet: Option<Sheet>,
}

impl Browser {
    /// Gives the entry clicked in this frame.
    pub fn show<E: Entries>(&mut self, ui: &mut Ui, list: Id, entries: &E) -> Option<usize> {
        if self.list != Some(list) || self.chosen >= entries.count() {
            *self = Self { list: Some(list), chosen: entries.first_chosen(), sheet: None };
        }
        let area = ui.available_rect_before_wrap();
        let (left, right) = area.split_left_right_at_x((area.left() + area.width() * E::LIST_SHARE).round());
        let clicked = self.show_list(
            &mut ui.new_child(UiBuilder::new().max_rect(left.with_max_x(left.right() - 8.0))),
            list,
            entries,
        );
        if let Some(index) = clicked {
            (self.chosen, self.sheet) = (index, None);
            ui.ctx().request_repaint();
        }
        if self.chosen < entries.count() {
            self.show_chosen(&mut ui.new_child(UiBuilder::new().max_rect(right)), list, entries);
        }
        clicked
    }

    fn show_list<E: Entries>(&self, ui: &mut Ui, list: Id, entries: &E) -> Option<usize> {
        ui.spacing_mut().item_spacing.y = 0.0;
        entries.show_heading(ui);
        let mut clicked = None;
        let scroll = ScrollArea::vertical().id_salt(list).auto_shrink(false).min_scrolled_height(0.0);
        scroll.show_rows(ui, E::ROW_HEIGHT, entries.count(), |ui, visible| {
            for index in visible {
                let row = widgets::row(ui, E::ROW_HEIGHT, &entries.label(index), index == self.chosen);
                entries.paint_row(ui, row.rect.shrink2(vec2(8.0, 0.0)), index);
                clicked = clicked.or(row.clicked().then_some(index));
            }
        });
        clicked
    }

    fn show_chosen(&mut self, ui: &mut Ui, list: Id, entries: &impl Entries) {
        let theme = Theme::of(ui);
        let chosen = self.chosen;
        let written = |limit| {
            let mut sheet = Sheet::new(limit);
            entries.write(chosen, &mut sheet);
            sheet
        };
        let sheet = self.sheet.get_or_insert_with(|| written(FIRST_BYTES));
        let area = ui.max_rect();
        ui.painter()
            .add(Frame::new().fill(theme.field).stroke((1.0, theme.line)).corner_radius(8).paint(area.shrink(1.0)));
        let mut text_area = area.shrink2(vec2(12.0, 8.0)).with_max_x(area.right() - CONTROL_HEIGHT - 4.0);
        if sheet.is_cut {
            let foot;
            (text_area, foot) = text_area.split_top_bottom_at_y(text_area.bottom() - CONTROL_HEIGHT);
            let mut foot = ui.new_child(UiBuilder::new().max_rect(foot).layout(Layout::left_to_right(Align::Center)));
            if foot.add(Button::new("", "Show all")).clicked() {
                *sheet = written(usize::MAX);
            }
            widgets::help(&mut foot, &format!("This is the first {}.", tadka_flow::size(FIRST_BYTES as u64)));
        }
        sheet.show(&mut ui.new_child(UiBuilder::new().max_rect(text_area)), list.with(chosen));
        let corner =
            Rect::from_min_size(area.right_top() + vec2(-CONTROL_HEIGHT - 4.0, 4.0), Vec2::splat(CONTROL_HEIGHT));
        if ui.place(corner, Button::new(icon::COPY, "Copy").icon_only()).clicked() {
            ui.ctx().copy_text(written(usize::MAX).text().to_owned());
        }
    }
}
