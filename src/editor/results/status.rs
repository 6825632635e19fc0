//! How the run stands, in a badge and a sentence.

use egui::{Frame, Ui};
use egui_phosphor::regular as icon;
use tadka_flow::{Report, Status, count};

use super::Subject;
use crate::action::Action;
use crate::decision::Choice;
use crate::look::{Theme, Tone, icons, time, widgets};

const LEAST_FOR_NUMBERS: f32 = 100.0;

/// Fills a row from the right.
pub fn show(ui: &mut Ui, subject: &Subject) {
    let runner = subject.runner;
    let kind = if runner.is_dry { "Dry run" } else { "Run" };
    let Some(report) = &runner.report else {
        if runner.is_running() {
            let state = if runner.is_stopping { "stopping" } else { "going on" };
            widgets::badge(ui, Tone::Running, Tone::Running.icon(), &format!("{kind} {state}"));
        }
        return;
    };
    let (tone, icon) = icons::of_status(report.status);
    let outcome = match runner.past_run() {
        Some(run) => format!("Run {run} {}", report.status),
        None => format!("{kind} {}", report.status),
    };
    if runner.is_out_of_date(subject.draft) {
        widgets::badge(ui, Tone::Warning, icon::CLOCK_COUNTER_CLOCKWISE, &format!("{outcome} · out of date"))
            .on_hover_text("The flow or its input has changed since this run.");
    } else {
        widgets::badge(ui, tone, icon, &outcome);
        if ui.available_width() >= LEAST_FOR_NUMBERS {
            widgets::aside(ui, &in_numbers(report));
        }
    }
}

fn in_numbers(report: &Report) -> String {
    let writes = match report.is_dry {
        true => "no writes sent".into(),
        false => {
            count(report.nodes.iter().map(|node| node.writes).sum(), "write")
                + if report.status == Status::Uncertain { " confirmed" } else { " sent" }
        }
    };
    let time = time::span(report.seconds);
    let warnings = (!report.warnings.is_empty()).then(|| count(report.warnings.len(), "warning") + " · ");
    format!("{}{writes} · {time}", warnings.unwrap_or_default())
}

/// Offers the ways on from a run that has stopped short.
pub fn ask_what_next(ui: &mut Ui, report: &Report, actions: &mut Vec<Action>) {
    let Some(choice) = Choice::of(report) else { return };
    let theme = Theme::of(ui);
    let fill = theme.tint(theme.tone(icons::of_status(report.status).0));
    Frame::new().fill(fill).corner_radius(8).inner_margin(egui::Margin::symmetric(10, 6)).show(ui, |ui| {
        widgets::row_from_right(ui, |ui| {
            actions.extend(choice.show_buttons(ui).map(Action::Decide));
            widgets::rest_of_row(ui, &choice.sentence);
        });
    });
}
