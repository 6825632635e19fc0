//! One setting in the form: its name, the control for its kind, its problems and its help.

use egui::{Align, ComboBox, Id, Layout, RichText, Sense, Ui, WidgetInfo, WidgetType, vec2};
use serde_json::Value as Json;
use tadka_flow::{Kind, Setting};

use super::cell::Cell;
use super::rows::Rows;
use crate::look::{Theme, Tone, font, widgets};

pub struct Field {
    pub setting: Setting,
    hint: String,
    control: Control,
}

enum Control {
    Switch(bool),
    Choice { choices: Vec<Json>, chosen: Option<Json> },
    Cell(Cell),
    Rows(Rows),
}

fn plain(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl Field {
    /// `example` is the setting's value in its type's example, if it is there.
    pub fn new(setting: Setting, value: Option<&Json>, example: Option<&Json>) -> Self {
        let choice = |choices| Control::Choice { choices, chosen: value.cloned() };
        let control = match (&setting.kind, value) {
            (Kind::Bool, None | Some(Json::Bool(_))) => {
                match value.or(setting.default.as_ref()).and_then(Json::as_bool) {
                    Some(is_on) if setting.default.is_some() => Control::Switch(is_on),
                    // With no default, being unset is a third state.
                    _ => choice(vec![true.into(), false.into()]),
                }
            }
            (Kind::Choice(choices), _) => choice(choices.iter().map(|choice| choice.as_str().into()).collect()),
            (Kind::List(element) | Kind::OneOrMore(element), None) => Control::Rows(Rows::list(element, &[])),
            (Kind::List(element) | Kind::OneOrMore(element), Some(Json::Array(values))) => {
                Control::Rows(Rows::list(element, values))
            }
            (Kind::OneOrMore(element), Some(one)) => Control::Rows(Rows::list(element, std::slice::from_ref(one))),
            (Kind::Table(element), None | Some(Json::Object(_))) => {
                Control::Rows(Rows::table(element, value.and_then(Json::as_object)))
            }
            (Kind::Json, _) if value.or(example).is_none_or(Json::is_object) => {
                Control::Rows(Rows::table(&Kind::Json, value.and_then(Json::as_object)))
            }
            // Also a value of the wrong shape, which is shown as JSON so that it can be mended.
            (kind, _) => Control::Cell(Cell::new(kind, value)),
        };
        let first = |value: &Json| plain(value.get(0).unwrap_or(value));
        let is_shown = |value: &&Json| !value.is_object() && value.as_array().is_none_or(|list| !list.is_empty());
        let hint = match (setting.default.as_ref().filter(is_shown), example.filter(is_shown), &setting.kind) {
            (Some(default), ..) => first(default),
            (_, Some(example), _) => format!("e.g. {}", first(example).trim().lines().next().unwrap_or_default()),
            (.., Kind::Duration) => "e.g. 30s".into(),
            (.., Kind::Rate) => "e.g. 30/min".into(),
            _ => String::new(),
        };
        Self { setting, hint, control }
    }

    /// `None` where the setting is to be left out of the file.
    pub fn value(&self) -> Option<Json> {
        match &self.control {
            Control::Switch(is_on) => {
                Some(Json::Bool(*is_on)).filter(|value| Some(value) != self.setting.default.as_ref())
            }
            Control::Choice { chosen, .. } => chosen.clone(),
            Control::Cell(cell) => cell.value.clone(),
            Control::Rows(rows) => match (rows.value()?, &self.setting.kind) {
                (Json::Array(mut values), Kind::OneOrMore(_)) if values.len() == 1 => values.pop(),
                (value, _) => Some(value),
            },
        }
    }

    /// Whether the value changed.
    pub fn show<'a>(&mut self, ui: &mut Ui, id: Id, problems: impl Iterator<Item = &'a str>) -> bool {
        let mut is_changed = self.show_heading(ui);
        let Setting { name, kind, help, .. } = &self.setting;
        is_changed |= match &mut self.control {
            Control::Switch(_) => false,
            Control::Choice { choices, chosen } => show_choice(ui, id, &self.setting, choices, chosen),
            Control::Rows(rows) => rows.show(ui, id, name, &self.hint),
            Control::Cell(cell) => {
                let is_changed = cell.show(ui, id, name, kind, &self.hint, ui.available_width());
                cell.error.iter().for_each(|why| widgets::remark(ui, Tone::Error, why));
                is_changed
            }
        };
        problems.for_each(|problem| widgets::remark(ui, Tone::Error, problem));
        widgets::help(ui, help);
        is_changed
    }

    fn show_heading(&mut self, ui: &mut Ui) -> bool {
        let heading = ui.horizontal(|ui| {
            widgets::caption(ui, &self.setting.name);
            if self.setting.required {
                ui.label(RichText::new("required").small().color(Theme::of(ui).accent_text));
            }
            if self.setting.kind == Kind::Json {
                self.show_shapes(ui);
            }
            let Control::Switch(is_on) = &mut self.control else { return false };
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                widgets::switch(ui, is_on, &self.setting.name).changed()
            })
            .inner
        });
        heading.inner
    }

    /// The ways to write a setting that takes any value. One that cannot show the value is not offered,
    /// so switching never changes it.
    fn show_shapes(&mut self, ui: &mut Ui) {
        let value = self.value();
        let current = match &self.control {
            Control::Cell(cell) if cell.is_json => "JSON",
            Control::Cell(_) => "Text",
            _ => "Fields",
        };
        let fits = |test: fn(&Json) -> bool| value.as_ref().is_none_or(test);
        ui.add_space((ui.available_width() - 3.0 * SHAPE_WIDTH).max(0.0));
        ui.spacing_mut().item_spacing.x = 0.0;
        for (shape, is_offered) in [("Fields", fits(Json::is_object)), ("Text", fits(Json::is_string)), ("JSON", true)]
        {
            let label = format!("{} as {shape}", self.setting.name);
            let tab = ui.add_enabled(is_offered, |ui: &mut Ui| shape_tab(ui, shape, &label, shape == current));
            if tab.on_disabled_hover_text("The value has another shape. Empty it first.").clicked() {
                self.control = match shape {
                    "Fields" => Control::Rows(Rows::table(&Kind::Json, value.as_ref().and_then(Json::as_object))),
                    "Text" => Control::Cell(Cell::new(&Kind::Json, value.as_ref())),
                    _ => Control::Cell(Cell::as_json(value.as_ref())),
                };
            }
        }
    }
}

const SHAPE_WIDTH: f32 = 45.0;

fn shape_tab(ui: &mut Ui, text: &str, label: &str, is_current: bool) -> egui::Response {
    let theme = Theme::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(SHAPE_WIDTH, 18.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(WidgetType::RadioButton, ui.is_enabled(), is_current, label));
    if is_current {
        ui.painter().rect_filled(rect, 5, theme.hover);
    }
    let colour = if is_current || response.hovered() { theme.text } else { theme.text_weak };
    ui.painter().text(rect.center(), egui::Align2::CENTER_CENTER, text, font::body(11.0), colour);
    widgets::focus_ring(ui, &response, 5);
    response
}

fn show_choice(ui: &mut Ui, id: Id, setting: &Setting, choices: &[Json], chosen: &mut Option<Json>) -> bool {
    let unset = setting.default.as_ref().map_or("not set".into(), |default| format!("{} (default)", plain(default)));
    let options = std::iter::once((unset.clone(), None)).filter(|_| !setting.required);
    let options = options.chain(choices.iter().map(|choice| (plain(choice), Some(choice.clone()))));
    let shown =
        chosen.as_ref().map_or(RichText::new(unset).color(Theme::of(ui).text_weak), |choice| plain(choice).into());
    dropdown(ui, id, &setting.name, shown, options).map(|choice| *chosen = choice).is_some()
}

/// Gives the option picked in this frame.
pub fn dropdown<T>(
    ui: &mut Ui,
    id: Id,
    label: &str,
    shown: RichText,
    options: impl Iterator<Item = (String, T)>,
) -> Option<T> {
    let caret = |ui: &Ui, rect: egui::Rect, _: &egui::style::WidgetVisuals, _| {
        widgets::paint_icon(
            ui.painter(),
            rect.center(),
            egui_phosphor::regular::CARET_DOWN,
            13.0,
            Theme::of(ui).text_weak,
        );
    };
    let menu =
        ComboBox::from_id_salt(id).selected_text(shown).icon(caret).width(ui.available_width()).truncate().show_ui(
            ui,
            |ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                let mut picked = None;
                for (text, option) in options {
                    if ui.add(widgets::Button::new("", &text).menu_row()).clicked() {
                        picked = Some(option);
                        ui.close();
                    }
                }
                picked
            },
        );
    widgets::labelled(menu.response, label);
    menu.inner.flatten()
}
