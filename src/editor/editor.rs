//! The window's parts, and what each action does to them.

use std::path::PathBuf;

use egui::{CentralPanel, Frame, Panel, ViewportCommand};
use tadka_api::{Client, Command, Event};
use tadka_flow::{Catalogue, Problem, count};

use crate::action::Action;
use crate::canvas::{Canvas, Gesture, Marks};
use crate::checker::Checker;
use crate::dialogs::{Dialog, Inbox, InputDialog, Palette, ReplayDialog, Review, SecretsDialog, Verdict};
use crate::draft::Draft;
use crate::files::{Files, Next, Outcome};
use crate::form::Form;
use crate::line::Line;
use crate::live::{Errands, Live, strip};
use crate::look::{self, Theme, Tone, icons};
use crate::notice::Notice;
use crate::results::{Results, Subject, Tab, outermost};
use crate::runner::{Ending, Runner};
use crate::side::{History, Page, Wish, triggers};
use crate::toolbar;

pub struct Editor {
    catalogue_line: Line,
    catalogue: Option<Catalogue>,
    draft: Draft,
    files: Files,
    checker: Checker,
    runner: Runner,
    live: Live,
    errands: Errands,
    canvas: Canvas,
    page: Page,
    history: History,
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
            live: Live::new(line.another()),
            errands: Errands::new(line.another()),
            catalogue_line: line,
            page: Page::default(),
            history: History::default(),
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
            Some(Ending::Finished) => {
                let report = self.runner.report.as_ref();
                self.results.present(report);
                if let Some(key) = report.and_then(|report| self.draft.key_of(&outermost(&report.error.as_ref()?.node)))
                {
                    self.canvas.reveal(key);
                }
                self.live.refresh();
            }
            Some(Ending::Reread) => self.results.renew(),
            Some(Ending::Problems(problems)) => self.take_problems(problems),
            Some(Ending::Refused(why)) => self.tell(Tone::Error, why),
            None => {}
        }
        self.follow_errands();
        if self.live.poll(&self.draft) {
            self.runner.follow(&self.live.runs);
        }
    }

    fn follow_errands(&mut self) {
        match self.errands.poll() {
            Some(Event::Refused(why)) => self.tell(Tone::Error, why),
            Some(Event::Finished(report)) => {
                let why = report.error.map(|error| format!(": {error}")).unwrap_or_default();
                self.tell(icons::of_status(report.status).0, format!("Run {} {}{why}", report.id, report.status));
            }
            Some(_) => {}
            None => return,
        }
        self.live.refresh();
    }

    fn take_problems(&mut self, problems: Vec<Problem>) {
        self.checker.problems = problems;
        self.point_to_problems();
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
                self.errands.stop();
            }
            Some(Outcome::Run) => self.start_run(false),
            Some(Outcome::Review) => {
                let (line, is_live) = (self.catalogue_line.another(), self.live.flow().is_some());
                let review = Review::new(line, self.draft.flow_file().path, self.runner.input.clone(), is_live);
                self.dialog = Some(Dialog::Review(review));
            }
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
            Action::EditSettings => {
                self.page = Page::Settings;
                self.form.take_focus();
            }
            Action::Secrets => self.dialog = Some(Dialog::Secrets(SecretsDialog::new(self.catalogue_line.another()))),
            Action::Input => self.dialog = Some(Dialog::Input(InputDialog::new(self.runner.input.as_ref()))),
            Action::DryRun => self.start_run(true),
            Action::Run if self.runner.is_running() => {}
            Action::Run | Action::Review | Action::Replay if self.checker.has_found_problems_in(&self.draft) => {
                self.point_to_problems()
            }
            Action::Run if self.draft.is_on_disk() => self.start_run(false),
            // Stored state is keyed by the flow's path.
            Action::Run => self.files.save(&self.draft, Some(Next::Run)),
            Action::Stop => self.runner.stop(),
            Action::Decide(decision) => self.runner.decide(decision),
            Action::ShowSent => self.runner.reread(),
            // Saving also notices a change made elsewhere, so the review is of the flow that the window shows.
            Action::Review => self.files.save(&self.draft, Some(Next::Review)),
            Action::Disable => self.errands.send(Command::Disable { path: self.draft.flow_file().path }, None),
            Action::Inbox => {
                self.dialog = Some(Dialog::Inbox(Box::new(Inbox::new(self.catalogue_line.another(), &self.live))));
            }
            Action::Replay => {
                let dialog = ReplayDialog::new(self.catalogue_line.another(), self.draft.flow_file());
                self.dialog = Some(Dialog::Replay(dialog));
            }
        }
    }

    fn grant(&mut self, wish: Wish) {
        match wish {
            Wish::Open(_) if self.runner.is_running() => {
                self.tell(Tone::Warning, "Stop the run before you open another.");
            }
            Wish::Open(run) => self.runner.open_past(&run.id),
            Wish::OlderRuns => self.live.list_older_runs(),
            Wish::Limit(limit) => self.errands.send(Command::History { limit: Some(limit) }, None),
        }
    }

    fn show_side(&mut self, ui: &mut egui::Ui, actions: &mut Vec<Action>) {
        let ui = &mut self.page.choose(ui);
        let wish = match (self.page, &self.catalogue) {
            (Page::Settings, Some(catalogue)) => {
                let selected = self.canvas.selected_node();
                return self.form.show(ui, &mut self.draft, catalogue, selected, &self.checker.problems);
            }
            (Page::Settings, None) => None,
            (Page::Triggers, _) => triggers::show(ui, &self.live).map(Wish::Open),
            (Page::History, _) => self.history.show(ui, &self.live, self.runner.kept_run(), actions),
        };
        wish.into_iter().for_each(|wish| self.grant(wish));
    }

    fn show_panels(&mut self, ui: &mut egui::Ui, actions: &mut Vec<Action>) -> egui::Rect {
        let theme = Theme::of(ui);
        let panel = Frame::new().fill(theme.panel);
        Panel::top("toolbar")
            .exact_size(48.0)
            .frame(panel.inner_margin(egui::Margin::symmetric(10, 0)))
            .show(ui, |ui| toolbar::show(ui, &mut self.draft, &self.runner, &self.live, actions));
        if self.catalogue.is_none() || self.files.is_opening() {
            return CentralPanel::no_frame().frame(Frame::new().fill(theme.canvas)).show(ui, |ui| ui.max_rect()).inner;
        }

        let width = ui.available_width();
        Panel::right("side")
            .default_size((width * 0.24).round().min(400.0))
            .size_range(300.0..=(width * 0.5).max(300.0))
            .frame(panel)
            .show(ui, |ui| self.show_side(ui, actions));
        if let Some(flow) = self.live.flow() {
            Panel::top("live")
                .exact_size(42.0)
                .frame(panel.inner_margin(egui::Margin::symmetric(12, 0)))
                .show(ui, |ui| strip::show(ui, &self.live, flow, actions));
        }

        let selected = self.canvas.selected_node();
        let subject = Subject { draft: &self.draft, runner: &self.runner, problems: &self.checker.problems, selected };
        if let Some(key) = self.results.show(ui, &subject, actions).and_then(|id| self.draft.key_of(&id)) {
            self.canvas.select(key);
        }

        let marks = Marks::new(&self.runner, &self.draft, &self.checker.problems, &self.live);
        let area = ui.available_rect_before_wrap();
        let Some(catalogue) = &self.catalogue else { return area };
        let canvas = CentralPanel::no_frame().frame(Frame::new().fill(theme.canvas));
        match canvas.show(ui, |ui| self.canvas.show(ui, &mut self.draft, catalogue, &marks, actions)).inner {
            Some(Gesture::ClickedNode) => {
                if self.runner.report.is_some() {
                    self.results.open(Tab::Items);
                }
                // Someone who is going through past runs wants the node's items, and the list to stay.
                if self.page != Page::History || self.runner.past_run().is_none() {
                    self.page = Page::Settings;
                }
            }
            Some(Gesture::AskedForNode(spot)) => self.dialog = Some(Dialog::Palette(Palette::new(spot))),
            Some(Gesture::Refused(why)) => self.tell(Tone::Error, why),
            None => {}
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
                    self.page = Page::Settings;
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
            Dialog::Review(dialog) => {
                let Some(verdict) = dialog.show(ctx) else { return };
                match verdict {
                    Some(Verdict::Enabled) => self.page = Page::Triggers,
                    Some(Verdict::Problems(problems)) => self.take_problems(problems),
                    None => {}
                }
                self.live.refresh();
            }
            Dialog::Inbox(dialog) => {
                if dialog.show(ctx, &self.live, &mut self.errands).is_none() {
                    return;
                }
            }
            Dialog::Replay(dialog) => {
                let Some(problems) = dialog.show(ctx) else { return };
                problems.into_iter().for_each(|problems| self.take_problems(problems));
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
        } else if self.is_quitting && (self.runner.is_dry || !self.runner.is_running()) && !self.errands.is_busy() {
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
        // The file may have been edited elsewhere, which the host does not watch for.
        if ctx.input(|input| input.events.contains(&egui::Event::WindowFocused(true))) {
            self.live.refresh();
        }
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
