//! Opening and saving, with the questions that keep work from being lost.

use std::path::PathBuf;

use tadka_api::{Command, Event};

use crate::dialogs::{PathDialog, PathPurpose, Question};
use crate::draft::{Draft, Version};
use crate::line::Line;

/// What the user was about to do when a save came in between.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    New,
    Open,
    Reload,
    Quit,
    Run,
    Review,
}

pub enum Outcome {
    /// The draft is another flow now.
    Replaced,
    /// The file given at the start could not be read, so the draft is an empty flow with that path.
    StartedEmpty(String),
    Refused(String),
    Quit,
    Run,
    Review,
}

enum Step {
    Idle,
    AskingToSave(Next),
    AskingForPath(PathDialog),
    AskingToOverwrite(PathBuf),
}

enum Awaited {
    FirstOpen,
    Open,
    Save(Version),
}

pub struct Files {
    line: Line,
    awaited: Awaited,
    step: Step,
    after_save: Option<Next>,
}

impl Files {
    pub fn new(mut line: Line, first: Option<PathBuf>) -> Self {
        if let Some(path) = first {
            line.ask(Command::Open { path });
        }
        Self { line, awaited: Awaited::FirstOpen, step: Step::Idle, after_save: None }
    }

    pub fn is_asking(&self) -> bool {
        !matches!(self.step, Step::Idle)
    }

    pub fn is_opening(&self) -> bool {
        self.line.is_busy() && !matches!(self.awaited, Awaited::Save(_))
    }

    /// Leaves the flow, once any unsaved work is saved or given up.
    pub fn leave(&mut self, draft: &mut Draft, next: Next) -> Option<Outcome> {
        if draft.has_unsaved_work() {
            self.step = Step::AskingToSave(next);
            return None;
        }
        self.go_on(draft, next)
    }

    pub fn save(&mut self, draft: &Draft, next: Option<Next>) {
        match draft.path() {
            Some(path) => self.write(draft, path.to_owned(), false),
            None => self.save_as(draft),
        }
        self.after_save = next;
    }

    pub fn save_as(&mut self, draft: &Draft) {
        self.after_save = None;
        self.step = Step::AskingForPath(PathDialog::new(PathPurpose::Save, draft));
    }

    pub fn poll(&mut self, draft: &mut Draft) -> Option<Outcome> {
        let event = self.line.answer()?;
        match (event, std::mem::replace(&mut self.awaited, Awaited::Open)) {
            (Event::Opened { path, text }, _) => {
                self.step = Step::Idle;
                *draft = Draft::opened(path, text);
                Some(Outcome::Replaced)
            }
            (Event::Saved { path }, Awaited::Save(version)) => {
                self.step = Step::Idle;
                draft.mark_saved(path, version);
                match self.after_save.take()? {
                    Next::Run => Some(Outcome::Run),
                    Next::Review => Some(Outcome::Review),
                    next => self.leave(draft, next),
                }
            }
            (Event::SaveConflict { path }, _) => {
                self.step = Step::AskingToOverwrite(path);
                None
            }
            (Event::Refused(why), Awaited::FirstOpen) => Some(Outcome::StartedEmpty(why)),
            (Event::Refused(why), _) => match &mut self.step {
                Step::AskingForPath(dialog) => {
                    dialog.error = Some(why);
                    None
                }
                _ => Some(Outcome::Refused(why)),
            },
            _ => None,
        }
    }

    pub fn show(&mut self, ctx: &egui::Context, draft: &mut Draft) -> Option<Outcome> {
        match &mut self.step {
            Step::Idle => None,
            &mut Step::AskingToSave(next) => self.ask_to_save(ctx, draft, next),
            Step::AskingToOverwrite(path) => {
                let path = path.clone();
                self.ask_to_overwrite(ctx, draft, path)
            }
            Step::AskingForPath(dialog) => {
                match (dialog.show(ctx)?, dialog.purpose) {
                    (Some(path), PathPurpose::Open) => self.read(path),
                    (Some(path), PathPurpose::Save) => self.write(draft, path, false),
                    (None, _) => self.step = Step::Idle,
                }
                None
            }
        }
    }

    fn ask_to_save(&mut self, ctx: &egui::Context, draft: &mut Draft, next: Next) -> Option<Outcome> {
        let text = format!("{} has changes that are not saved.", draft.file_name());
        let answers = [("Save", true), ("Don't save", false)];
        let answer = Question { title: "Save your changes?", text, answers: &answers }.show(ctx)?;
        self.step = Step::Idle;
        if answer? {
            self.save(draft, Some(next));
            return None;
        }
        self.go_on(draft, next)
    }

    fn ask_to_overwrite(&mut self, ctx: &egui::Context, draft: &mut Draft, path: PathBuf) -> Option<Outcome> {
        #[derive(Clone, Copy)]
        enum Answer {
            SaveAs,
            Overwrite,
        }
        let (title, what_is_lost) = if draft.has_file_at(&path) {
            ("The file has changed", "was changed outside this window. Overwriting it loses those changes")
        } else {
            ("That file exists", "is there already. Overwriting it loses what it holds")
        };
        let answers = [("Save elsewhere", Answer::SaveAs), ("Overwrite", Answer::Overwrite)];
        let answer =
            Question { title, text: format!("{} {what_is_lost}.", path.display()), answers: &answers }.show(ctx)?;
        self.step = Step::Idle;
        match answer? {
            Answer::Overwrite => self.write(draft, path, true),
            Answer::SaveAs => self.step = Step::AskingForPath(PathDialog::new(PathPurpose::Save, draft)),
        }
        None
    }

    fn go_on(&mut self, draft: &mut Draft, next: Next) -> Option<Outcome> {
        match next {
            Next::New => {
                // An answer still on its way is about the flow being left.
                self.line = self.line.another();
                *draft = Draft::empty(None);
                return Some(Outcome::Replaced);
            }
            Next::Open => self.step = Step::AskingForPath(PathDialog::new(PathPurpose::Open, draft)),
            Next::Reload => self.read(draft.path()?.to_owned()),
            Next::Quit => return Some(Outcome::Quit),
            Next::Run => return Some(Outcome::Run),
            Next::Review => return Some(Outcome::Review),
        }
        None
    }

    fn read(&mut self, path: PathBuf) {
        self.awaited = Awaited::Open;
        self.line.ask(Command::Open { path });
    }

    fn write(&mut self, draft: &Draft, path: PathBuf, overwrite: bool) {
        // A second save sent before the first is answered would take the first for someone else's change.
        if self.line.is_busy() {
            return;
        }
        let (save, version) = draft.save_to(path, overwrite);
        self.awaited = Awaited::Save(version);
        self.line.ask(Command::Save(save));
    }
}
