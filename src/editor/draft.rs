//! The flow in the window: its document, its history, and how it differs from its file.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use egui_graph::NodeId;
use tadka_api::{FlowFile, Save};
use tadka_flow::{Document, EditError, NodeEntry};

pub struct Draft {
    /// `None` where the text is not TOML. Such a draft takes no edit, so its file is never replaced.
    document: Option<Document>,
    now: Version,
    nodes: Rc<[NodeEntry]>,
    revision: u64,
    meaning: u64,
    path: Option<PathBuf>,
    on_disk: Option<Version>,
    earlier: Vec<Version>,
    later: Vec<Version>,
    /// The field that made the last edit. More typing there is the same step to undo.
    typing_in: Option<egui::Id>,
}

#[derive(Clone, Default)]
pub struct Version {
    text: String,
    /// A node keeps its key through renames, which is how selection and stored state follow it.
    keys: HashMap<String, NodeId>,
}

/// Unique across drafts, so that nothing remembered about one is taken for another's.
fn fresh_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Draft {
    pub fn empty(path: Option<PathBuf>) -> Self {
        Self::of(path, Document::default().text())
    }

    pub fn opened(path: PathBuf, text: String) -> Self {
        let draft = Self::of(Some(path), text);
        Self { on_disk: Some(draft.now.clone()), ..draft }
    }

    fn of(path: Option<PathBuf>, text: String) -> Self {
        let mut draft = Self {
            document: None,
            now: Version::default(),
            nodes: Rc::default(),
            revision: 0,
            meaning: 0,
            path,
            on_disk: None,
            earlier: Vec::new(),
            later: Vec::new(),
            typing_in: None,
        };
        draft.restore(Version { text, keys: HashMap::new() });
        draft
    }

    pub fn is_broken(&self) -> bool {
        self.document.is_none()
    }

    pub fn name(&self) -> &str {
        self.document.as_ref().and_then(Document::name).unwrap_or_default()
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn file_name(&self) -> String {
        self.path().and_then(Path::file_name).map_or("Untitled".into(), |name| name.to_string_lossy().into_owned())
    }

    pub fn nodes(&self) -> Rc<[NodeEntry]> {
        self.nodes.clone()
    }

    pub fn key_of(&self, id: &str) -> Option<NodeId> {
        self.now.keys.get(id).copied()
    }

    pub fn node(&self, key: NodeId) -> Option<&NodeEntry> {
        self.nodes.iter().find(|node| self.key_of(&node.id) == Some(key))
    }

    /// Changes whenever the text or the path does.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Changes when what the flow does may have. Moving a node leaves it as it is.
    pub fn meaning(&self) -> u64 {
        self.meaning
    }

    /// Nothing has been added to a new flow.
    pub fn is_blank(&self) -> bool {
        self.now.text == Document::default().text()
    }

    pub fn is_on_disk(&self) -> bool {
        self.on_disk.as_ref().is_some_and(|saved| saved.text == self.now.text)
    }

    /// Whether the draft was opened from this path or saved to it.
    pub fn has_file_at(&self, path: &Path) -> bool {
        self.on_disk.is_some() && self.path() == Some(path)
    }

    pub fn has_unsaved_work(&self) -> bool {
        if self.on_disk.is_some() { !self.is_on_disk() } else { !self.is_blank() }
    }

    /// Whether saving would change more than where the nodes stand.
    pub fn differs_beyond_layout(&self) -> bool {
        let bare = |version: &Version| Document::parse(&version.text).ok().map(Document::without_layout);
        !self.is_on_disk() && self.on_disk.as_ref().is_none_or(|saved| bare(saved) != bare(&self.now))
    }

    /// The text as it is now. An untitled flow stands in the current folder.
    pub fn flow_file(&self) -> FlowFile {
        let untitled = || std::env::current_dir().unwrap_or_default().join("untitled.toml");
        FlowFile { path: self.path.clone().unwrap_or_else(untitled), text: Some(self.now.text.clone()) }
    }

    /// One step to undo. Gives `None` if the draft is broken.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Document) -> T) -> Option<T> {
        self.apply(None, change)
    }

    pub fn type_in(&mut self, field: egui::Id, change: impl FnOnce(&mut Document)) {
        self.apply(Some(field), change);
    }

    pub fn rename(&mut self, field: egui::Id, old: &str, new: &str) -> Result<(), EditError> {
        let key = self.key_of(old);
        self.apply(Some(field), |document| document.rename_node(old, new)).transpose()?;
        self.now.keys.extend(key.map(|key| (new.to_owned(), key)));
        Ok(())
    }

    pub fn can_undo(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.later.is_empty()
    }

    pub fn undo(&mut self) {
        if let Some(version) = self.earlier.pop() {
            self.later.push(self.now.clone());
            self.restore(version);
        }
    }

    pub fn redo(&mut self) {
        if let Some(version) = self.later.pop() {
            self.earlier.push(self.now.clone());
            self.restore(version);
        }
    }

    /// The command that saves the draft at `path`, and the version to give `mark_saved` once it has.
    pub fn save_to(&self, path: PathBuf, overwrite: bool) -> (Save, Version) {
        let is_same_file = self.has_file_at(&path);
        let ids_now: HashMap<NodeId, &String> = self.now.keys.iter().map(|(id, key)| (*key, id)).collect();
        let renamed = self.on_disk.iter().flat_map(|saved| &saved.keys).filter_map(|(old, key)| {
            ids_now.get(key).filter(|new| **new != old).map(|&new| (old.clone(), new.clone()))
        });
        let save = Save {
            path,
            text: self.now.text.clone(),
            replaces: self.on_disk.as_ref().filter(|_| is_same_file).map(|saved| saved.text.clone()),
            overwrite,
            previous_path: self.path.clone().filter(|_| !is_same_file && self.on_disk.is_some()),
            renamed: renamed.collect(),
        };
        (save, self.now.clone())
    }

    pub fn mark_saved(&mut self, path: PathBuf, version: Version) {
        self.path = Some(path);
        self.on_disk = Some(version);
        self.typing_in = None;
        self.revision = fresh_number();
    }

    fn apply<T>(&mut self, field: Option<egui::Id>, change: impl FnOnce(&mut Document) -> T) -> Option<T> {
        let document = self.document.as_mut()?;
        let outcome = change(document);
        let text = document.text();
        if text != self.now.text {
            if field.is_none() || field != self.typing_in {
                self.earlier.push(self.now.clone());
            }
            self.later.clear();
            self.typing_in = field;
            self.now.text = text;
            self.read_nodes();
        }
        Some(outcome)
    }

    fn restore(&mut self, version: Version) {
        self.document = Document::parse(&version.text).ok();
        self.now = version;
        self.typing_in = None;
        self.read_nodes();
    }

    fn read_nodes(&mut self) {
        self.nodes = self.document.iter().flat_map(Document::nodes).collect();
        let key = |id: &str| self.key_of(id).unwrap_or_else(|| NodeId(fresh_number()));
        self.now.keys = self.nodes.iter().map(|node| (node.id.clone(), key(&node.id))).collect();
        let mut hasher = DefaultHasher::new();
        self.nodes.iter().for_each(|node| (&node.id, &node.type_name, &node.inputs, &node.settings).hash(&mut hasher));
        self.meaning = hasher.finish();
        self.revision = fresh_number();
    }
}
