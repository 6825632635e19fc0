//! The compiled-in fonts.

use egui::{FontData, FontDefinitions, FontFamily, FontId};

const STRONG: &str = "strong";
const ICONS: &str = "icons";

pub fn body(size: f32) -> FontId {
    FontId::proportional(size)
}

pub fn strong(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(STRONG.into()))
}

pub fn code(size: f32) -> FontId {
    FontId::monospace(size)
}

/// Icons have a family to themselves, because Inter has glyphs at some of their code points.
pub fn icon(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(ICONS.into()))
}

pub(super) fn definitions() -> FontDefinitions {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families.get(&FontFamily::Proportional).cloned().unwrap_or_default();
    let faces: [(FontFamily, &str, &'static [u8]); 4] = [
        (FontFamily::Proportional, "Inter", include_bytes!("../../../assets/fonts/Inter-Regular.otf")),
        (FontFamily::Name(STRONG.into()), "Inter SemiBold", include_bytes!("../../../assets/fonts/Inter-SemiBold.otf")),
        (FontFamily::Monospace, "JetBrains Mono", include_bytes!("../../../assets/fonts/JetBrainsMono-Regular.ttf")),
        (FontFamily::Name(ICONS.into()), "Phosphor", egui_phosphor::Variant::Regular.font_bytes()),
    ];
    for (family, name, bytes) in faces {
        fonts.font_data.insert(name.into(), FontData::from_static(bytes).into());
        fonts.families.insert(family, std::iter::once(name.to_owned()).chain(fallbacks.iter().cloned()).collect());
    }
    fonts
}
