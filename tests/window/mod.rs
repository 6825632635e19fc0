//! The window, driven by input events alone against a real host.

mod editing;
mod live;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use egui::accesskit::Role;
use egui::{Event, Key, Modifiers, PointerButton, Pos2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};
use tadka_editor::Editor;

use crate::support::Project;

struct Window {
    harness: Harness<'static, Editor>,
    project: Rc<Project>,
}

impl Window {
    fn open(project: impl Into<Rc<Project>>, flow: Option<PathBuf>) -> Self {
        let project = project.into();
        let client = tadka_host::start(&project.home()).expect("a host");
        let harness = Harness::builder()
            .with_size([1440.0, 1600.0])
            .with_step_dt(0.05)
            .build_eframe(|creation| Editor::new(&creation.egui_ctx, client, flow));
        let mut window = Self { harness, project };
        window.see("Add node");
        window
    }

    /// Opens `flow.toml` with this text.
    fn with(text: &str) -> Self {
        let project = Project::new();
        project.write("flow.toml", text);
        Self::on(&Rc::new(project))
    }

    /// Opens the project's `flow.toml`.
    fn on(project: &Rc<Project>) -> Self {
        Self::open(project.clone(), Some(project.path("flow.toml")))
    }

    fn until(&mut self, what: &str, is_so: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !is_so(self) {
            assert!(Instant::now() < deadline, "waited in vain for {what}; the window shows:\n{}", self.text());
            std::thread::sleep(Duration::from_millis(5));
            self.harness.step();
        }
        self.settle();
    }

    /// A dialog takes a frame to find its size and another to take the focus.
    fn settle(&mut self) {
        self.harness.run_steps(4);
    }

    /// Every label in the window, one a line.
    fn text(&self) -> String {
        let nodes = self.harness.root().children_recursive().map(|node| node.accesskit_node());
        let shown = nodes.filter(|node| node.role() != Role::TextRun);
        shown.filter_map(|node| node.label().or_else(|| node.value())).collect::<Vec<_>>().join("\n")
    }

    fn shows(&self, text: &str) -> bool {
        self.text().contains(text)
    }

    fn see(&mut self, text: &str) {
        self.until(text, |window| window.shows(text));
    }

    /// Of the controls with this label, the last: a dialog comes after what it covers.
    fn find(&self, label: &str) -> Option<Pos2> {
        let mut controls =
            self.harness.query_all_by_label(label).filter(|node| node.accesskit_node().role() != Role::Label);
        controls.next_back().map(|control| control.rect().center())
    }

    fn centre_of(&mut self, label: &str) -> Pos2 {
        self.until(label, |window| window.find(label).is_some());
        self.find(label).expect("just seen")
    }

    fn button(&mut self, pos: Pos2, pressed: bool) {
        self.harness.hover_at(pos);
        self.harness.event(Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        });
        self.harness.step();
    }

    fn click_at(&mut self, pos: Pos2) {
        self.button(pos, true);
        self.button(pos, false);
        self.settle();
    }

    fn click(&mut self, label: &str) {
        let pos = self.centre_of(label);
        self.click_at(pos);
    }

    fn drag(&mut self, from: Pos2, to: Pos2) {
        self.button(from, true);
        self.harness.hover_at(from.lerp(to, 0.5));
        self.harness.hover_at(to);
        self.button(to, false);
        self.settle();
    }

    fn wire(&mut self, from: &str, to: &str) {
        // A socket is the half disc outside its card.
        let from = self.centre_of(&format!("Output {from}")) + vec2(4.0, 0.0);
        let to = self.centre_of(&format!("Input of {to}")) - vec2(4.0, 0.0);
        self.drag(from, to);
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    fn key(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    fn type_text(&mut self, text: &str) {
        self.harness.event(Event::Text(text.into()));
        self.settle();
    }

    fn fill(&mut self, label: &str, text: &str) {
        self.click(label);
        self.press(Modifiers::COMMAND, Key::A);
        if text.is_empty() { self.key(Key::Backspace) } else { self.type_text(text) }
    }

    fn add(&mut self, type_name: &str, id: &str) {
        self.press(Modifiers::COMMAND, Key::K);
        self.type_text(type_name);
        self.key(Key::Enter);
        self.fill("Node id", id);
    }

    fn deselect(&mut self) {
        self.click_at(Pos2::new(600.0, 130.0));
    }

    /// Saves, and gives the text of `flow.toml`.
    fn save(&mut self) -> String {
        self.press(Modifiers::COMMAND, Key::S);
        self.until("the save", |window| !window.shows("Unsaved"));
        self.project.read("flow.toml")
    }
}
