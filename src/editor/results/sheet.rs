//! Read-only text of any length. It is wrapped once, and only the rows in view are laid out.

use std::io::Write;
use std::ops::Range;

use egui::text::LayoutJob;
use egui::{Label, ScrollArea, TextFormat, Ui};
use tadka_flow::Value;

use crate::look::{Theme, font};

const ROW_HEIGHT: f32 = 18.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    Title,
    Heading,
    /// Lines of `name: value`.
    Fields,
    Plain,
    /// A value as it was, after a word that says so.
    Before,
    After,
}

pub struct Sheet {
    text: String,
    parts: Vec<(Range<usize>, Ink)>,
    /// The most bytes that it takes.
    limit: usize,
    pub is_cut: bool,
    rows: Vec<Row>,
    columns: usize,
}

struct Row {
    bytes: Range<usize>,
    ink: Ink,
    /// The rest of a wrapped field hangs under its start.
    indent: u8,
}

/// Fails once it is full, which stops the serialiser from walking the rest of a vast value.
struct Limited(Vec<u8>, usize);

impl Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let taken = bytes.len().min(self.1 - self.0.len());
        self.0.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The start of a value on one line, at a cost that does not grow with the value.
pub fn preview(value: &Value) -> String {
    const MOST_BYTES: usize = 240;
    fn write(out: &mut String, value: &Value) {
        let mut sequence = |open, close, parts: &mut dyn Iterator<Item = (Option<&str>, &Value)>| {
            out.push(open);
            for (index, (name, value)) in parts.enumerate() {
                if out.len() >= MOST_BYTES {
                    break;
                }
                out.push_str(if index > 0 { ", " } else { "" });
                out.extend(name.map(|name| tadka_flow::shorten(name, MOST_BYTES) + ": "));
                write(out, value);
            }
            out.push(close);
        };
        match value {
            Value::List(list) => sequence('[', ']', &mut list.iter().map(|value| (None, value))),
            Value::Object(object) => {
                sequence('{', '}', &mut object.iter().map(|(name, value)| (Some(name.as_str()), value)))
            }
            Value::Text(text) => out.push_str(&tadka_flow::shorten(text, MOST_BYTES)),
            scalar => out.push_str(&scalar.to_string()),
        }
    }
    let mut out = String::new();
    write(&mut out, value);
    out
}

impl Sheet {
    pub fn new(limit: usize) -> Self {
        Self { text: String::new(), parts: Vec::new(), limit, is_cut: false, rows: Vec::new(), columns: 0 }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds one or more whole lines.
    pub fn add(&mut self, ink: Ink, text: &str) {
        let start = self.text.len();
        let taken = text.floor_char_boundary(self.limit.saturating_sub(start));
        self.is_cut |= taken < text.len();
        self.text.push_str(&text[..taken]);
        self.parts.push((start..self.text.len(), ink));
        self.text.push('\n');
    }

    /// With a blank line above it.
    pub fn add_heading(&mut self, text: &str) {
        self.add(Ink::Plain, "");
        self.add(Ink::Heading, text);
    }

    /// A text as it is, anything else as JSON.
    pub fn add_value(&mut self, value: &Value) {
        if let Some(text) = value.as_str() {
            return self.add(Ink::Plain, text);
        }
        let mut json = Limited(Vec::new(), self.limit);
        self.is_cut |= serde_json::to_writer_pretty(&mut json, value).is_err();
        self.add(Ink::Fields, &String::from_utf8_lossy(&json.0));
    }

    pub fn show(&mut self, ui: &mut Ui, id: egui::Id) {
        let letter_width = ui.ctx().fonts_mut(|fonts| fonts.glyph_width(&font::code(12.0), '0'));
        let columns = ((ui.available_width() - 12.0) / letter_width).max(16.0) as usize;
        // Wrapping a vast text again in each frame of a resize would stall it.
        if columns != self.columns && (self.rows.is_empty() || !ui.input(|input| input.pointer.any_down())) {
            self.wrap(columns);
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::both().id_salt(id).auto_shrink(false).show_rows(ui, ROW_HEIGHT, self.rows.len(), |ui, visible| {
            for Row { bytes, ink, indent } in &self.rows[visible] {
                let mut job = inked(&self.text[bytes.clone()], *ink, Theme::of(ui));
                job.sections
                    .iter_mut()
                    .take(1)
                    .for_each(|first| first.leading_space = f32::from(*indent) * letter_width);
                ui.add(Label::new(job).extend().selectable(true));
            }
        });
    }

    fn wrap(&mut self, columns: usize) {
        self.columns = columns;
        self.rows.clear();
        for (part, ink) in &self.parts {
            let mut start = part.start;
            for line in self.text[part.clone()].split('\n') {
                let (mut rest, mut at, mut ink, mut indent) = (line.trim_end_matches('\r'), start, *ink, 0);
                while let Some((most, _)) = rest.char_indices().nth(columns - usize::from(indent)) {
                    let end = rest[..most].rfind(' ').filter(|space| *space > most / 2).map_or(most, |space| space + 1);
                    self.rows.push(Row { bytes: at..at + end, ink, indent });
                    if ink == Ink::Fields {
                        indent =
                            (line.bytes().take_while(|byte| *byte == b' ').count() + 2).min(columns / 2).min(40) as u8;
                    }
                    (rest, at) = (&rest[end..], at + end);
                    ink = if matches!(ink, Ink::Fields | Ink::Title) { Ink::Plain } else { ink };
                }
                self.rows.push(Row { bytes: at..at + rest.len(), ink, indent });
                start += line.len() + 1;
            }
        }
    }
}

fn inked(row: &str, ink: Ink, theme: &Theme) -> LayoutJob {
    let mut job = LayoutJob::default();
    let mut add = |text: &str, font_id, color| {
        // An empty first section would take the row's indent with it.
        if !text.is_empty() || row.is_empty() {
            job.append(text, 0.0, TextFormat { font_id, color, line_height: Some(ROW_HEIGHT), ..Default::default() });
        }
    };
    let (name, rest) = match ink {
        Ink::Heading => {
            add(row, font::strong(11.0), theme.text_hint);
            return job;
        }
        Ink::Before | Ink::After => {
            add(row, font::code(12.0), if ink == Ink::Before { theme.error } else { theme.ok });
            return job;
        }
        Ink::Fields if row.trim_start().starts_with('"') => row.split_at(row.find("\": ").map_or(0, |end| end + 1)),
        Ink::Fields => row.split_at(row.find(": ").unwrap_or(0)),
        Ink::Title => row.split_at(row.find(' ').unwrap_or(0)),
        Ink::Plain => ("", row),
    };
    add(name, font::code(12.0), if ink == Ink::Title { theme.write_held } else { theme.code_name });
    crate::look::widgets::split_marked(rest, "<unknown", ">", |part, is_unknown| {
        add(part, font::code(12.0), if is_unknown { theme.code_hole } else { theme.text });
    });
    job
}
