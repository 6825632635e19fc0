//! Small widgets in the theme's colours. Each has a label for screen readers and tests.

use std::sync::Arc;

use egui::text::{LayoutJob, TextWrapping};
use egui::{
    Align, Align2, Color32, FontId, Galley, Label, Layout, Margin, Painter, Pos2, Rect, Response, RichText, Sense,
    Stroke, StrokeKind, TextEdit, Ui, Vec2, WidgetInfo, WidgetType, pos2, vec2,
};

use super::{Theme, Tone, font};
use crate::action::Action;

pub const CONTROL_HEIGHT: f32 = 28.0;
pub const FIELD_MARGIN: Margin = Margin::symmetric(8, 6);
const BADGE_HEIGHT: f32 = 22.0;

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Primary,
    Outlined,
    Quiet,
    IconOnly,
    MenuRow,
}

pub struct Button<'a> {
    icon: &'a str,
    label: &'a str,
    hint: &'a str,
    action: Option<Action>,
    look: Look,
    is_enabled: bool,
    is_selected: bool,
    is_alarming: bool,
}

impl<'a> Button<'a> {
    /// `icon` may be empty.
    pub fn new(icon: &'a str, label: &'a str) -> Self {
        Self {
            icon,
            label,
            hint: "",
            action: None,
            look: Look::Outlined,
            is_enabled: true,
            is_selected: false,
            is_alarming: false,
        }
    }

    pub fn of(action: Action) -> Self {
        let (icon, label) = action.icon_and_label();
        Self { action: Some(action), ..Self::new(icon, label) }
    }

    pub fn primary(self) -> Self {
        Self { look: Look::Primary, ..self }
    }

    pub fn quiet(self) -> Self {
        Self { look: Look::Quiet, ..self }
    }

    /// The label becomes the tooltip.
    pub fn icon_only(self) -> Self {
        Self { look: Look::IconOnly, hint: self.label, ..self }
    }

    pub fn menu_row(self) -> Self {
        Self { look: Look::MenuRow, ..self }
    }

    pub fn hint(self, hint: &'a str) -> Self {
        Self { hint, ..self }
    }

    pub fn enabled(self, is_enabled: bool) -> Self {
        Self { is_enabled, ..self }
    }

    pub fn selected(self, is_selected: bool) -> Self {
        Self { is_selected, ..self }
    }

    pub fn alarming(self, is_alarming: bool) -> Self {
        Self { is_alarming, ..self }
    }

    /// Shows the button, and adds its action to `actions` when it is pressed.
    pub fn act(self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let action = self.action;
        if ui.add(self).clicked() {
            actions.extend(action);
        }
    }

    fn show(&self, ui: &mut Ui, keys: &str) -> Response {
        let theme = Theme::of(ui);
        let colour = match self.look {
            Look::Primary => theme.on_accent,
            _ if self.is_alarming => theme.error,
            _ if self.is_selected => theme.accent_text,
            Look::Quiet | Look::IconOnly => theme.text_weak,
            Look::Outlined | Look::MenuRow => theme.text,
        };
        let face = if self.look == Look::Primary { font::strong(13.0) } else { font::body(13.0) };
        let text = ui.painter().layout_no_wrap(self.label.to_owned(), face, colour);
        let icon_width = if self.icon.is_empty() { 0.0 } else { 21.0 };
        let width = match self.look {
            Look::IconOnly => CONTROL_HEIGHT,
            Look::MenuRow => ui.available_width(),
            _ => icon_width + text.size().x.ceil() + 22.0,
        };
        let (rect, response) = ui.allocate_exact_size(vec2(width, CONTROL_HEIGHT), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, ui.is_enabled(), self.label));

        let fill = match self.look {
            Look::Primary if response.hovered() => theme.accent.lerp_to_gamma(theme.on_accent, 0.1),
            Look::Primary => theme.accent,
            _ if self.is_selected => theme.tint(colour),
            _ if response.hovered() => theme.hover,
            Look::Outlined => theme.card,
            _ => Color32::TRANSPARENT,
        };
        let outline = if self.look == Look::Outlined { Stroke::new(1.0, theme.outline) } else { Stroke::NONE };
        let painter = ui.painter();
        painter.rect(rect, 6, fill, outline, StrokeKind::Inside);
        focus_ring(ui, &response, 6);
        if self.look == Look::IconOnly {
            paint_icon(painter, rect.center(), self.icon, 16.0, colour);
            return response;
        }
        paint_icon(painter, rect.left_center() + vec2(18.0, 0.0), self.icon, 15.0, colour);
        painter.galley(rect.left_center() + vec2(11.0 + icon_width, -text.size().y / 2.0), text, colour);
        if self.look == Look::MenuRow {
            let end = rect.right_center() - vec2(10.0, 0.0);
            painter.text(end, Align2::RIGHT_CENTER, keys, font::body(11.5), theme.text_hint);
        }
        response
    }
}

impl egui::Widget for Button<'_> {
    fn ui(self, ui: &mut Ui) -> Response {
        let keys = self.action.map(|action| action.keys(ui.ctx())).unwrap_or_default();
        let response = ui.add_enabled(self.is_enabled, |ui: &mut Ui| self.show(ui, &keys));
        match (self.hint, keys.as_str()) {
            _ if self.look == Look::MenuRow => response,
            ("", "") => response,
            (only, "") | ("", only) => response.on_hover_text(only),
            (hint, keys) => response.on_hover_text(format!("{hint} ({keys})")),
        }
    }
}

pub fn focus_ring(ui: &Ui, response: &Response, radius: u8) {
    if response.has_focus() {
        ui.painter().rect_stroke(
            response.rect,
            radius,
            Stroke::new(1.5, Theme::of(ui).accent_text),
            StrokeKind::Outside,
        );
    }
}

/// Names a widget that shows no text of its own.
pub fn labelled(response: Response, label: &str) -> Response {
    response.ctx.accesskit_node_builder(response.id, |node| node.set_label(label));
    response
}

pub fn paint_icon(painter: &Painter, centre: Pos2, icon: &str, size: f32, colour: Color32) {
    painter.text(centre, Align2::CENTER_CENTER, icon, font::icon(size), colour);
}

/// Text cut with an ellipsis to one line of at most `width`.
pub fn one_line(painter: &Painter, text: &str, face: FontId, colour: Color32, width: f32) -> Arc<Galley> {
    let mut job =
        LayoutJob::simple_singleline(tadka_flow::shorten(text, 300).replace(char::is_control, " "), face, colour);
    job.wrap = TextWrapping::truncate_at_width(width.max(0.0));
    painter.layout_job(job)
}

/// Paints `text` at the left of `rect`, centred in its height, and gives the width that it took.
pub fn paint_line(painter: &Painter, rect: Rect, text: &str, face: FontId, colour: Color32) -> f32 {
    let line = one_line(painter, text, face, colour, rect.width());
    let size = line.size();
    painter.galley(pos2(rect.left(), rect.center().y - size.y / 2.0), line, colour);
    size.x
}

pub fn paint_tile(ui: &Ui, rect: Rect, icon: &str, colour: Color32) {
    ui.painter().rect_filled(rect, 7, colour.gamma_multiply(0.16));
    paint_icon(ui.painter(), rect.center(), icon, (rect.height() * 0.6).round(), colour);
}

/// An icon on a square of its colour.
pub fn tile(ui: &mut Ui, icon: &str, colour: Color32) {
    let (rect, _) = ui.allocate_exact_size(Vec2::splat(30.0), Sense::hover());
    paint_tile(ui, rect, icon, colour);
}

/// `place` is given the badge's size and says where it goes.
pub fn paint_badge(ui: &Ui, tone: Tone, icon: &str, text: &str, place: impl FnOnce(Vec2) -> Rect) -> Rect {
    let (theme, painter) = (Theme::of(ui), ui.painter());
    let colour = theme.tone(tone);
    let rect = place(badge_size(ui, text));
    painter.rect_filled(rect, BADGE_HEIGHT / 2.0, theme.tint(colour));
    paint_icon(painter, rect.left_center() + vec2(13.0, 0.0), icon, 14.0, colour);
    painter.text(rect.left_center() + vec2(24.0, 0.0), Align2::LEFT_CENTER, text, font::strong(11.5), colour);
    rect
}

fn badge_size(ui: &Ui, text: &str) -> Vec2 {
    let line = ui.painter().layout_no_wrap(text.to_owned(), font::strong(11.5), Color32::PLACEHOLDER);
    vec2(line.size().x.ceil() + 33.0, BADGE_HEIGHT)
}

pub fn badge(ui: &mut Ui, tone: Tone, icon: &str, text: &str) -> Response {
    let (rect, response) = ui.allocate_exact_size(badge_size(ui, text), Sense::hover());
    paint_badge(ui, tone, icon, text, |_| rect);
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, text));
    response
}

/// Text with what it has between backticks set as code.
pub fn prose(ui: &Ui, text: &str, size: f32, colour: Color32) -> LayoutJob {
    let mut job = LayoutJob::default();
    for (index, part) in tadka_flow::shorten(text, 2000).split('`').enumerate() {
        let (font_id, color) =
            if index % 2 == 0 { (font::body(size), colour) } else { (font::code(size - 0.5), Theme::of(ui).text) };
        let line_height = Some((size * 1.4).round());

        job.append(part, 0.0, egui::TextFormat { font_id, color, line_height, ..Default::default() });
    }
    job
}

/// Visits `text` in order, saying of each part whether it runs from an `open` to a `close`.
pub fn split_marked(text: &str, open: &str, close: &str, mut visit: impl FnMut(&str, bool)) {
    let mut rest = text;
    while let Some(start) = rest.find(open) {
        let end = rest[start..].find(close).map_or(rest.len(), |length| start + length + close.len());
        visit(&rest[..start], false);
        visit(&rest[start..end], true);
        rest = &rest[end..];
    }
    visit(rest, false);
}

pub fn help(ui: &mut Ui, text: &str) {
    if !text.is_empty() {
        ui.add(Label::new(prose(ui, text, 12.0, Theme::of(ui).text_weak)).wrap());
    }
}

/// A sentence that wraps beside its tone's icon.
pub fn remark(ui: &mut Ui, tone: Tone, text: &str) {
    let theme = Theme::of(ui);
    ui.horizontal_top(|ui| {
        let (rect, _) = ui.allocate_exact_size(Vec2::splat(16.0), Sense::hover());
        paint_icon(ui.painter(), rect.center(), tone.icon(), 15.0, theme.tone(tone));
        ui.add(Label::new(prose(ui, text, 12.5, if tone == Tone::Error { theme.error } else { theme.text })).wrap());
    });
}

/// One quiet line, cut to the room that is left. Hovering shows all of it.
pub fn aside(ui: &mut Ui, text: &str) {
    let line = tadka_flow::shorten(text, 2000).replace('`', "").replace(char::is_control, " ");
    ui.add(Label::new(RichText::new(line).size(12.5).color(Theme::of(ui).text_weak)).truncate());
}

/// Stands in the middle of a place that has nothing to show.
pub fn nothing(ui: &mut Ui, text: &str) {
    ui.centered_and_justified(|ui| ui.label(RichText::new(text).color(Theme::of(ui).text_weak)));
}

/// A row of controls, filled from the right.
pub fn row_from_right<T>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> T) -> T {
    let size = vec2(ui.available_width(), CONTROL_HEIGHT);
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), content).inner
}

/// A sentence at the left end of a row that was filled from the right.
pub fn rest_of_row(ui: &mut Ui, text: &str) {
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| aside(ui, text));
}

pub fn caption(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).font(font::strong(12.5)));
}

/// A one-line field as wide as there is room for.
pub fn field<'a>(text: &'a mut String, hint: &str) -> TextEdit<'a> {
    let hint = RichText::new(hint).monospace();
    TextEdit::singleline(text)
        .font(egui::TextStyle::Monospace)
        .hint_text(hint)
        .margin(FIELD_MARGIN)
        .desired_width(f32::INFINITY)
}

pub fn switch(ui: &mut Ui, is_on: &mut bool, label: &str) -> Response {
    let theme = Theme::of(ui);
    let (rect, mut response) = ui.allocate_exact_size(vec2(32.0, 18.0), Sense::click());
    if response.clicked() {
        *is_on = !*is_on;
        response.mark_changed();
    }
    response.widget_info(|| WidgetInfo::selected(WidgetType::Checkbox, true, *is_on, label));
    let (track, knob, x) = match is_on {
        true => (theme.accent, theme.on_accent, rect.right() - 9.0),
        false => (theme.outline, theme.text_weak, rect.left() + 9.0),
    };
    ui.painter().rect_filled(rect, 9, track);
    ui.painter().circle_filled(pos2(x, rect.center().y), 6.0, knob);
    focus_ring(ui, &response, 9);
    response
}

/// A clickable row of a list. The caller paints what is in it.
pub fn row(ui: &mut Ui, height: f32, label: &str, is_selected: bool) -> Response {
    let theme = Theme::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::click());
    response.widget_info(|| WidgetInfo::selected(WidgetType::SelectableLabel, true, is_selected, label));
    if is_selected || response.hovered() {
        ui.painter().rect_filled(rect, 6, if is_selected { theme.tint(theme.accent) } else { theme.hover });
    }
    focus_ring(ui, &response, 6);
    response
}
