//! A list or a table as rows, with a blank one at the end to type the next into.

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use serde_json::Value as Json;
use tadka_flow::Kind;

use super::cell::Cell;
use crate::look::Tone;
use crate::look::widgets::{self, Button, CONTROL_HEIGHT};

const GAP: f32 = 4.0;

pub struct Rows {
    has_names: bool,
    element: Kind,
    rows: Vec<Row>,
}

struct Row {
    name: Cell,
    value: Cell,
}

impl Row {
    fn new(name: Option<&str>, element: &Kind, value: Option<&Json>) -> Self {
        Self { name: Cell::new(&Kind::Text, name.map(Json::from).as_ref()), value: Cell::new(element, value) }
    }

    fn name(&self) -> Option<&str> {
        self.name.value.as_ref()?.as_str()
    }

    fn is_blank(&self) -> bool {
        self.name.is_empty() && self.value.is_empty()
    }
}

impl Rows {
    pub fn list(element: &Kind, values: &[Json]) -> Self {
        let rows = values.iter().map(|value| Row::new(None, element, Some(value))).collect();
        Self { has_names: false, element: element.clone(), rows }
    }

    pub fn table(element: &Kind, fields: Option<&serde_json::Map<String, Json>>) -> Self {
        let rows =
            fields.into_iter().flatten().map(|(name, value)| Row::new(Some(name), element, Some(value))).collect();
        Self { has_names: true, element: element.clone(), rows }
    }

    /// `None` where no row is filled in.
    pub fn value(&self) -> Option<Json> {
        if self.has_names {
            let field = |row: &Row| Some((row.name()?.to_owned(), row.value.value.clone().unwrap_or("".into())));
            let fields: serde_json::Map<_, _> = self.rows.iter().filter_map(field).collect();
            return (!fields.is_empty()).then(|| fields.into());
        }
        let values: Vec<Json> = self.rows.iter().filter_map(|row| row.value.value.clone()).collect();
        (!values.is_empty()).then(|| values.into())
    }

    /// Whether the value changed. `example` is the hint for a list's first row.
    pub fn show(&mut self, ui: &mut Ui, id: Id, label: &str, example: &str) -> bool {
        if !self.rows.last().is_some_and(Row::is_blank) {
            self.rows.push(Row::new(None, &self.element, None));
        }
        let mut is_changed = false;
        let mut removed = None;
        for index in 0..self.rows.len() {
            let hint = match (self.has_names, index) {
                (true, _) => "value",
                (false, 0) => example,
                (false, _) => "add another",
            };
            ui.horizontal_top(|ui| {
                ui.spacing_mut().item_spacing.x = GAP;
                // As it was before this frame's typing, which the widths were chosen for.
                let has_buttons = !self.rows[index].is_blank();
                is_changed |= self.show_cells(ui, id.with(index), label, index, hint, has_buttons);
                let label = format!("Remove {label} {}", index + 1);
                if has_buttons && ui.add(Button::new(icon::X, &label).icon_only().hint("Remove")).clicked() {
                    removed = Some(index);
                }
            });
            if let Some(why) = self.fault_in(index) {
                widgets::remark(ui, Tone::Error, why);
            }
        }
        removed.map(|index| self.rows.remove(index)).is_some() || is_changed
    }

    fn show_cells(&mut self, ui: &mut Ui, id: Id, label: &str, index: usize, hint: &str, has_buttons: bool) -> bool {
        let row = &mut self.rows[index];
        let number = index + 1;
        let mut is_changed = false;
        if self.has_names {
            let width = (ui.available_width() * 0.36).round();
            is_changed |=
                row.name.show(ui, id.with("name"), &format!("{label} name {number}"), &Kind::Text, "name", width);
        }
        let can_be_json = self.element == Kind::Json;
        let buttons = if has_buttons { 1.0 + f32::from(can_be_json) } else { 0.0 };
        let width = ui.available_width() - buttons * CONTROL_HEIGHT - f32::from(has_buttons) * GAP;
        let value_label = format!("{label} value {number}");
        is_changed |= row.value.show(ui, id.with("value"), &value_label, &self.element, hint, width);
        if can_be_json && has_buttons {
            ui.spacing_mut().item_spacing.x = 0.0;
            let label = format!("{value_label} is JSON");
            let button = Button::new(icon::BRACKETS_CURLY, &label).icon_only().selected(row.value.is_json);
            if ui
                .add(button.hint("Read this value as JSON: a number, true or false, a list or nested fields"))
                .clicked()
            {
                row.value.switch_reading();
                is_changed = true;
            }
        }
        is_changed
    }

    fn fault_in(&self, index: usize) -> Option<&str> {
        let row = &self.rows[index];
        match row.name() {
            None if self.has_names && !row.is_blank() => Some("This row is left out until it has a name"),
            Some(name) if self.rows[..index].iter().any(|earlier| earlier.name() == Some(name)) => {
                Some("An earlier row has this name, and is left out")
            }
            _ => row.value.error.as_deref(),
        }
    }
}
