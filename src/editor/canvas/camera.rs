//! Which part of the graph is in view.

use egui::emath::TSTransform;
use egui::{Pos2, Rangef, Rect, Vec2, vec2};

/// Text is drawn at its own size and then scaled, so zooming in further would blur it.
pub const ZOOM_RANGE: Rangef = Rangef { min: 0.15, max: 1.0 };
/// Clears the floating tools above a card and the badge below it.
const MARGIN: Vec2 = vec2(18.0, 56.0);

pub struct Camera {
    centre_in_graph: Pos2,
    pub zoom: f32,
    on_screen: Rect,
    /// The user has not moved the view since it was fitted, so it stays fitted as the canvas changes size.
    is_fitted: bool,
    wish: Option<Wish>,
}

enum Wish {
    Fit,
    /// Fit, but not so small that the text cannot be read.
    Refit,
    Reveal(Rect),
}

impl Default for Camera {
    fn default() -> Self {
        Self { centre_in_graph: Pos2::ZERO, zoom: 1.0, on_screen: Rect::ZERO, is_fitted: true, wish: Some(Wish::Refit) }
    }
}

impl Camera {
    pub fn fit(&mut self) {
        self.wish = Some(Wish::Fit);
    }

    pub fn reveal(&mut self, rect_in_graph: Rect) {
        self.wish = Some(Wish::Reveal(rect_in_graph));
    }

    pub fn centre_in_graph(&self) -> Pos2 {
        self.centre_in_graph
    }

    pub fn visible(&self) -> Rect {
        let size = self.on_screen.size().max(Vec2::splat(1.0)) / self.zoom;
        // On whole pixels, so that text and outlines stay sharp.
        Rect::from_min_size(((self.centre_in_graph - size / 2.0) * self.zoom).round() / self.zoom, size)
    }

    pub fn graph_from_screen(&self) -> TSTransform {
        let scaling = 1.0 / self.zoom;
        TSTransform::new(self.visible().min.to_vec2() - self.on_screen.min.to_vec2() * scaling, scaling)
    }

    /// Takes this frame's place on the screen and grants any wish. `cards` gives the bounds of all cards.
    pub fn aim(&mut self, on_screen: Rect, cards: impl FnOnce() -> Rect) {
        const SMALLEST_READABLE: f32 = 0.8;
        let is_resized = std::mem::replace(&mut self.on_screen, on_screen).size() != on_screen.size();
        let Some(wish) = self.wish.take().or((is_resized && self.is_fitted).then_some(Wish::Refit)) else { return };
        let all = Some(cards()).filter(Rect::is_finite).unwrap_or(Rect::ZERO);
        let zoom_to_fit =
            ZOOM_RANGE.clamp(((on_screen.size() - 2.0 * MARGIN) / all.size().max(Vec2::splat(1.0))).min_elem());
        match wish {
            Wish::Reveal(rect) if self.visible().contains_rect(rect.expand2(MARGIN / 2.0)) => {}
            Wish::Reveal(rect) if !self.is_fitted || zoom_to_fit < SMALLEST_READABLE => {
                let (wanted, visible) = (rect.expand2(MARGIN), self.visible());
                self.centre_in_graph +=
                    (wanted.max - visible.max).max(Vec2::ZERO) + (wanted.min - visible.min).min(Vec2::ZERO);
                self.is_fitted = false;
            }
            Wish::Refit => {
                self.zoom = zoom_to_fit.max(self.zoom.min(SMALLEST_READABLE));
                // A flow too large for the view is shown from its start.
                self.centre_in_graph = all.center().min(all.min + (on_screen.size() / 2.0 - MARGIN) / self.zoom);
            }
            Wish::Reveal(_) | Wish::Fit => {
                (self.centre_in_graph, self.zoom, self.is_fitted) = (all.center(), zoom_to_fit, true)
            }
        }
    }

    /// Takes over a pan or a zoom by the user.
    pub fn follow(&mut self, visible: Rect) {
        if visible != self.visible() && visible.is_finite() && visible.is_positive() {
            self.zoom = ZOOM_RANGE.clamp(self.on_screen.width() / visible.width());
            self.centre_in_graph = visible.center();
            self.is_fitted = false;
        }
    }
}
