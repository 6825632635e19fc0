//! How the run stands, in a badge and a sentence.

use egui::{Frame, Label, RichText, Ui};
use egui_phosphor::regular as icon;
use tadka_flow::{Report, Status, count};

use super::Subject;
use crate::action::Action;
use crate::look::widgets::{self, Button};
use crate::look::{Theme, Tone};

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
    let (tone, outcome) = (tone_of(report.status), format!("{kind} {}", report.status));
    if runner.is_out_of_date(subject.draft) {
        widgets::badge(ui, Tone::Warning, icon::CLOCK_COUNTER_CLOCKWISE, &format!("{outcome} · out of date"))
            .on_hover_text("The flow or its input has changed since this run.");
    } else {
        widgets::badge(ui, tone, tone.icon(), &outcome);
        ui.add(Label::new(RichText::new(in_numbers(report)).size(12.0).color(Theme::of(ui).text_weak)).truncate());
    }
}

fn tone_of(status: Status) -> Tone {
    match status {
        Status::Ok => Tone::Ok,
        Status::Failed => Tone::Error,
        Status::Queued | Status::Running | Status::Waiting => Tone::Running,
        Status::Uncertain | Status::Interrupted | Status::Cancelled | Status::Blocked => Tone::Warning,
    }
}

fn in_numbers(report: &Report) -> String {
    let writes = match report.is_dry {
        true => "nothing sent".into(),
        false => {
            count(report.nodes.iter().map(|node| node.writes).sum(), "write")
                + if report.status == Status::Uncertain { " confirmed" } else { " sent" }
        }
    };
    let time = if report.seconds < 1.0 {
        format!("{:.0} ms", report.seconds * 1e3)
    } else {
        format!("{:.1} s", report.seconds)
    };
    let warnings = (!report.warnings.is_empty()).then(|| count(report.warnings.len(), "warning") + " · ");
    format!("{}{writes} · {time}", warnings.unwrap_or_default())
}

/// Asks what to do about a write that may or may not have arrived.
pub fn ask_if_uncertain(ui: &mut Ui, report: &Report, actions: &mut Vec<Action>) {
    if report.status != Status::Uncertain {
        return;
    }
    let theme = Theme::of(ui);
    Frame::new().fill(theme.tint(theme.warning)).corner_radius(8).inner_margin(8).show(ui, |ui| {
        egui::Sides::new().height(widgets::CONTROL_HEIGHT).shrink_left().truncate().show(
            ui,
            |ui| ui.label("A write may or may not have arrived. Check the other end, then choose."),
            |ui| {
                Button::of(Action::Skip).hint("It arrived: go on without sending it again").act(ui, actions);
                Button::of(Action::Resend).hint("It did not arrive: send it again").act(ui, actions);
            },
        );
    });
}
