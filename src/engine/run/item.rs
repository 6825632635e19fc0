//! An item with what the engine must remember of where it came from.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use sha2::{Digest, Sha256};
use tadka_flow::{Text, Value};
use tadka_gate::EntryId;

#[derive(Clone, Default)]
pub(super) struct Item {
    pub value: Value,
    /// `None` in most flows: only nodes that an expression looks back to, and claimed entries, leave a trace.
    trace: Option<Arc<Trace>>,
}

#[derive(Clone, Default)]
struct Trace {
    ancestors: Vec<(Text, Ancestor)>,
    claims: Arc<Vec<Claimed>>,
    /// What its finished writes are remembered under: its entries, with those of a digest standing as one.
    markers: Vec<Claimed>,
}

#[derive(Clone)]
pub(super) enum Ancestor {
    /// Shared by all the item's descendants, which is how they are known to have the same one.
    One(Arc<Value>),
    Several,
}

/// An entry that an `only_new` node took, on its way through the flow.
#[derive(Clone)]
pub(crate) struct Claimed {
    pub entry: EntryId,
    /// The slot of the sub-flow node that the entry came in by. Empty in the flow that claimed it.
    pub entered_by: Text,
}

/// The items on each of a node's ports.
pub(super) type Ports = smallvec::SmallVec<Items, 2>;

/// Items on a wire.
#[derive(Clone, Default)]
pub(super) struct Items {
    pub list: Vec<Item>,
    /// A blocked node that a real run might have got more items from.
    pub lacks_from: Option<Text>,
    /// A node on the way has not finished, so what follows must not start.
    pub is_unsettled: bool,
    /// No way leads here from the run's trigger, so not even `even_if_empty` applies.
    pub is_dormant: bool,
}

impl Items {
    /// Nothing, from the same circumstances.
    pub fn emptied(&self) -> Self {
        Self { list: Vec::new(), lacks_from: self.lacks_from.clone(), ..*self }
    }

    pub fn join(&mut self, other: Self) {
        self.list.extend(other.list);
        self.lacks_from = self.lacks_from.take().or(other.lacks_from);
        self.is_unsettled |= other.is_unsettled;
        self.is_dormant &= other.is_dormant;
    }
}

/// What expressions see as `items`, made when the first one asks.
pub(super) struct AllItems<'a> {
    pub list: &'a [Item],
    pub lacks_from: Option<&'a Text>,
    value: std::sync::OnceLock<Value>,
}

impl<'a> AllItems<'a> {
    pub fn new(list: &'a [Item], lacks_from: Option<&'a Text>) -> Self {
        Self { list, lacks_from, value: Default::default() }
    }

    /// With some missing, anything said of all of them would be invented.
    pub fn value(&self) -> &Value {
        self.value.get_or_init(|| match self.lacks_from {
            Some(node) => Value::unknown(format!("the items of {node}")),
            None => Value::List(self.list.iter().map(|item| item.value.clone()).collect()),
        })
    }
}

impl Item {
    pub fn new(value: Value) -> Self {
        Self { value, trace: None }
    }

    #[inline]
    pub fn child(&self, value: Value, claims: Vec<Claimed>) -> Self {
        let mut child = Self { value, trace: self.trace.clone() };
        if !claims.is_empty() {
            let trace = child.trace_mut();
            trace.markers.extend(claims.iter().cloned());
            Arc::make_mut(&mut trace.claims).extend(claims);
        }
        child
    }

    /// An item with no value yet, descended from all of `parents`.
    pub fn heir_of(parents: &[Item]) -> Self {
        let mut merged = Trace::default();
        let (mut claims, mut entries) = (Vec::new(), BTreeSet::new());
        let (mut markers, mut marked, mut shared) = (Vec::new(), HashSet::new(), HashSet::new());
        for trace in parents.iter().filter_map(|parent| parent.trace.as_ref()) {
            if shared.insert(Arc::as_ptr(&trace.claims)) {
                claims.extend(trace.claims.iter().filter(|claim| entries.insert(claim.entry)).cloned());
                markers.extend(
                    trace.markers.iter().filter(|marker| marked.insert((marker.entry, &marker.entered_by))).cloned(),
                );
            }
            for (node, ancestor) in &trace.ancestors {
                match (merged.ancestors.iter_mut().find(|(known, _)| known == node), ancestor) {
                    (None, _) => merged.ancestors.push((node.clone(), ancestor.clone())),
                    (Some((_, Ancestor::One(known))), Ancestor::One(other)) if Arc::ptr_eq(known, other) => {}
                    (Some((_, known)), _) => *known = Ancestor::Several,
                }
            }
        }
        // The same entries make the same digest, and a write made of it is not repeated.
        if let [first, _, ..] = &markers[..] {
            let digest = Sha256::digest(entries.iter().flat_map(|entry| entry.to_le_bytes()).collect::<Vec<u8>>());
            markers = vec![Claimed {
                entry: first.entry,
                entered_by: format!("{}{}/", first.entered_by, hex::encode(&digest[..8])).into(),
            }];
        }
        (merged.claims, merged.markers) = (claims.into(), markers);
        let is_empty = merged.ancestors.is_empty() && merged.claims.is_empty();
        Self { value: Value::Null, trace: (!is_empty).then(|| merged.into()) }
    }

    pub fn has_trace(&self) -> bool {
        self.trace.is_some()
    }

    pub fn remember_as(&mut self, node: &Text) {
        let ancestor = Ancestor::One(self.value.clone().into());
        self.trace_mut().ancestors.push((node.clone(), ancestor));
    }

    pub fn ancestor(&self, node: &str) -> Option<&Ancestor> {
        self.trace.as_ref()?.ancestors.iter().find(|(each, _)| each == node).map(|(_, ancestor)| ancestor)
    }

    #[inline]
    pub fn claims(&self) -> &[Claimed] {
        self.trace.as_ref().map_or(&[], |trace| &trace.claims[..])
    }

    pub fn markers(&self) -> &[Claimed] {
        self.trace.as_ref().map_or(&[], |trace| &trace.markers)
    }

    /// The entries claimed in the flow that the item is in, which that flow answers for.
    pub fn own_claims(&self) -> impl Iterator<Item = &Claimed> {
        self.claims().iter().filter(|claim| claim.entered_by.is_empty())
    }

    fn trace_mut(&mut self) -> &mut Trace {
        Arc::make_mut(self.trace.get_or_insert_default())
    }
}
