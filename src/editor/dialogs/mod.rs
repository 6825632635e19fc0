//! Dialogs inside the window, so that they need nothing from the desktop.

mod inbox;
mod input;
mod palette;
mod path;
mod replay;
mod review;
mod secrets;

use egui::{Align2, Frame, Id, Key, Modal, Modifiers, Response, Sense, Ui, UiBuilder, vec2};
pub use inbox::Inbox;
pub use input::InputDialog;
pub use palette::Palette;
pub use path::{PathDialog, PathPurpose};
pub use replay::ReplayDialog;
pub use review::{Review, Verdict};
pub use secrets::SecretsDialog;

use crate::look::Theme;
use crate::look::widgets::{self, Button};

pub enum Dialog {
    Palette(Palette),
    Input(InputDialog),
    Secrets(SecretsDialog),
    Review(Review),
    Inbox(Box<Inbox>),
    Replay(ReplayDialog),
}

/// `None` while the dialog is open; then `Some(None)` if it was cancelled.
pub type Closed<T> = Option<Option<T>>;

const WIDEST_SMALL: f32 = 600.0;
/// The share of the window's height that is left above a large dialog, and below it.
const LARGE_MARGIN: f32 = 0.07;

fn modal<T>(ctx: &egui::Context, title: &str, width: f32, content: impl FnOnce(&mut Ui) -> Closed<T>) -> Closed<T> {
    let theme = Theme::in_mode(ctx.theme());
    let id = Id::new(("dialog", title));
    let top = ctx.content_rect().height() * if width > WIDEST_SMALL { LARGE_MARGIN } else { 0.13 };
    // Held by its top, so that it does not jump as an error or a shorter list changes its height.
    let area = Modal::default_area(id).anchor(Align2::CENTER_TOP, vec2(0.0, top));
    let frame = Frame::popup(&ctx.global_style()).fill(theme.panel).corner_radius(12).inner_margin(18);
    let shown = Modal::new(id).area(area).frame(frame).backdrop_color(theme.backdrop).show(ctx, |ui| {
        ui.set_width(width);
        ui.spacing_mut().item_spacing.y = 8.0;
        ui.heading(title);
        content(ui)
    });
    let is_cancelled = shown.should_close();
    shown.inner.or(is_cancelled.then_some(None))
}

/// Wide enough for a list beside its chosen entry.
fn large_modal<T>(ctx: &egui::Context, title: &str, content: impl FnOnce(&mut Ui) -> Closed<T>) -> Closed<T> {
    modal(ctx, title, (ctx.content_rect().width() - 120.0).clamp(WIDEST_SMALL + 1.0, 920.0), content)
}

/// What is left for a list in a large dialog whose other parts take `rest`.
fn list_height(ui: &Ui, rest: f32) -> f32 {
    (ui.ctx().content_rect().height() * (1.0 - 2.0 * LARGE_MARGIN) - rest).max(120.0)
}

fn with_height<T>(ui: &mut Ui, height: f32, content: impl FnOnce(&mut Ui) -> T) -> T {
    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::hover());
    content(&mut ui.new_child(UiBuilder::new().max_rect(area)))
}

/// The row at the foot of a dialog, filled from the right.
fn buttons<T>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> T) -> T {
    ui.add_space(6.0);
    widgets::row_from_right(ui, content)
}

/// The main button, then Cancel.
fn confirm_or_cancel(ui: &mut Ui, confirm: Button) -> Closed<()> {
    let is_confirmed = ui.add(confirm.primary()).clicked();
    let is_cancelled = ui.add(Button::new("", "Cancel")).clicked();
    (is_confirmed || is_cancelled).then_some(is_confirmed.then_some(()))
}

/// Gives `first` the keyboard while nothing else in the dialog has it.
fn focus_by_default(first: &Response) {
    let focused = first.ctx.memory(|memory| memory.focused()).and_then(|id| first.ctx.read_response(id));
    if focused.is_none_or(|focused| focused.layer_id != first.layer_id) {
        first.request_focus();
    }
}

fn was_entered(field: &Response) -> bool {
    field.lost_focus() && field.ctx.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Enter))
}

pub struct Question<'a, T> {
    pub title: &'a str,
    pub text: String,
    /// The first is the safe one, which Enter gives.
    pub answers: &'a [(&'a str, T)],
}

impl<T: Copy> Question<'_, T> {
    pub fn show(&self, ctx: &egui::Context) -> Closed<T> {
        modal(ctx, self.title, 420.0, |ui| {
            ui.label(&self.text);
            buttons(ui, |ui| {
                let mut closed = None;
                for (index, (label, answer)) in self.answers.iter().enumerate() {
                    let button = Button::new("", label);
                    let response = ui.add(if index == 0 { button.primary() } else { button });
                    if index == 0 {
                        focus_by_default(&response);
                    }
                    closed = closed.or(response.clicked().then_some(Some(*answer)));
                }
                closed.or(ui.add(Button::new("", "Cancel").quiet()).clicked().then_some(None))
            })
        })
    }
}
