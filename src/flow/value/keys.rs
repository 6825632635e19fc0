//! An object's key names, shared between all the objects that have the same ones.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};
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
    _sides: [Keys; 2],
    pub keys: Keys,
    pub slots: Vec<usize>,
}

/// Each thread remembers recent key lists, so sharing takes no lock. Past this many names it starts afresh.
const MOST_REMEMBERED: usize = 20_000;
/// Wider objects are lookup tables, which seldom repeat and should not be kept alive.
const WIDEST_REMEMBERED: usize = 512;

struct Recent<K, V> {
    by_key: foldhash::HashMap<K, V>,
    names: usize,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    fn new() -> RefCell<Self> {
        RefCell::new(Self { by_key: Default::default(), names: 0 })
    }

    fn remember(&mut self, key: K, value: V, names: usize) -> &V {
        if self.names > MOST_REMEMBERED {
            (self.by_key, self.names) = Default::default();
        }
        self.names += names + 1;
        self.by_key.entry(key).insert_entry(value).into_mut()
    }
}

thread_local! {
    /// By the hash of the names.
    static RECENT: RefCell<Recent<u64, Keys>> = Recent::new();
    /// By the addresses of the two sides, which the merge keeps alive.
    static RECENT_MERGES: RefCell<Recent<[usize; 2], Merge>> = Recent::new();
}

impl Keys {
    /// Repeated names count once, so the result can be shorter than `names`.
    pub fn new(names: &[Text]) -> Self {
        let build = || Self(Arc::new(Names { set: names.iter().cloned().collect(), ignores_case: false }));
        if names.len() > WIDEST_REMEMBERED {
            return build();
        }
        let hash = foldhash::fast::FixedState::default().hash_one(names);
        RECENT.with_borrow_mut(|recent| match recent.by_key.get(&hash) {
            Some(keys) if keys.iter().eq(names) => keys.clone(),
            _ => recent.remember(hash, build(), names.len()).clone(),
        })
    }

    /// For names that people type into a spreadsheet: one that is not there is looked for in any letter case.
    pub fn of_columns(names: impl IntoIterator<Item = Text>) -> Self {
        Self(Arc::new(Names { set: names.into_iter().collect(), ignores_case: true }))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.set.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.set.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.0.set.iter()
    }

    #[inline]
    pub fn position(&self, name: &str) -> Option<usize> {
        // Among a few names, comparing is quicker than hashing.
        let exact =
            if self.len() <= 8 { self.iter().position(|key| key == name) } else { self.0.set.get_index_of(name) };
        let is_alike =
            |key: &Text| key.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase));
        exact.or_else(|| self.0.ignores_case.then(|| self.iter().position(is_alike))?)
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
            Merge { _sides: [self.clone(), above.clone()], keys, slots }
        };
        if self.len() + above.len() > WIDEST_REMEMBERED {
            return read(&build());
        }
        let addresses = [self, above].map(|keys| Arc::as_ptr(&keys.0).addr());
        RECENT_MERGES.with_borrow_mut(|recent| match recent.by_key.get(&addresses) {
            Some(merge) => read(merge),
            None => read(recent.remember(addresses, build(), self.len() + above.len())),
        })
    }
}
