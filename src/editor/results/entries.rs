//! The three lists in a report: writes, the log, and a port's items.

use std::collections::HashSet;

use egui::{Rect, RichText, Sense, Stroke, Ui, vec2};
use egui_phosphor::regular as icon;
use tadka_flow::{Held, Remark, Report, Value};

use super::browser::Entries;
use super::sheet::{Ink, Sheet, preview};
use crate::look::{Theme, Tone, font, widgets};

pub fn paint_about_node(ui: &Ui, rect: Rect, tone: Tone, icon: &str, node: &str, text: &str) {
    let (theme, painter) = (Theme::of(ui), ui.painter());
    widgets::paint_icon(painter, rect.left_center() + vec2(7.0, 0.0), icon, 15.0, theme.tone(tone));
    let rect = rect.with_min_x(rect.left() + 22.0);
    let name_width =
        widgets::paint_line(painter, rect.with_max_x(rect.center().x), node, font::strong(12.5), theme.text);
    widgets::paint_line(
        painter,
        rect.with_min_x(rect.left() + name_width + 8.0),
        text,
        font::body(12.5),
        theme.text_weak,
    );
}

pub struct Writes<'a> {
    pub writes: &'a [Held],
    kind: &'static str,
    tone: Tone,
    icon: &'static str,
}

impl<'a> Writes<'a> {
    pub fn held(writes: &'a [Held]) -> Self {
        Self { writes, kind: "Held", tone: Tone::Held, icon: Tone::Held.icon() }
    }

    pub fn sent(writes: &'a [Held]) -> Self {
        Self { writes, kind: "Sent", tone: Tone::Ok, icon: icon::PAPER_PLANE_TILT }
    }
}

impl Entries for Writes<'_> {
    const LIST_SHARE: f32 = 0.38;
    const ROW_HEIGHT: f32 = 46.0;

    fn count(&self) -> usize {
        self.writes.len()
    }

    fn label(&self, index: usize) -> String {
        format!("{} write {}: {}", self.kind, index + 1, tadka_flow::shorten(&self.writes[index].summary, 200))
    }

    fn paint_row(&self, ui: &Ui, rect: Rect, index: usize) {
        let Held { node, summary, request, .. } = &self.writes[index];
        let (rect, below) = rect.shrink2(vec2(0.0, 5.0)).split_top_bottom_at_fraction(0.5);
        // Writes from one node often differ only in their bodies.
        let body = request.get("body").filter(|body| **body != Value::Null).map_or("no body".into(), preview);
        widgets::paint_line(
            ui.painter(),
            below.with_min_x(below.left() + 22.0),
            &body,
            font::code(11.5),
            Theme::of(ui).text_hint,
        );
        let number = (index + 1).to_string();
        let number = ui.painter().text(
            rect.right_center(),
            egui::Align2::RIGHT_CENTER,
            number,
            font::body(11.5),
            Theme::of(ui).text_hint,
        );
        paint_about_node(ui, rect.with_max_x(number.left() - 8.0), self.tone, self.icon, node, summary);
    }

    fn write(&self, index: usize, sheet: &mut Sheet) {
        write_request(&self.writes[index], sheet);
    }
}

/// Every part of the request, whatever its kind.
pub fn write_request(write: &Held, sheet: &mut Sheet) {
    let Held { summary, request, flows, .. } = write;
    let address = request.get("method").zip(request.get("url")).map(|(method, url)| format!("{method} {url}"));
    sheet.add(Ink::Title, address.as_ref().unwrap_or(summary));
    if !flows.is_empty() {
        sheet.add(Ink::Fields, &format!("sub-flow: {}", flows.join(" → ")));
    }
    let Value::Object(parts) = request else { return sheet.add_value(request) };
    for (name, part) in parts.iter() {
        match (name.as_str(), part) {
            ("method" | "url", _) if address.is_some() => {}
            (_, Value::Null) => {}
            ("body", _) => {
                sheet.add_heading(&name.to_uppercase());
                sheet.add_value(part);
            }
            (_, Value::Object(fields)) if fields.is_empty() => {}
            (_, Value::Object(fields)) => {
                sheet.add_heading(&name.to_uppercase());
                fields.iter().for_each(|(name, value)| sheet.add(Ink::Fields, &format!("{name}: {value}")));
            }
            _ => sheet.add(Ink::Fields, &format!("{name}: {part}")),
        }
    }
}

/// The error, what was blocked, the warnings and the reads, in that order.
pub struct Log<'a>(pub &'a Report);

pub struct LogEntry<'a> {
    tone: Tone,
    icon: &'static str,
    kind: &'static str,
    pub node: &'a str,
    text: &'a str,
}

impl Log<'_> {
    pub fn entry(&self, index: usize) -> LogEntry<'_> {
        let Report { error, blocked, warnings, reads, .. } = self.0;
        let mut index = index;
        for (tone, icon, kind, remarks) in [
            (Tone::Error, icon::X_CIRCLE, "Error", error.as_slice()),
            (Tone::Warning, icon::PROHIBIT, "Blocked", blocked),
            (Tone::Warning, icon::WARNING, "Warning", warnings),
        ] {
            match remarks.get(index) {
                Some(Remark { node, message }) => return LogEntry { tone, icon, kind, node, text: message },
                None => index -= remarks.len(),
            }
        }
        let read = &reads[index];
        LogEntry {
            tone: Tone::Running,
            icon: icon::DOWNLOAD_SIMPLE,
            kind: "Read",
            node: &read.node,
            text: &read.summary,
        }
    }
}

impl Entries for Log<'_> {
    const LIST_SHARE: f32 = 0.55;

    fn count(&self) -> usize {
        self.0.error.iter().len() + self.0.blocked.len() + self.0.warnings.len() + self.0.reads.len()
    }

    fn label(&self, index: usize) -> String {
        let LogEntry { kind, text, .. } = self.entry(index);
        format!("{kind}: {}", tadka_flow::shorten(text, 200))
    }

    fn paint_row(&self, ui: &Ui, rect: Rect, index: usize) {
        let LogEntry { tone, icon, node, .. } = self.entry(index);
        paint_about_node(ui, rect, tone, icon, node, &self.label(index).replace('`', ""));
    }

    fn write(&self, index: usize, sheet: &mut Sheet) {
        let LogEntry { kind, node, text, .. } = self.entry(index);
        let kind = kind.to_uppercase();
        sheet.add(Ink::Heading, &if node.is_empty() { kind } else { format!("{kind} · {node}") });
        sheet.add(Ink::Plain, text);
    }
}

/// A table with a column for each of the first fields that fit.
pub struct Items<'a> {
    items: &'a [Value],
    fields: Vec<&'a str>,
    /// Those that get no column.
    more_fields: Vec<&'a str>,
}

const NUMBER_WIDTH: f32 = 40.0;
const MORE_WIDTH: f32 = 56.0;

impl<'a> Items<'a> {
    pub fn new(items: &'a [Value], width: f32) -> Self {
        const NARROWEST_COLUMN: f32 = 88.0;
        const MOST_FIELDS: usize = 1000;
        let most = ((width * Self::LIST_SHARE - NUMBER_WIDTH - MORE_WIDTH) / NARROWEST_COLUMN).max(1.0) as usize;
        let objects =
            items.iter().take(20).filter_map(|item| if let Value::Object(object) = item { Some(object) } else { None });
        let mut seen = HashSet::new();
        let names = objects.flat_map(|object| object.iter().take(MOST_FIELDS)).map(|(name, _)| name.as_str());
        let mut fields: Vec<&str> = names.filter(|name| seen.insert(*name)).collect();
        let more_fields = fields.split_off(most.min(fields.len()));
        Self { items, fields, more_fields }
    }

    fn cell(&self, row: Rect, column: usize) -> Rect {
        let more_width = if self.more_fields.is_empty() { 0.0 } else { MORE_WIDTH };
        let width = (row.width() - NUMBER_WIDTH - more_width) / self.fields.len().max(1) as f32;
        Rect::from_min_size(row.min + vec2(NUMBER_WIDTH + column as f32 * width, 0.0), vec2(width - 12.0, row.height()))
    }
}

impl Entries for Items<'_> {
    const LIST_SHARE: f32 = 0.55;

    fn count(&self) -> usize {
        self.items.len()
    }

    fn label(&self, index: usize) -> String {
        format!("Item {}", index + 1)
    }

    fn show_heading(&self, ui: &mut Ui) {
        if self.fields.is_empty() {
            return;
        }
        let theme = Theme::of(ui);
        let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), Self::ROW_HEIGHT), Sense::hover());
        for (column, name) in self.fields.iter().enumerate() {
            widgets::paint_line(
                ui.painter(),
                self.cell(rect.shrink2(vec2(8.0, 0.0)), column),
                name,
                font::code(12.0),
                theme.code_name,
            );
        }
        if !self.more_fields.is_empty() {
            let more = RichText::new(format!("+{} more", self.more_fields.len())).size(12.0).color(theme.text_weak);
            let names = tadka_flow::shorten(&self.more_fields.join(", "), 400);
            ui.place(rect.with_min_x(rect.right() - MORE_WIDTH - 8.0), egui::Label::new(more).extend())
                .on_hover_text(format!("{names}\nChoose an item to see all of its fields."));
        }
        ui.painter().hline(rect.x_range(), rect.bottom() - 2.0, Stroke::new(1.0, theme.line));
    }

    fn paint_row(&self, ui: &Ui, rect: Rect, index: usize) {
        let (theme, item) = (Theme::of(ui), &self.items[index]);
        widgets::paint_line(ui.painter(), rect, &(index + 1).to_string(), font::body(11.5), theme.text_hint);
        let paint = |cell: Rect, value: &Value| {
            let colour = if matches!(value, Value::Null) { theme.text_hint } else { theme.text };
            widgets::paint_line(ui.painter(), cell, &preview(value), font::body(12.5), colour);
        };
        if !matches!(item, Value::Object(_)) || self.fields.is_empty() {
            return paint(rect.with_min_x(rect.left() + NUMBER_WIDTH), item);
        }
        for (column, name) in self.fields.iter().enumerate() {
            item.get(name).into_iter().for_each(|value| paint(self.cell(rect, column), value));
        }
    }

    fn write(&self, index: usize, sheet: &mut Sheet) {
        sheet.add_value(&self.items[index]);
    }
}
