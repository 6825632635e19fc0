//! An object's key names, shared between all the objects that have the same ones.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Text;

#[derive(Clone, Debug, Default)]
struct Names {
    set: IndexSet<Text, foldhash::fast::RandomState>,
    ignores_case: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Keys(Arc<Names>);

/// The keys of one object laid over another's, and where each of the upper ones lands.
pub(super) struct Merge {
    below: Keys,
    above: Keys,
    pub keys: Keys,
    pub slots: Vec<usize>,
}

/// Each thread remembers recent key lists in a fixed table, so sharing takes no lock and cannot grow.
const REMEMBERED: usize = 509;
/// Wider objects are lookup tables, which seldom repeat and should not be kept alive.
const WIDEST_REMEMBERED: usize = 512;

thread_local! {
    static RECENT: RefCell<Vec<Option<Keys>>> = RefCell::new(vec![None; REMEMBERED]);
    static RECENT_MERGES: RefCell<Vec<Option<Merge>>> = RefCell::new((0..REMEMBERED).map(|_| None).collect());
}

impl Keys {
    /// Repeated names count once, so the result can be shorter than `names`.
    pub fn new(names: &[Text]) -> Self {
        let build = || Self(Arc::new(Names { set: names.iter().cloned().collect(), ignores_case: false }));
        if names.len() > WIDEST_REMEMBERED {
            return build();
        }
        let place = foldhash::fast::FixedState::default().hash_one(names) as usize % REMEMBERED;
        RECENT.with_borrow_mut(|recent| match &recent[place] {
            Some(keys) if keys.iter().eq(names) => keys.clone(),
            _ => recent[place].insert(build()).clone(),
        })
    }

    /// For names that people type into a spreadsheet: one that is not there is looked for in any letter case.
    pub fn of_columns(names: impl IntoIterator<Item = Text>) -> Self {
        Self(Arc::new(Names { set: names.into_iter().collect(), ignores_case: true }))
    }

    pub fn len(&self) -> usize {
        self.0.set.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.set.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.0.set.iter()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        let is_alike =
            |key: &Text| key.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase));
        self.0.set.get_index_of(name).or_else(|| self.0.ignores_case.then(|| self.iter().position(is_alike))?)
    }

    /// Adds a name that is not there yet, and gives its position.
    pub(super) fn push(&mut self, name: Text) -> usize {
        Arc::make_mut(&mut self.0).set.insert_full(name).0
    }

    pub(super) fn merge<R>(&self, above: &Self, read: impl FnOnce(&Merge) -> R) -> R {
        let build = || {
            let mut keys = self.clone();
            let slots =
                above.iter().map(|name| keys.position(name).unwrap_or_else(|| keys.push(name.clone()))).collect();
            Merge { below: self.clone(), above: above.clone(), keys, slots }
        };
        if self.len() + above.len() > WIDEST_REMEMBERED {
            return read(&build());
        }
        let addresses = (Arc::as_ptr(&self.0), Arc::as_ptr(&above.0));
        let place = foldhash::fast::FixedState::default().hash_one(addresses) as usize % REMEMBERED;
        RECENT_MERGES.with_borrow_mut(|recent| match &recent[place] {
            Some(merge) if Arc::ptr_eq(&merge.below.0, &self.0) && Arc::ptr_eq(&merge.above.0, &above.0) => read(merge),
            _ => read(recent[place].insert(build())),
        })
    }
}
