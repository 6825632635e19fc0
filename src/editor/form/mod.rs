//! The selected node's settings, generated from its type's declaration alone.

mod cell;
mod field;
mod rows;
mod wires;

use egui::{Frame, Id, Margin, RichText, ScrollArea, Ui};
use egui_graph::NodeId;
use egui_phosphor::regular as icon;
use field::Field;
use tadka_flow::{Catalogue, Document, Kind, NodeEntry, NodeType, Problem, Setting};

use crate::action::Action;
use crate::draft::Draft;
use crate::look::widgets::{self, Button};
use crate::look::{Theme, Tone, font, icons};

const BETWEEN_FIELDS: f32 = 12.0;

#[derive(Default)]
pub struct Form {
    /// The node and the revision that the fields show. They keep half-typed text until either changes elsewhere.
    filled_from: Option<(NodeId, u64)>,
    id_text: String,
    id_error: Option<String>,
    wire_error: Option<String>,
    own: Vec<Field>,
    common: Vec<Field>,
    shows_common: bool,
    wants_focus: bool,
}

impl Form {
    pub fn take_focus(&mut self) {
        self.wants_focus = true;
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        draft: &mut Draft,
        catalogue: &Catalogue,
        selected: Option<NodeId>,
        problems: &[Problem],
    ) {
        let wants_focus = std::mem::take(&mut self.wants_focus);
        ScrollArea::vertical().id_salt(selected).auto_shrink(false).animated(false).show(ui, |ui| {
            Frame::new().inner_margin(Margin::same(16)).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 5.0;
                let Some((key, node)) = selected.and_then(|key| Some((key, draft.node(key)?.clone()))) else {
                    return show_guide(ui);
                };
                if self.filled_from != Some((key, draft.revision())) {
                    self.fill(&node, catalogue);
                }
                let problems: Vec<&Problem> =
                    problems.iter().filter(|problem| problem.node.as_ref() == Some(&node.id)).collect();
                let id = Id::new(("form", key));
                if wants_focus {
                    ui.memory_mut(|memory| memory.request_focus(id));
                }
                self.show_heading(ui, id, draft, &node, catalogue.get(&node.type_name));
                self.show_settings(ui, id, draft, catalogue, &node, &problems);
                self.filled_from = Some((key, draft.revision()));
            });
        });
    }

    fn fill(&mut self, node: &NodeEntry, catalogue: &Catalogue) {
        let node_type = catalogue.get(&node.type_name);
        let declared = node_type.map_or(&[][..], |node_type| &node_type.settings);
        let example = node_type.and_then(|node_type| {
            Document::parse(&format!("[nodes.example]\n{}", node_type.example)).ok()?.nodes().pop()
        });
        let field = |setting: Setting| {
            let example = example.as_ref().and_then(|example| example.settings.get(&setting.name));
            let value = node.settings.get(&setting.name);
            Field::new(setting, value, example)
        };
        let is_among = |settings: &[Setting], name: &str| settings.iter().any(|setting| setting.name == name);
        // A misspelt setting, or any of an unknown type, is still there to be read and removed.
        let strays =
            node.settings.keys().filter(|name| !is_among(declared, name) && !is_among(&catalogue.common, name));
        let strays = strays.map(|name| Setting {
            name: name.clone(),
            help: "Empty this setting to remove it.".into(),
            kind: Kind::Json,
            required: false,
            default: None,
        });
        self.own = declared.iter().cloned().chain(strays).map(field).collect();
        self.common =
            catalogue.common.iter().filter(|setting| !is_among(declared, &setting.name)).cloned().map(field).collect();
        (self.id_text, self.id_error, self.wire_error) = (node.id.clone(), None, None);
    }

    fn show_heading(&mut self, ui: &mut Ui, id: Id, draft: &mut Draft, node: &NodeEntry, node_type: Option<&NodeType>) {
        let theme = Theme::of(ui);
        let colour = theme.family(node_type.map(|node_type| node_type.family));
        ui.horizontal(|ui| {
            widgets::tile(ui, icons::of_type(node_type), colour);
            let field = widgets::field(&mut self.id_text, "").id(id).font(font::strong(14.0));
            let response = widgets::labelled(ui.add(field), "Node id");
            if response.changed() {
                self.id_error = draft.rename(id, &node.id, &self.id_text).err().map(|why| why.to_string());
            } else if !response.has_focus() {
                (self.id_text, self.id_error) = (node.id.clone(), None);
            }
        });
        self.id_error.iter().for_each(|why| widgets::remark(ui, Tone::Error, why));
        ui.add_space(2.0);
        if let Some(node_type) = node_type {
            ui.scope(|ui| widgets::help(ui, &format!("`{}` · {}", node_type.name, node_type.summary())))
                .response
                .on_hover_ui(|ui| widgets::help(ui, &node_type.help));
        }
    }

    fn show_settings(
        &mut self,
        ui: &mut Ui,
        id: Id,
        draft: &mut Draft,
        catalogue: &Catalogue,
        node: &NodeEntry,
        problems: &[&Problem],
    ) {
        let about = |name: &str| -> Vec<&str> {
            let concerned = problems.iter().filter(|problem| problem.setting.as_deref() == Some(name));
            concerned.map(|problem| problem.message.as_str()).collect()
        };
        let has_place =
            |name: &str| name == "input" || self.own.iter().chain(&self.common).any(|field| field.setting.name == name);
        for problem in problems.iter().filter(|problem| !problem.setting.as_deref().is_some_and(has_place)) {
            widgets::remark(ui, Tone::Error, &problem.message);
        }
        ui.add_space(4.0);
        ui.separator();
        ui.add_space(4.0);
        wires::show(ui, id.with("input"), draft, catalogue, node, &about("input"), &mut self.wire_error);

        let mut show_fields = |ui: &mut Ui, fields: &mut [Field]| {
            for field in fields {
                let (id, problems) = (id.with(&field.setting.name), about(&field.setting.name));
                // Its own ids, so that a problem appearing above does not take the focus from it.
                if ui
                    .scope_builder(egui::UiBuilder::new().id(id.with("scope")), |ui| {
                        field.show(ui, id, problems.into_iter())
                    })
                    .inner
                {
                    draft.type_in(id, |document| {
                        document.set_setting(&node.id, &field.setting.name, field.value().as_ref())
                    });
                }
                ui.add_space(BETWEEN_FIELDS);
            }
        };
        show_fields(ui, &mut self.own);

        let is_open = self.shows_common || self.common.iter().any(|field| !about(&field.setting.name).is_empty());
        let label = match self.common.iter().filter(|field| node.settings.contains_key(&field.setting.name)).count() {
            0 => "Common settings".into(),
            set => format!("Common settings · {set} set"),
        };
        if !self.own.is_empty() {
            ui.separator();
        }
        let is_clicked = ui
            .add(Button::new(if is_open { icon::CARET_DOWN } else { icon::CARET_RIGHT }, &label).menu_row())
            .clicked();
        self.shows_common = is_open != is_clicked;
        if is_open {
            ui.add_space(4.0);
            show_fields(ui, &mut self.common);
        }
    }
}

/// What the panel shows while no single node is selected.
fn show_guide(ui: &mut Ui) {
    let theme = Theme::of(ui);
    widgets::help(ui, "Select one node to edit its settings.");
    ui.add_space(BETWEEN_FIELDS);
    ui.separator();
    ui.add_space(BETWEEN_FIELDS);
    let keys = [Action::AddNode, Action::DryRun, Action::Run, Action::Save, Action::Undo, Action::Delete, Action::Fit]
        .map(|action| (action.icon_and_label().1, action.keys(ui.ctx())));
    let gestures =
        [("Wire", "Drag from a socket"), ("Pan", "Scroll, or middle-drag"), ("Zoom", "Ctrl+scroll, or pinch")];
    for (what, how) in keys.into_iter().chain(gestures.map(|(what, how)| (what, how.to_owned()))) {
        let (what, how) =
            (RichText::new(what).color(theme.text_weak), RichText::new(how).size(12.0).color(theme.text_hint));
        egui::Sides::new().height(22.0).show(ui, |ui| ui.label(what), |ui| ui.label(how));
    }
}
