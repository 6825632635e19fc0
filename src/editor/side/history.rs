//! The flow's past runs, and how much room all history takes.

use egui::{Align, Key, Layout, ScrollArea, Ui, UiBuilder};
use egui_phosphor::regular as icon;
use tadka_flow::{RunInfo, size};

use super::run_row;
use crate::action::Action;
use crate::live::Live;
use crate::look::Tone;
use crate::look::widgets::{self, Button, CONTROL_HEIGHT};

const MEGABYTE: u64 = 1_000_000;

#[derive(Default)]
pub struct History {
    /// The limit in megabytes, while it is being typed.
    new_limit: Option<String>,
    /// The list as it was when the pointer came over it, so that a new run does not move the row being aimed at.
    top_run: Option<String>,
}

pub enum Wish {
    Open(RunInfo),
    OlderRuns,
    Limit(u64),
}

impl History {
    /// `shown` is the id of the run on the canvas.
    pub fn show(&mut self, ui: &mut Ui, live: &Live, shown: Option<&str>, actions: &mut Vec<Action>) -> Option<Wish> {
        widgets::row_from_right(ui, |ui| {
            let hint = "Feed past runs to the flow as it is now, and compare. No write is sent";
            Button::of(Action::Replay).enabled(!live.runs.is_empty()).hint(hint).act(ui, actions);
            widgets::rest_of_row(ui, "What would an edit have changed?");
        });
        live.error.iter().for_each(|why| widgets::remark(ui, Tone::Error, why));
        let area = ui.available_rect_before_wrap();
        let foot_height = CONTROL_HEIGHT + if self.new_limit.is_some() { 54.0 } else { 14.0 };
        let (list, foot) = area.split_top_bottom_at_y(area.bottom() - foot_height);
        let picked = self.show_runs(&mut ui.new_child(UiBuilder::new().max_rect(list)), live, shown);
        let limit = self.show_size(&mut ui.new_child(UiBuilder::new().id_salt("size").max_rect(foot)), live);
        picked.or(limit.map(Wish::Limit))
    }

    fn show_runs(&mut self, ui: &mut Ui, live: &Live, shown: Option<&str>) -> Option<Wish> {
        if live.runs.is_empty() {
            widgets::nothing(ui, "No runs yet. Dry runs are not kept.");
            return None;
        }
        let is_aiming = ui.rect_contains_pointer(ui.max_rect());
        let top = live.runs.iter().position(|run| is_aiming && Some(&run.id) == self.top_run.as_ref());
        let runs = &live.runs[top.unwrap_or(0)..];
        self.top_run = runs.first().map(|run| run.id.clone());
        let rows = runs.len() + usize::from(live.may_have_older_runs());
        let mut wish = None;
        ui.spacing_mut().item_spacing.y = 0.0;
        let scroll = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
        scroll.show_rows(ui, run_row::HEIGHT, rows, |ui, visible| {
            for index in visible {
                match runs.get(index) {
                    Some(run) if run_row::show(ui, run, None, shown == Some(&run.id)).clicked() => {
                        wish = Some(Wish::Open(run.clone()));
                    }
                    None if ui.add(Button::new(icon::CARET_DOWN, "Show older runs").menu_row()).clicked() => {
                        wish = Some(Wish::OlderRuns);
                    }
                    _ => {}
                }
            }
        });
        wish
    }

    /// Gives a new limit in bytes.
    fn show_size(&mut self, ui: &mut Ui, live: &Live) -> Option<u64> {
        let (bytes, limit) = live.history_size?;
        ui.separator();
        let Some(text) = &mut self.new_limit else {
            widgets::row_from_right(ui, |ui| {
                if ui.add(Button::new(icon::PENCIL_SIMPLE, "Change the limit").icon_only()).clicked() {
                    self.new_limit = Some((limit / MEGABYTE).to_string());
                }
                widgets::rest_of_row(ui, &format!("All history: {} of {}", size(bytes), size(limit)));
            });
            return None;
        };
        widgets::help(ui, "Past this many MB, the oldest finished runs are deleted for good.");
        let wanted =
            text.trim().parse::<u64>().ok().filter(|wanted| *wanted > 0).and_then(|mb| mb.checked_mul(MEGABYTE));
        let (is_set, is_dropped) = widgets::row_from_right(ui, |ui| {
            let is_clicked = ui.add(Button::new("", "Set limit").enabled(wanted.is_some())).clicked();
            let is_dropped = ui.add(Button::new("", "Cancel").quiet()).clicked();
            let field = ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(widgets::field(text, "MB")));
            let is_left = widgets::labelled(field.inner, "History limit in MB").lost_focus();
            (is_clicked || is_left && ui.input(|input| input.key_pressed(Key::Enter)), is_dropped)
        });
        let wanted = wanted.filter(|_| is_set);
        if wanted.is_some() || is_dropped {
            self.new_limit = None;
        }
        wanted
    }
}
