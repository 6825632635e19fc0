//! One value as text in a field.

use egui::text::LayoutJob;
use egui::{Id, Key, KeyboardShortcut, Modifiers, RichText, TextBuffer, TextEdit, TextFormat, Ui};
use serde_json::Value as Json;
use tadka_flow::Kind;

use crate::look::{Theme, font, widgets};

#[derive(Default)]
pub struct Cell {
    text: String,
    /// The text is the value written as JSON, and not the value itself.
    pub is_json: bool,
    /// What the file had until the text is edited, and after that the last text that made sense.
    pub value: Option<Json>,
    pub error: Option<String>,
}

impl Cell {
    pub fn new(kind: &Kind, value: Option<&Json>) -> Self {
        let text = match (kind, value) {
            (Kind::List(_) | Kind::OneOrMore(_) | Kind::Table(_) | Kind::Bool, _) => return Self::as_json(value),
            (_, None) => String::new(),
            (_, Some(Json::String(text))) => text.clone(),
            (Kind::Json, _) | (_, Some(Json::Array(_) | Json::Object(_))) => return Self::as_json(value),
            (_, Some(scalar)) => scalar.to_string(),
        };
        Self { text, is_json: false, value: value.cloned(), error: None }
    }

    pub fn as_json(value: Option<&Json>) -> Self {
        let text =
            value.map(|value| if value.to_string().len() > 24 { format!("{value:#}") } else { value.to_string() });
        Self { text: text.unwrap_or_default(), is_json: true, value: value.cloned(), error: None }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.value.is_none()
    }

    /// Reads the same text the other way, so that `5` turns from a text into a number and back.
    pub fn switch_reading(&mut self) {
        *self = match (self.is_json, &self.value) {
            (true, Some(Json::String(_)) | None) => Self::new(&Kind::Json, self.value.as_ref()),
            (true, Some(other)) => Self::new(&Kind::Json, Some(&other.to_string().into())),
            (false, value) => Self::as_json(serde_json::from_str(&self.text).ok().as_ref().or(value.as_ref())),
        };
    }

    /// Whether `value` changed.
    pub fn show(&mut self, ui: &mut Ui, id: Id, label: &str, kind: &Kind, hint: &str, width: f32) -> bool {
        let theme = Theme::of(ui);
        let has_holes = matches!(kind, Kind::Template | Kind::Url | Kind::Path | Kind::Json);
        let mut layouter = |ui: &Ui, text: &dyn TextBuffer, width: f32| {
            let mut job = highlight(text.as_str(), has_holes, theme);
            job.wrap.max_width = width;
            job.keep_trailing_whitespace = true;
            ui.painter().layout_job(job)
        };
        let is_block = *kind == Kind::Code || self.is_json;
        let new_line = KeyboardShortcut::new(if is_block { Modifiers::NONE } else { Modifiers::SHIFT }, Key::Enter);
        // Every field wraps, so that a long value is seen whole.
        let field = TextEdit::multiline(&mut self.text)
            .id(id)
            .font(egui::TextStyle::Monospace)
            .layouter(&mut layouter)
            .hint_text(RichText::new(hint).monospace())
            .return_key(new_line)
            .margin(widgets::FIELD_MARGIN)
            .desired_rows(if *kind == Kind::Code { 8 } else { 1 })
            .desired_width(width);
        let response = widgets::labelled(ui.add(field), label);
        if response.gained_focus() {
            response.scroll_to_me(None);
        }
        response.changed() && self.read(kind)
    }

    fn read(&mut self, kind: &Kind) -> bool {
        let read = match self.text.as_str() {
            "" => Ok(None),
            text if self.is_json => serde_json::from_str(text).map(Some),
            // What is not a number goes in as text, for the checks to say what is wrong with it.
            text if matches!(kind, Kind::Integer { .. }) => {
                Ok(Some(text.trim().parse::<i64>().map_or(text.into(), Json::from)))
            }
            text => Ok(Some(text.into())),
        };
        self.error = read.as_ref().err().map(|error| format!("Not applied, as it is not JSON yet: {error}"));
        read.map(|value| self.value = value).is_ok()
    }
}

/// Colours each `{{ }}`.
fn highlight(text: &str, has_holes: bool, theme: &Theme) -> LayoutJob {
    let mut job = LayoutJob::default();
    widgets::split_marked(text, "{{", "}}", |part, is_hole| {
        let colour = if is_hole && has_holes { theme.code_hole } else { theme.text };
        job.append(part, 0.0, TextFormat::simple(font::code(12.0), colour));
    });
    job
}
