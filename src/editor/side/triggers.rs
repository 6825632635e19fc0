//! What each live trigger waits for, and whether it can reach its source.

use egui::{Align, Frame, Layout, ScrollArea, Ui};
use egui_phosphor::regular as icon;
use tadka_flow::{RunInfo, TriggerState};

use super::run_row;
use crate::live::{Live, strip};
use crate::look::widgets::{self, Button};
use crate::look::{Theme, Tone, time};

/// Gives the last run, if the user asked to see it.
pub fn show(ui: &mut Ui, live: &Live) -> Option<RunInfo> {
    live.error.iter().for_each(|why| widgets::remark(ui, Tone::Error, why));
    let Some(flow) = live.flow() else {
        widgets::nothing(ui, "This flow is not enabled, so its triggers do not fire. Switch it on in the toolbar.");
        return None;
    };
    let shown = ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 8.0;
        flow.problem.iter().for_each(|problem| widgets::remark(ui, Tone::Error, problem));
        if !live.overview.is_serving {
            widgets::remark(ui, Tone::Error, &format!("{} Enable it again, or run `tadka serve`.", strip::NOT_SERVING));
        }
        flow.triggers.iter().for_each(|trigger| show_trigger(ui, trigger, live.served_flow().is_some()));
        let run = flow.last_run.as_ref()?;
        ui.add_space(4.0);
        widgets::caption(ui, "Last run");
        run_row::show(ui, run, None, false).clicked().then(|| run.clone())
    });
    shown.inner
}

fn show_trigger(ui: &mut Ui, trigger: &TriggerState, is_served: bool) {
    let theme = Theme::of(ui);
    Frame::new().fill(theme.card).stroke((1.0, theme.line)).corner_radius(8).inner_margin(10).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 5.0;
        widgets::row_from_right(ui, |ui| {
            match (is_served, &trigger.failing) {
                (false, _) => widgets::badge(ui, Tone::Info, icon::POWER, "not running"),
                (true, Some(_)) => widgets::badge(ui, Tone::Warning, Tone::Warning.icon(), "failing"),
                (true, None) => widgets::badge(ui, Tone::Ok, icon::BROADCAST, "live"),
            };
            if let Some(url) = trigger.summary.split(' ').find(|word| word.starts_with("http") && word.contains("://"))
                && ui.add(Button::new(icon::COPY, &format!("Copy the URL of {}", trigger.node)).icon_only()).clicked()
            {
                ui.ctx().copy_text(url.trim_end_matches(',').to_owned());
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| widgets::caption(ui, &trigger.node));
        });
        ui.add(egui::Label::new(widgets::prose(ui, &trigger.summary, 12.5, theme.text)).wrap().selectable(true));
        trigger.failing.iter().for_each(|why| widgets::remark(ui, Tone::Warning, why));
        if let Some(next) = trigger.next.as_ref().filter(|_| is_served) {
            let what = if trigger.failing.is_some() { "Tries again" } else { "Next" };
            widgets::help(ui, &format!("{what}: {}", time::moment(next)));
        }
    });
}
