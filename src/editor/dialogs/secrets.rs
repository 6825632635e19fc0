//! Lists, sets, binds and removes secrets. A value is never read back.

use egui::{Align, Id, Layout, RichText, ScrollArea, Ui};
use egui_phosphor::regular as icon;
use tadka_api::{Command, Event, SecretInfo};

use super::{Closed, buttons, focus_by_default, modal, was_entered};
use crate::line::Line;
use crate::look::widgets::{self, Button};
use crate::look::{Theme, Tone};

pub struct SecretsDialog {
    line: Line,
    secrets: Vec<SecretInfo>,
    name: String,
    value: String,
    hosts: String,
    is_setting: bool,
    /// A removal cannot be undone, so it takes a second click.
    to_remove: Option<String>,
    /// The secret whose hosts are being edited, and their text.
    to_bind: Option<(String, String)>,
    error: Option<String>,
}

impl SecretsDialog {
    pub fn new(mut line: Line) -> Self {
        line.ask(Command::Secrets);
        let (name, value, hosts) = Default::default();
        Self {
            line,
            secrets: Vec::new(),
            name,
            value,
            hosts,
            is_setting: false,
            to_remove: None,
            to_bind: None,
            error: None,
        }
    }

    pub fn show(&mut self, ctx: &egui::Context) -> Closed<()> {
        let value_field = Id::new("secret value");
        self.read_answer();
        if self.value.is_empty() {
            // The field's own undo history would keep the last value.
            egui::TextEdit::store_state(ctx, value_field, Default::default());
        }
        modal(ctx, "Your secrets", 480.0, |ui| {
            widgets::help(ui, "Use one as `{{ secrets.NAME }}`. Its value stays out of flows and results.");
            ScrollArea::vertical().max_height(150.0).show(ui, |ui| self.list(ui));
            ui.separator();
            let mut is_entered = false;
            let mut field = |ui: &mut Ui, label: &str, field: egui::TextEdit| {
                widgets::caption(ui, label);
                let response = widgets::labelled(ui.add(field), &format!("Secret {}", label.to_lowercase()));
                is_entered |= was_entered(&response);
                response
            };
            let name = ui.columns_const(|[left, right]| {
                let name = field(left, "Name", widgets::field(&mut self.name, "e.g. API_TOKEN"));
                field(right, "Value", widgets::field(&mut self.value, "").password(true).id(value_field));
                name
            });
            field(ui, "Hosts", widgets::field(&mut self.hosts, "optional: chat.example.com, …"));
            if self.to_bind.is_none() {
                focus_by_default(&name);
            }
            widgets::help(ui, "With hosts, the secret is sent only to them.");
            if let Some(why) = &self.error {
                widgets::remark(ui, Tone::Error, why);
            }
            let can_set = !self.name.trim().is_empty() && !self.value.is_empty() && !self.line.is_busy();
            buttons(ui, |ui| {
                if ui.add(Button::new("", "Set secret").primary().enabled(can_set)).clicked() || (is_entered && can_set)
                {
                    self.set();
                }
                ui.add(Button::new("", "Close")).clicked().then_some(None)
            })
        })
    }

    fn read_answer(&mut self) {
        match self.line.answer() {
            Some(Event::Secrets(secrets)) => self.secrets = secrets,
            Some(Event::Done) => {
                if self.is_setting {
                    (self.name, self.value, self.hosts) = Default::default();
                }
                (self.error, self.to_bind) = (None, None);
                self.line.ask(Command::Secrets);
            }
            Some(Event::Refused(why)) => self.error = Some(why),
            _ => {}
        }
    }

    fn set(&mut self) {
        let hosts = hosts_in(&self.hosts);
        self.is_setting = true;
        self.line.ask(Command::SetSecret { name: self.name.trim().to_owned(), value: self.value.clone(), hosts });
    }

    fn list(&mut self, ui: &mut Ui) {
        let theme = Theme::of(ui);
        if self.secrets.is_empty() {
            ui.label(RichText::new("No secrets yet.").color(theme.text_hint));
        }
        for SecretInfo { name, hosts } in &self.secrets {
            ui.horizontal(|ui| {
                widgets::tile(ui, icon::KEY, theme.accent_text);
                ui.monospace(name);
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    if let Some((_, hosts)) = self.to_bind.as_mut().filter(|(edited, _)| edited == name) {
                        let is_clicked = ui.add(Button::new("", "Bind")).clicked();
                        let field = ui.add(widgets::field(hosts, "any host"));
                        let field = widgets::labelled(field, &format!("Hosts of {name}"));
                        let is_entered = was_entered(&field);
                        focus_by_default(&field);
                        if is_entered || is_clicked {
                            self.is_setting = false;
                            self.line.ask(Command::BindSecret { name: name.clone(), hosts: hosts_in(hosts) });
                        }
                        return;
                    }
                    if self.to_remove.as_ref() != Some(name) {
                        if ui.add(Button::new(icon::TRASH, &format!("Remove {name}")).icon_only()).clicked() {
                            self.to_remove = Some(name.clone());
                        }
                    } else if ui.add(Button::new(icon::TRASH, "Remove for good")).clicked() {
                        (self.is_setting, self.to_remove) = (false, None);
                        self.line.ask(Command::RemoveSecret { name: name.clone() });
                    }
                    if ui
                        .add(Button::new(icon::PENCIL_SIMPLE, &format!("Edit the hosts of {name}")).icon_only())
                        .clicked()
                    {
                        self.to_bind = Some((name.clone(), hosts.join(", ")));
                    }
                    let hosts = if hosts.is_empty() { "any host".into() } else { hosts.join(", ") };
                    ui.add(egui::Label::new(RichText::new(hosts).color(theme.text_weak)).truncate());
                });
            });
        }
    }
}

fn hosts_in(text: &str) -> Vec<String> {
    text.split([',', ' ']).filter(|host| !host.is_empty()).map(String::from).collect()
}
