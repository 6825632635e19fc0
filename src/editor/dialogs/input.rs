//! The JSON that a run starts with.

use egui::{ScrollArea, TextEdit};
use tadka_flow::Value;

use super::{Closed, buttons, confirm_or_cancel, focus_by_default, modal};
use crate::look::Tone;
use crate::look::widgets::{self, Button};

pub struct InputDialog {
    text: String,
    parsed: Result<Option<Value>, String>,
}

impl InputDialog {
    pub fn new(input: Option<&Value>) -> Self {
        Self { text: input.map(Value::to_pretty_json).unwrap_or_default(), parsed: Ok(input.cloned()) }
    }

    pub fn show(&mut self, ctx: &egui::Context) -> Closed<Option<Value>> {
        modal(ctx, "Input for runs", 520.0, |ui| {
            widgets::help(ui, "JSON for the trigger to give. A list is several items. Leave it empty for no input.");
            let field = TextEdit::multiline(&mut self.text)
                .font(egui::TextStyle::Monospace)
                .hint_text(egui::RichText::new(r#"[{ "name": "Asha" }, { "name": "Ben" }]"#).monospace())
                .margin(widgets::FIELD_MARGIN)
                .desired_rows(9)
                .desired_width(f32::INFINITY);
            let field = ScrollArea::vertical().max_height(260.0).show(ui, |ui| ui.add(field)).inner;
            focus_by_default(&field);
            if widgets::labelled(field, "Input as JSON").changed() {
                let parsed = (!self.text.trim().is_empty()).then(|| Value::from_json(&self.text));
                self.parsed = parsed.transpose().map_err(|error| format!("This is not JSON: {error}"));
            }
            if let Err(why) = &self.parsed {
                widgets::remark(ui, Tone::Error, why);
            }
            let confirm = Button::new("", "Use this input").enabled(self.parsed.is_ok());
            let closed = buttons(ui, |ui| confirm_or_cancel(ui, confirm))?;
            Some(closed.and_then(|()| self.parsed.clone().ok()))
        })
    }
}
