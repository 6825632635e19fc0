//! The window's parts, and what each action does to them.

use std::path::PathBuf;

use egui::{CentralPanel, Frame, Panel, ViewportCommand};
use tadka_api::{Client, Command, Event, Uncertain};
use tadka_flow::{Catalogue, count};

use crate::action::Action;
use crate::canvas::{Canvas, Gesture, Marks};
use crate::checker::Checker;
use crate::dialogs::{Dialog, InputDialog, Palette, SecretsDialog};
use crate::draft::Draft;
use crate::files::{Files, Next, Outcome};
use crate::form::Form;
use crate::line::Line;
use crate::look::{self, Theme, Tone};
use crate::notice::Notice;
use crate::results::{Results, Subject, Tab};
use crate::runner::{Ending, Runner};
use crate::toolbar;

pub struct Editor {
    catalogue_line: Line,
    catalogue: Option<Catalogue>,
    draft: Draft,
    files: Files,
    checker: Checker,
    runner: Runner,
    canvas: Canvas,
    form: Form,
    results: Results,
    dialog: Option<Dialog>,
    notice: Option<Notice>,
    title: String,
    /// Unsaved work has been dealt with, and the window closes once no live run is going on.
    is_quitting: bool,
}

impl Editor {
    pub fn new(ctx: &egui::Context, client: Client, flow: Option<PathBuf>) -> Self {
        look::install(ctx);
        let flow = flow.map(|path| std::path::absolute(&path).unwrap_or(path));
        let mut line = Line::new(ctx, client);
        line.ask(Command::Catalogue);
        Self {
            catalogue: None,
            draft: Draft::empty(flow.clone()),
            files: Files::new(line.another(), flow),
            checker: Checker::new(line.another()),
            runner: Runner::new(line.another()),
            catalogue_line: line,
            canvas: Canvas::default(),
            form: Form::default(),
            results: Results::default(),
            dialog: None,
            notice: None,
            title: String::new(),
            is_quitting: false,
        }
    }

    fn tell(&mut self, tone: Tone, text: impl Into<String>) {
        self.notice = Some(Notice::new(tone, text));
    }

    fn read_answers(&mut self) {
        match self.catalogue_line.answer() {
            Some(Event::Catalogue(catalogue)) => self.catalogue = Some(catalogue),
            Some(Event::Refused(why)) => self.tell(Tone::Error, why),
            _ => {}
        }
        let outcome = self.files.poll(&mut self.draft);
        self.follow_files(outcome);
        self.checker.follow(&self.draft);
        match self.runner.poll() {
            Some(Ending::Finished) => self.results.present(self.runner.report.as_ref()),
            Some(Ending::Problems(problems)) => {
                self.checker.problems = problems;
                self.point_to_problems();
            }
            Some(Ending::Refused(why)) => self.tell(Tone::Error, why),
            None => {}
        }
    }

    fn point_to_problems(&mut self) {
        self.tell(Tone::Error, format!("Nothing ran: the flow has {}.", count(self.checker.problems.len(), "problem")));
        self.results.open(Tab::Problems);
    }

    fn follow_files(&mut self, outcome: Option<Outcome>) {
        match outcome {
            Some(Outcome::Replaced) => {
                self.runner = Runner::new(self.catalogue_line.another());
                self.checker = Checker::new(self.catalogue_line.another());
                self.canvas = Canvas::default();
                self.results = Results::default();
                self.notice = None;
                if self.draft.is_broken() {
                    self.results.open(Tab::Problems);
                }
            }
            Some(Outcome::StartedEmpty(why)) => self.tell(Tone::Info, format!("Starting with an empty flow ({why}).")),
            Some(Outcome::Refused(why)) => self.tell(Tone::Error, why),
            Some(Outcome::Quit) => {
                self.is_quitting = true;
                self.runner.stop();
            }
            Some(Outcome::Run) => self.start_run(false),
            None => {}
        }
    }

    fn start_run(&mut self, is_dry: bool) {
        if !self.runner.is_running() {
            self.notice = None;
            self.runner.start(&self.draft, is_dry);
        }
    }

    fn leave(&mut self, next: Next) {
        if self.runner.is_running() && next != Next::Quit {
            return self.tell(Tone::Warning, "Stop the run before you leave this flow.");
        }
        self.dialog = None;
        let outcome = self.files.leave(&mut self.draft, next);
        self.follow_files(outcome);
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::New => self.leave(Next::New),
            Action::Open => self.leave(Next::Open),
            Action::Reload => self.leave(Next::Reload),
            Action::Quit => self.leave(Next::Quit),
            Action::Save => self.files.save(&self.draft, None),
            Action::SaveAs => self.files.save_as(&self.draft),
            Action::Undo => self.draft.undo(),
            Action::Redo => self.draft.redo(),
            Action::AddNode if self.draft.is_broken() => {}
            Action::AddNode => self.dialog = Some(Dialog::Palette(Palette::new(self.canvas.spot_after_selection()))),
            Action::Delete => self.canvas.delete_selection(&mut self.draft),
            Action::Fit => self.canvas.fit(),
            Action::SelectAll => self.canvas.select_all(),
            Action::SelectNext => self.canvas.select_neighbour(1),
            Action::SelectPrevious => self.canvas.select_neighbour(-1),
            Action::EditSettings => self.form.take_focus(),
            Action::Secrets => self.dialog = Some(Dialog::Secrets(SecretsDialog::new(self.catalogue_line.another()))),
            Action::Input => self.dialog = Some(Dialog::Input(InputDialog::new(self.runner.input.as_ref()))),
            Action::DryRun => self.start_run(true),
            Action::Run if self.runner.is_running() => {}
            Action::Run if self.checker.has_found_problems_in(&self.draft) => self.point_to_problems(),
            Action::Run if self.draft.is_on_disk() => self.start_run(false),
            // Stored state is keyed by the flow's path.
            Action::Run => self.files.save(&self.draft, Some(Next::Run)),
            Action::Stop => self.runner.stop(),
            Action::Resend => self.runner.resume(Uncertain::Resend),
            Action::Skip => self.runner.resume(Uncertain::Skip),
        }
    }

    fn show_panels(&mut self, ui: &mut egui::Ui, actions: &mut Vec<Action>) -> egui::Rect {
        let theme = Theme::of(ui);
        let panel = Frame::new().fill(theme.panel);
        Panel::top("toolbar")
            .exact_size(48.0)
            .frame(panel.inner_margin(egui::Margin::symmetric(10, 0)))
            .show(ui, |ui| toolbar::show(ui, &mut self.draft, &self.runner, actions));
        let Some(catalogue) = self.catalogue.as_ref().filter(|_| !self.files.is_opening()) else {
            return CentralPanel::no_frame().frame(Frame::new().fill(theme.canvas)).show(ui, |ui| ui.max_rect()).inner;
        };

        let selected = self.canvas.selected_node();
        let width = ui.available_width();
        Panel::right("form")
            .default_size((width * 0.26).round().min(400.0))
            .size_range(300.0..=(width * 0.5).max(300.0))
            .frame(panel)
            .show(ui, |ui| {
                self.form.show(ui, &mut self.draft, catalogue, selected, &self.checker.problems);
            });

        let subject = Subject { draft: &self.draft, runner: &self.runner, problems: &self.checker.problems, selected };
        if let Some(key) = self.results.show(ui, &subject, actions).and_then(|id| self.draft.key_of(&id)) {
            self.canvas.select(key);
        }

        let marks = Marks::new(&self.runner, &self.draft, &self.checker.problems);
        let area = ui.available_rect_before_wrap();
        let canvas = CentralPanel::no_frame().frame(Frame::new().fill(theme.canvas));
        match canvas.show(ui, |ui| self.canvas.show(ui, &mut self.draft, catalogue, &marks, actions)).inner {
            Some(Gesture::ClickedNode) if self.runner.report.is_some() => self.results.open(Tab::Items),
            Some(Gesture::AskedForNode(spot)) => self.dialog = Some(Dialog::Palette(Palette::new(spot))),
            Some(Gesture::Refused(why)) => self.tell(Tone::Error, why),
            Some(Gesture::ClickedNode) | None => {}
        }
        area
    }

    fn show_dialogs(&mut self, ctx: &egui::Context) {
        let outcome = self.files.show(ctx, &mut self.draft);
        self.follow_files(outcome);
        let (Some(dialog), Some(catalogue)) = (&mut self.dialog, &self.catalogue) else { return };
        match dialog {
            Dialog::Palette(palette) => {
                let Some(choice) = palette.show(ctx, catalogue) else { return };
                if let Some(node_type) = choice {
                    self.canvas.add(&mut self.draft, node_type, &palette.spot);
                }
            }
            Dialog::Input(dialog) => {
                let Some(choice) = dialog.show(ctx) else { return };
                if let Some(input) = choice {
                    self.runner.input = input;
                }
            }
            Dialog::Secrets(dialog) => {
                if dialog.show(ctx).is_none() {
                    return;
                }
                self.checker.check_again();
            }
        }
        self.dialog = None;
        ctx.request_repaint();
    }

    fn manage_window(&mut self, ctx: &egui::Context) {
        // Asking a second time closes at once, even if a write is still in flight.
        if ctx.input(|input| input.viewport().close_requested()) && !self.is_quitting {
            ctx.send_viewport_cmd(ViewportCommand::CancelClose);
            self.leave(Next::Quit);
            ctx.request_repaint();
        } else if self.is_quitting && (self.runner.is_dry || !self.runner.is_running()) {
            ctx.send_viewport_cmd(ViewportCommand::Close);
        }
        let mark = if self.draft.has_unsaved_work() { "• " } else { "" };
        let title = format!("{mark}{} - Tadka", self.draft.file_name());
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for Editor {
    /// Also called while the window is hidden, when it can still be asked to close.
    fn logic(&mut self, ctx: &egui::Context, _: &mut eframe::Frame) {
        self.read_answers();
        self.manage_window(ctx);
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        let ctx = ui.ctx().clone();
        let revision = self.draft.revision();
        let is_asking = self.dialog.is_some() || self.files.is_asking();
        let mut actions = if is_asking { Vec::new() } else { Action::pressed(&ctx) };
        let canvas_area = self.show_panels(ui, &mut actions);
        self.show_dialogs(&ctx);
        self.notice.take_if(|notice| !notice.show(&ctx, canvas_area));
        // After the fields, so that a save or a run includes what was typed in the same frame.
        actions.iter().for_each(|action| self.act(*action));
        if !actions.is_empty() || revision != self.draft.revision() || self.is_quitting && !self.runner.is_running() {
            ctx.request_repaint();
        }
    }
}
