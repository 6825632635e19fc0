//! The line under the toolbar that says how an enabled flow is doing.

use egui::{Align, Layout, Ui};
use egui_phosphor::regular as icon;
use tadka_flow::LiveFlow;

use super::Live;
use crate::action::Action;
use crate::look::widgets::{self, Button};
use crate::look::{Tone, time};

pub const NOT_SERVING: &str = "Enabled, but no host is serving, so nothing fires.";

pub fn show(ui: &mut Ui, live: &Live, flow: &LiveFlow, actions: &mut Vec<Action>) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        if live.differs() {
            Button::of(Action::Review).hint("Save, and see what this version would send").act(ui, actions);
            widgets::badge(ui, Tone::Warning, icon::GIT_DIFF, "Differs from what is live")
                .on_hover_text("The version that you enabled goes on running until you enable this one.");
        } else if live.served_flow().is_none() {
            Button::of(Action::Review).hint("Enabling the flow again starts a host").act(ui, actions);
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            let (tone, state, sentence) = health(live, flow);
            let icon = if tone == Tone::Ok { icon::BROADCAST } else { tone.icon() };
            widgets::badge(ui, tone, icon, state);
            widgets::aside(ui, &sentence);
        });
    });
}

fn health(live: &Live, flow: &LiveFlow) -> (Tone, &'static str, String) {
    if let Some(problem) = &flow.problem {
        return (Tone::Error, "Not running", problem.clone());
    }
    if !live.overview.is_serving {
        return (Tone::Error, "Not running", NOT_SERVING.into());
    }
    if let Some((node, why)) = flow.triggers.iter().find_map(|each| Some((&each.node, each.failing.as_ref()?))) {
        return (Tone::Warning, "Trigger failing", format!("{node} keeps trying: {why}"));
    }
    let next = match time::earliest(flow.triggers.iter().filter_map(|trigger| trigger.next.as_deref())) {
        Some(next) => format!("Next: {}", time::moment(next)),
        None => "Waiting for a trigger".into(),
    };
    let last = match &flow.last_run {
        Some(run) => format!("Last run {}, {}", run.status, time::moment(&run.started)),
        None => "No run yet".into(),
    };
    (Tone::Ok, "Live", format!("{next}  ·  {last}"))
}
