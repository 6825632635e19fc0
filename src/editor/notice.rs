//! A sentence that floats over the canvas for a few seconds.

use egui::{Align2, Area, Frame, Id, Order, Rect, vec2};

use crate::look::{Tone, widgets};

const SECONDS_SHOWN: f64 = 7.0;

pub struct Notice {
    tone: Tone,
    text: String,
    shown_at: Option<f64>,
}

impl Notice {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, text: text.into(), shown_at: None }
    }

    /// Whether it is still to be shown.
    pub fn show(&mut self, ctx: &egui::Context, canvas: Rect) -> bool {
        let now = ctx.input(|input| input.time);
        let seconds_left = *self.shown_at.get_or_insert(now) + SECONDS_SHOWN - now;
        if seconds_left <= 0.0 {
            return false;
        }
        ctx.request_repaint_after_secs(seconds_left as f32);
        Area::new(Id::new(("notice", &self.text)))
            .order(Order::Foreground)
            .interactable(false)
            .pivot(Align2::CENTER_BOTTOM)
            .fixed_pos(canvas.center_bottom() - vec2(0.0, 16.0))
            .show(ctx, |ui| {
                ui.set_max_width((canvas.width() - 64.0).clamp(200.0, 620.0));
                Frame::popup(ui.style()).inner_margin(12).show(ui, |ui| widgets::remark(ui, self.tone, &self.text));
            });
        true
    }
}
