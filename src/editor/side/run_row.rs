//! A run as one row of a list.

use egui::{Align2, Response, Ui, vec2};
use tadka_flow::{RunInfo, Status};

use crate::look::{Theme, Tone, font, icons, time, widgets};

pub const HEIGHT: f32 = 46.0;

/// `flow` names the run's flow, in a list that has several.
pub fn show(ui: &mut Ui, run: &RunInfo, flow: Option<&str>, is_selected: bool) -> Response {
    let (status, (tone, icon)) = match run.needs_approval {
        true => ("needs approval".into(), (Tone::Held, Tone::Held.icon())),
        false => (run.status.to_string(), icons::of_status(run.status)),
    };
    let parts = [
        flow.map(String::from),
        Some(run.trigger.clone().unwrap_or_else(|| "by hand".into())),
        run.seconds.map(time::span),
        run.wakes.as_ref().filter(|_| run.status == Status::Waiting).map(|at| format!("until {}", time::moment(at))),
        run.error.as_ref().map(|error| error.message.replace('`', "")),
    ];
    let detail = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let row = widgets::row(ui, HEIGHT, &format!("Run {}: {status}", run.id), is_selected);

    let (theme, painter) = (Theme::of(ui), ui.painter());
    let (above, below) = row.rect.shrink2(vec2(8.0, 5.0)).split_top_bottom_at_fraction(0.5);
    widgets::paint_icon(painter, above.left_center() + vec2(7.0, 0.0), icon, 15.0, theme.tone(tone));
    let started = time::moment(&run.started);
    let started = painter.text(above.right_center(), Align2::RIGHT_CENTER, started, font::body(12.0), theme.text_weak);
    let title = above.with_min_x(above.left() + 22.0).with_max_x(started.left() - 8.0);
    let width = widgets::paint_line(painter, title, &status, font::strong(12.5), theme.text);
    let number = title.with_min_x(title.left() + width + 8.0);
    widgets::paint_line(painter, number, &format!("run {}", run.id), font::body(12.0), theme.text_hint);
    widgets::paint_line(painter, below.with_min_x(title.left()), &detail, font::body(12.0), theme.text_weak);
    match &run.error {
        Some(error) => row.on_hover_ui(|ui| widgets::help(ui, &error.to_string())),
        None => row,
    }
}
