//! Colours by role, read from `assets/themes`, and the egui style made from them.

use std::sync::LazyLock;

use egui::style::{ScrollStyle, WidgetVisuals};
use egui::{Color32, CornerRadius, Margin, Shadow, Stroke, Style, TextStyle, vec2};
use egui_phosphor::regular as icon;
use serde::{Deserialize, Deserializer};
use tadka_flow::Family;

use super::font;

macro_rules! roles {
    ($($(#[$doc:meta])* $role:ident),* $(,)?) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Theme {
            $($(#[$doc])* #[serde(deserialize_with = "hex")] pub $role: Color32,)*
        }
    };
}

roles! {
    canvas,
    /// The canvas's dots.
    grid,
    panel,
    /// Nodes, buttons, menus and dialogs.
    card,
    /// Behind text that can be edited or copied.
    field,
    hover,
    /// Between panels and rows.
    line,
    /// Around cards, fields and buttons.
    outline,
    shadow,
    /// Over the window while a dialog is open.
    backdrop,
    text,
    text_weak,
    text_hint,
    /// Behind the main button.
    accent,
    /// The accent where it is a letter or a thin line.
    accent_text,
    on_accent,
    selection,
    wire,
    /// A wire that items went along.
    wire_active,
    ok,
    running,
    write_held,
    warning,
    error,
    /// A field's name in data.
    code_name,
    /// A `{{ }}` in a setting, and an unknown part of a held write.
    code_hole,
    family_triggers,
    family_web,
    family_logic,
    family_data,
    family_files,
    family_system,
}

/// What a badge or a remark is telling the user.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Info,
    Ok,
    Running,
    Held,
    Warning,
    Error,
}

impl Tone {
    pub fn icon(self) -> &'static str {
        match self {
            Self::Info => icon::INFO,
            Self::Ok => icon::CHECK_CIRCLE,
            Self::Running => icon::CIRCLE_NOTCH,
            Self::Held => icon::HAND_PALM,
            Self::Warning => icon::WARNING,
            Self::Error => icon::WARNING_CIRCLE,
        }
    }
}

fn hex<'de, D: Deserializer<'de>>(source: D) -> Result<Color32, D::Error> {
    let text = String::deserialize(source)?;
    Color32::from_hex(&text).map_err(|_| serde::de::Error::custom(format!("{text:?} is not a colour")))
}

impl Theme {
    pub fn of(ui: &egui::Ui) -> &'static Self {
        Self::in_mode(egui::Theme::from_dark_mode(ui.visuals().dark_mode))
    }

    pub fn in_mode(mode: egui::Theme) -> &'static Self {
        static THEMES: LazyLock<[Theme; 2]> = LazyLock::new(|| {
            [include_str!("../../../assets/themes/dark.toml"), include_str!("../../../assets/themes/light.toml")]
                .map(|text| toml::from_str(text).expect("a compiled-in theme names every role"))
        });
        &THEMES[usize::from(mode == egui::Theme::Light)]
    }

    pub fn tone(&self, tone: Tone) -> Color32 {
        match tone {
            Tone::Info => self.text_weak,
            Tone::Ok => self.ok,
            Tone::Running => self.running,
            Tone::Held => self.write_held,
            Tone::Warning => self.warning,
            Tone::Error => self.error,
        }
    }

    /// A node of unknown type has no family.
    pub fn family(&self, family: Option<Family>) -> Color32 {
        match family {
            Some(Family::Triggers) => self.family_triggers,
            Some(Family::Web) => self.family_web,
            Some(Family::Logic) => self.family_logic,
            Some(Family::Data) => self.family_data,
            Some(Family::Files) => self.family_files,
            Some(Family::System) => self.family_system,
            None => self.text_weak,
        }
    }

    /// An opaque background for text in `colour`.
    pub fn tint(&self, colour: Color32) -> Color32 {
        self.panel.lerp_to_gamma(colour, 0.14)
    }

    pub(super) fn style(&self, mode: egui::Theme) -> Style {
        let mut style = mode.default_style();
        style.text_styles = [
            (TextStyle::Small, font::body(11.5)),
            (TextStyle::Body, font::body(13.0)),
            (TextStyle::Button, font::body(13.0)),
            (TextStyle::Heading, font::strong(16.0)),
            (TextStyle::Monospace, font::code(12.0)),
        ]
        .into();
        style.interaction.selectable_labels = false;

        let spacing = &mut style.spacing;
        spacing.item_spacing = vec2(6.0, 6.0);
        spacing.button_padding = vec2(9.0, 6.0);
        spacing.interact_size = vec2(28.0, 18.0);
        spacing.menu_margin = Margin::same(6);
        spacing.combo_height = 320.0;
        spacing.tooltip_width = 360.0;
        spacing.scroll = ScrollStyle { dormant_handle_opacity: 0.25, bar_width: 8.0, ..ScrollStyle::floating() };

        let visuals = &mut style.visuals;
        visuals.panel_fill = self.panel;
        visuals.window_fill = self.card;
        visuals.window_stroke = Stroke::new(1.0, self.outline);
        visuals.menu_corner_radius = CornerRadius::same(9);
        visuals.popup_shadow = Shadow { offset: [0, 6], blur: 20, spread: 0, color: self.shadow };
        visuals.extreme_bg_color = self.field;
        visuals.weak_text_color = Some(self.text_hint);
        visuals.selection.bg_fill = self.selection;
        visuals.selection.stroke = Stroke::new(1.0, self.accent_text);
        visuals.text_cursor.stroke = Stroke::new(1.5, self.accent_text);
        // A blinking cursor would keep an idle window repainting.
        visuals.text_cursor.blink = false;

        let widget = |fill, outline| WidgetVisuals {
            bg_fill: fill,
            weak_bg_fill: fill,
            bg_stroke: Stroke::new(1.0, outline),
            corner_radius: CornerRadius::same(6),
            fg_stroke: Stroke::new(1.0, self.text),
            expansion: 0.0,
        };
        visuals.widgets.noninteractive = widget(self.panel, self.line);
        visuals.widgets.inactive = widget(self.field, self.outline);
        visuals.widgets.hovered = widget(self.hover, self.text_hint);
        visuals.widgets.active = widget(self.hover, self.accent_text);
        visuals.widgets.open = widget(self.field, self.accent_text);
        style
    }
}
