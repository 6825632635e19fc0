//! How the window looks: themes, fonts, icons and the small widgets built from them.

pub mod font;
pub mod icons;
mod theme;
pub mod time;
pub mod widgets;

pub use theme::{Theme, Tone};

pub fn install(ctx: &egui::Context) {
    ctx.set_fonts(font::definitions());
    for mode in [egui::Theme::Dark, egui::Theme::Light] {
        ctx.set_style_of(mode, Theme::in_mode(mode).style(mode));
    }
    ctx.options_mut(|options| options.fallback_theme = egui::Theme::Dark);
}
