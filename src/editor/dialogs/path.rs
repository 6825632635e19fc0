//! Asks for the path of a flow to open or save.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::time::{Duration, Instant};

use egui::text::{CCursor, CCursorRange};
use egui::{Align, Id, Layout, TextEdit};
use egui_phosphor::regular as icon;

use super::{Closed, buttons, confirm_or_cancel, focus_by_default, modal, was_entered};
use crate::draft::Draft;
use crate::look::Tone;
use crate::look::widgets::{self, Button};

#[derive(Clone, Copy, PartialEq)]
pub enum PathPurpose {
    Open,
    Save,
}

pub struct PathDialog {
    pub purpose: PathPurpose,
    pub error: Option<String>,
    /// Where a relative path starts.
    folder: PathBuf,
    text: String,
    is_new: bool,
    browser: Option<(Instant, Receiver<Option<PathBuf>>)>,
}

impl PathDialog {
    pub fn new(purpose: PathPurpose, draft: &Draft) -> Self {
        let folder = draft.flow_file().path.parent().map(Path::to_owned).unwrap_or_default();
        let text = match purpose {
            PathPurpose::Open => String::new(),
            PathPurpose::Save if draft.path().is_some() => draft.file_name(),
            PathPurpose::Save => file_name_for(draft.name()),
        };
        Self { purpose, error: None, folder, text, is_new: true, browser: None }
    }

    /// The dialog stays up after giving a path, so that a refusal can be shown in it.
    pub fn show(&mut self, ctx: &egui::Context) -> Closed<PathBuf> {
        let (title, verb) = match self.purpose {
            PathPurpose::Open => ("Open a flow", "Open"),
            PathPurpose::Save => ("Save the flow", "Save"),
        };
        let id = Id::new("path field");
        if std::mem::take(&mut self.is_new) {
            let mut state = egui::text_edit::TextEditState::default();
            let end = CCursor::new(self.text.chars().count());
            state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), end)));
            TextEdit::store_state(ctx, id, state);
            ctx.memory_mut(|memory| memory.request_focus(id));
        }
        let is_browsed = self.take_browsed();
        let closed = modal(ctx, title, 520.0, |ui| {
            let field = widgets::labelled(ui.add(widgets::field(&mut self.text, "flow.toml").id(id)), "Path");
            let is_entered = was_entered(&field);
            focus_by_default(&field);
            if field.changed() {
                self.error = None;
            }
            match &self.error {
                Some(why) => widgets::remark(ui, Tone::Error, why),
                None => widgets::help(ui, &format!("A full path, or one from `{}`", self.folder.display())),
            }
            let has_path = !self.text.trim().is_empty();
            let closed = buttons(ui, |ui| {
                let closed = confirm_or_cancel(ui, Button::new("", verb).enabled(has_path));
                let browse = Button::new(icon::FOLDER_OPEN, "Browse…").enabled(self.browser.is_none());
                if ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(browse)).inner.clicked() {
                    self.browse(ctx.clone());
                }
                closed
            });
            closed.or((has_path && (is_entered || is_browsed)).then_some(Some(())))
        })?;
        if closed.is_some() && self.names_a_folder() {
            self.error = Some("That is a folder. Add the name of a file.".into());
            return None;
        }
        Some(closed.map(|()| self.path()))
    }

    fn names_a_folder(&self) -> bool {
        matches!(self.text.trim().rsplit(std::path::is_separator).next(), Some("" | "." | ".." | "~"))
    }

    fn path(&self) -> PathBuf {
        let typed = self.text.trim();
        let path = match (typed.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(typed),
        };
        let needs_extension = match path.extension() {
            Some(extension) => self.purpose == PathPurpose::Save && !extension.eq_ignore_ascii_case("toml"),
            None => true,
        };

        if needs_extension { path.with_added_extension("toml") } else { path }
    }

    /// The desktop's dialog blocks, so it gets a thread.
    fn browse(&mut self, ctx: egui::Context) {
        let (sender, receiver) = channel();
        let (purpose, folder, name) = (self.purpose, self.folder.clone(), self.text.clone());
        std::thread::spawn(move || {
            let dialog = rfd::FileDialog::new().add_filter("Flows", &["toml"]).set_directory(folder);
            _ = sender.send(match purpose {
                PathPurpose::Open => dialog.pick_file(),
                PathPurpose::Save => dialog.set_file_name(name).save_file(),
            });
            ctx.request_repaint();
        });
        self.browser = Some((Instant::now(), receiver));
    }

    fn take_browsed(&mut self) -> bool {
        /// rfd answers alike for "cancelled" and "no dialog here", but nobody cancels this fast.
        const QUICKEST_CANCEL: Duration = Duration::from_millis(500);
        let Some((began, receiver)) = &self.browser else { return false };
        let chosen = match receiver.try_recv() {
            Err(TryRecvError::Empty) => return false,
            answer => answer.ok().flatten(),
        };
        match &chosen {
            Some(path) => self.text = path.display().to_string(),
            None if began.elapsed() < QUICKEST_CANCEL => {
                self.error = Some("This desktop offers no file browser. Type the path instead.".into());
            }
            None => {}
        }
        self.browser = None;
        chosen.is_some()
    }
}

fn file_name_for(flow_name: &str) -> String {
    let words: Vec<&str> =
        flow_name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{}.toml", if words.is_empty() { "flow".into() } else { words.join("-").to_lowercase() })
}
