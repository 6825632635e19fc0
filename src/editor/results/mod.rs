//! The panel under the canvas: writes, items, the log and the flow's problems.

mod browser;
mod entries;
mod replays;
mod sheet;
mod status;

pub use browser::Browser;
use browser::Entries;
use egui::{Align, Frame, Id, Layout, Margin, Panel, RichText, ScrollArea, Sense, Ui, UiBuilder, vec2};
use egui_graph::NodeId;
use egui_phosphor::regular as icon;
pub use entries::Writes;
use entries::{Items, Log};
pub use replays::Replays;
use tadka_flow::{NodeReport, Problem, Report, count};

use crate::action::Action;
use crate::draft::Draft;
use crate::look::widgets::{self, Button};
use crate::look::{Theme, Tone};
use crate::runner::{Runner, state_name};

const BAR_HEIGHT: f32 = 42.0;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tab {
    #[default]
    Held,
    Sent,
    Items,
    Log,
    Problems,
}

/// What the panel is about.
pub struct Subject<'a> {
    pub draft: &'a Draft,
    pub runner: &'a Runner,
    pub problems: &'a [Problem],
    pub selected: Option<NodeId>,
}

#[derive(Default)]
pub struct Results {
    tab: Tab,
    is_open: bool,
    /// Counts reports, so that a new one is never shown with the text of the last.
    generation: u64,
    /// The port that the user picked, and of which node.
    port: Option<(String, usize)>,
    browser: Browser,
}

impl Results {
    pub fn open(&mut self, tab: Tab) {
        (self.tab, self.is_open) = (tab, true);
    }

    /// The report has been read again.
    pub fn renew(&mut self) {
        self.generation += 1;
    }

    /// Opens on what matters most in a run that has just ended.
    pub fn present(&mut self, report: Option<&Report>) {
        self.renew();
        self.open(match report {
            Some(report) if !report.is_dry && !report.held.is_empty() => Tab::Held,
            Some(report) if report.error.is_some() => Tab::Log,
            Some(report) if !report.held.is_empty() => Tab::Held,
            Some(report) if !report.blocked.is_empty() || !report.warnings.is_empty() => Tab::Log,
            Some(report) if !report.sent.is_empty() => Tab::Sent,
            _ => Tab::Items,
        });
    }

    /// Gives the id of a node that the user asked to see.
    pub fn show(&mut self, ui: &mut Ui, subject: &Subject, actions: &mut Vec<Action>) -> Option<String> {
        let room = ui.available_height();
        let panel = match self.is_open {
            true => Panel::bottom("results")
                .resizable(true)
                .default_size((room * 0.44).round())
                .size_range(170.0..=(room - 280.0).max(170.0)),
            false => Panel::bottom("results bar").resizable(false).exact_size(BAR_HEIGHT),
        };
        let is_open = self.is_open;
        let shown = panel.frame(Frame::new().fill(Theme::of(ui).panel)).show(ui, |ui| {
            let (area, _) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
            let (bar, body) = area.shrink2(vec2(10.0, 0.0)).split_top_bottom_at_y(area.top() + BAR_HEIGHT);
            self.show_bar(
                &mut ui.new_child(UiBuilder::new().max_rect(bar).layout(Layout::left_to_right(Align::Center))),
                subject,
            );
            let body = UiBuilder::new().id_salt("body").max_rect(body.with_max_y(body.bottom() - 10.0));
            is_open.then(|| self.show_tab(&mut ui.new_child(body), subject, actions)).flatten()
        });
        shown.inner
    }

    fn show_bar(&mut self, ui: &mut Ui, subject: &Subject) {
        let report = subject.runner.report.as_ref();
        let counted =
            |name: &str, number: usize| if number == 0 { name.to_owned() } else { format!("{name} {number}") };
        ui.spacing_mut().item_spacing.x = 2.0;
        for (tab, icon, label) in [
            (Tab::Held, Tone::Held.icon(), counted("Held", report.map_or(0, |report| report.held.len()))),
            (Tab::Sent, icon::PAPER_PLANE_TILT, counted("Sent", report.map_or(0, |report| report.sent.len()))),
            (Tab::Items, icon::TABLE, "Items".into()),
            (Tab::Log, icon::LIST_BULLETS, counted("Log", report.map_or(0, |report| Log(report).count()))),
            (Tab::Problems, Tone::Error.icon(), counted("Problems", subject.problems.len())),
        ] {
            let applies = match tab {
                Tab::Held => report.is_none_or(|report| report.is_dry || !report.held.is_empty()),
                Tab::Sent => report.is_some_and(|report| !report.is_dry),
                _ => true,
            };
            if !applies && self.tab != tab {
                continue;
            }
            let button = Button::new(icon, &label).quiet().selected(self.is_open && self.tab == tab);
            if ui.add(button.alarming(tab == Tab::Problems && !subject.problems.is_empty())).clicked() {
                self.open(tab);
            }
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.spacing_mut().item_spacing.x = 8.0;
            let (icon, label) =
                if self.is_open { (icon::CARET_DOWN, "Hide results") } else { (icon::CARET_UP, "Show results") };
            self.is_open ^= ui.add(Button::new(icon, label).icon_only()).clicked();
            status::show(ui, subject);
        });
    }

    fn show_tab(&mut self, ui: &mut Ui, subject: &Subject, actions: &mut Vec<Action>) -> Option<String> {
        let report = subject.runner.report.as_ref();
        report.iter().for_each(|report| status::ask_what_next(ui, report, actions));
        let list = Id::new(self.generation);
        match (self.tab, report) {
            (Tab::Problems, _) => show_problems(ui, subject.problems),
            (_, None) if subject.runner.is_running() => say(ui, "Results come when the run ends."),
            (_, None) => say(ui, "Try a dry run. It reads for real, and shows here each write that it held back."),
            (Tab::Held, Some(report)) if !report.held.is_empty() => {
                self.show_writes(ui, list.with("held"), &Writes::held(&report.held))
            }
            (Tab::Held, Some(report)) if report.is_dry => say(ui, "This dry run came to no write."),
            (Tab::Held, Some(_)) => say(ui, "This run holds no write."),
            (Tab::Sent, Some(report)) if !report.sent.is_empty() => {
                self.show_writes(ui, list.with("sent"), &Writes::sent(&report.sent))
            }
            (Tab::Sent, Some(report)) if !report.is_dry && report.nodes.iter().any(|node| node.writes > 0) => {
                ui.add_space(16.0);
                ui.vertical_centered(|ui| Button::of(Action::ShowSent).act(ui, actions));
                None
            }
            (Tab::Sent, Some(_)) => say(ui, "This run sent no write."),
            (Tab::Log, Some(report)) if Log(report).count() == 0 => {
                say(ui, "Nothing was read, and nothing went wrong.")
            }
            (Tab::Log, Some(report)) => {
                let clicked = self.browser.show(ui, list.with("log"), &Log(report))?;
                Some(outermost(Log(report).entry(clicked).node))
            }
            (Tab::Items, Some(report)) => {
                let node = match subject.selected.and_then(|key| subject.draft.node(key)) {
                    Some(selected) => report.nodes.iter().find(|node| node.id == selected.id),
                    None => report.nodes.iter().filter(|node| node.is_last).max_by_key(|node| node.given() > 0),
                };
                let Some(node) = node else { return say(ui, "This node was not in that run.") };
                self.show_items(ui, list, node);
                None
            }
        }
    }

    fn show_writes(&mut self, ui: &mut Ui, list: Id, writes: &Writes) -> Option<String> {
        self.browser.show(ui, list, writes).map(|clicked| outermost(&writes.writes[clicked].node))
    }

    fn show_items(&mut self, ui: &mut Ui, list: Id, node: &NodeReport) {
        let picked = self.port.as_ref().filter(|(id, _)| *id == node.id).map(|(_, port)| *port);
        let chosen = picked.or_else(|| node.ports.iter().position(|port| port.count > 0)).unwrap_or(0);
        let port = node.ports.get(chosen);
        ui.horizontal(|ui| {
            ui.set_height(widgets::CONTROL_HEIGHT);
            ui.add_space(8.0);
            widgets::caption(ui, &node.id);
            widgets::help(ui, &format!("received {} and gave {}", count(node.received, "item"), node.given()));
            for (index, port) in node.ports.iter().enumerate().filter(|_| node.ports.len() > 1) {
                if ui
                    .add(Button::new("", &format!("{} · {}", port.name, port.count)).quiet().selected(index == chosen))
                    .clicked()
                {
                    self.port = Some((node.id.clone(), index));
                }
            }
            if let Some(port) = port.filter(|port| port.items.len() < port.count) {
                widgets::help(ui, &format!("(the first {} are kept)", port.items.len()));
            }
        });
        match port.filter(|port| !port.items.is_empty()) {
            Some(port) => {
                _ = self.browser.show(ui, list.with((&node.id, chosen)), &Items::new(&port.items, ui.available_width()))
            }
            None => _ = say(ui, &format!("No items here ({}).", state_name(node.state, true))),
        }
    }
}

/// The node on the canvas, for one that may be inside a sub-flow.
pub fn outermost(node: &str) -> String {
    node.split('/').next().unwrap_or_default().to_owned()
}

fn say(ui: &mut Ui, text: &str) -> Option<String> {
    widgets::nothing(ui, text);
    None
}

fn show_problems(ui: &mut Ui, problems: &[Problem]) -> Option<String> {
    if problems.is_empty() {
        return say(ui, "The flow has no problems.");
    }
    let theme = Theme::of(ui);
    let mut clicked = None;
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        for problem in problems {
            let row = ui.scope_builder(UiBuilder::new().sense(Sense::click()), |ui| {
                let is_active = ui.response().hovered() || ui.response().has_focus();
                let frame = Frame::new().inner_margin(Margin::symmetric(8, 6)).corner_radius(6);
                if is_active { frame.fill(theme.hover) } else { frame }.show(ui, |ui| {
                    ui.set_width(ui.available_width());
                    widgets::remark(ui, Tone::Error, &problem.message);
                    ui.horizontal(|ui| {
                        ui.add_space(22.0);
                        let place = format!(
                            "{}:{}   {}",
                            file_name(&problem.file),
                            problem.line,
                            tadka_flow::shorten(problem.text.trim(), 200)
                        );
                        ui.add(
                            egui::Label::new(RichText::new(place).monospace().size(11.5).color(theme.text_weak))
                                .truncate(),
                        );
                    });
                });
            });
            if widgets::labelled(row.response, &format!("Problem: {}", problem.message)).clicked() {
                clicked = problem.node.clone();
            }
        }
    });
    clicked
}

fn file_name(path: &str) -> &str {
    path.rsplit(std::path::is_separator).next().unwrap_or(path)
}
