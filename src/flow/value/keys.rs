//! An object's key names, shared between all the objects that have the same ones.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Text;

type Names = IndexSet<Text, foldhash::fast::RandomState>;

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
        let build = || Self(Arc::new(names.iter().cloned().collect()));
        if names.len() > WIDEST_REMEMBERED {
            return build();
        }
        let place = foldhash::fast::FixedState::default().hash_one(names) as usize % REMEMBERED;
        RECENT.with_borrow_mut(|recent| match &recent[place] {
            Some(keys) if keys.iter().eq(names) => keys.clone(),
            _ => recent[place].insert(build()).clone(),
        })
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.0.iter()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.get_index_of(name)
    }

    pub(super) fn names_mut(&mut self) -> &mut Names {
        Arc::make_mut(&mut self.0)
    }

    pub(super) fn merge<R>(&self, above: &Self, read: impl FnOnce(&Merge) -> R) -> R {
        let build = || {
            let mut keys = self.clone();
            let slots = above
                .iter()
                .map(|name| keys.position(name).unwrap_or_else(|| keys.names_mut().insert_full(name.clone()).0))
                .collect();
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
