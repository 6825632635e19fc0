//! An object: its own values beside keys that it shares.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Extent, Keys, Text, Value};

#[derive(Clone, Debug)]
pub struct Object(Arc<Fields>);

#[derive(Clone, Debug)]
struct Fields {
    keys: Keys,
    values: Vec<Value>,
    extent: Extent,
}

impl Object {
    /// Keys past the end of `values` get null.
    #[inline]
    pub fn new(keys: Keys, mut values: Vec<Value>) -> Self {
        values.resize(keys.len(), Value::Null);
        let extent = Extent::around(&values);
        Self(Arc::new(Fields { keys, values, extent }))
    }

    #[inline]
    pub fn keys(&self) -> &Keys {
        &self.0.keys
    }

    #[inline]
    pub fn values(&self) -> &[Value] {
        &self.0.values
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.values.is_empty()
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.values.get(self.0.keys.position(key)?)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> {
        self.keys().iter().zip(self.values())
    }

    /// These fields with `above` laid over them. A key that both have keeps its place.
    pub fn merged(&self, above: &Self) -> Self {
        self.overlaid(above.keys(), above.values().iter().cloned())
    }

    /// As `merged`, with the upper fields not yet made into an object.
    pub(crate) fn overlaid(&self, keys: &Keys, above: impl IntoIterator<Item = Value>) -> Self {
        self.keys().merge(keys, |merge| {
            let mut values = Vec::with_capacity(merge.keys.len());
            values.extend_from_slice(self.values());
            values.resize(merge.keys.len(), Value::Null);
            let mut extent = self.extent();
            for (&slot, value) in merge.slots.iter().zip(above) {
                extent.include(&value);
                values[slot] = value;
            }
            // What a replaced value added to the extent cannot be taken off again.
            if values.len() < self.len() + keys.len() {
                extent = Extent::around(&values);
            }
            Self(Arc::new(Fields { keys: merge.keys.clone(), values, extent }))
        })
    }

    pub fn insert(&mut self, key: &str, value: Value) {
        // While the fields are shared they must be copied anyway, and merging keeps the keys shared.
        let Some(fields) = Arc::get_mut(&mut self.0) else {
            *self = self.merged(&Self::from_iter([(key, value)]));
            return;
        };
        fields.extent.include(&value);
        match fields.keys.position(key) {
            Some(slot) => {
                let old = std::mem::replace(&mut fields.values[slot], value);
                fields.extent.bytes = fields.extent.bytes.saturating_sub(old.weight());
            }
            None => {
                fields.keys.push(key.into());
                fields.values.push(value);
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let slot = self.keys().position(key)?;
        let removed = self.values()[slot].clone();
        let others = self.iter().enumerate().filter(|(at, _)| *at != slot);
        *self = others.map(|(_, (name, value))| (name.clone(), value.clone())).collect();
        Some(removed)
    }

    /// The same for this object and its clones, and different for any other that is alive.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[inline]
    pub(super) fn extent(&self) -> Extent {
        self.0.extent
    }
}

impl Default for Object {
    fn default() -> Self {
        Self::new(Keys::new(&[]), Vec::new())
    }
}

/// Of two fields with one name, the last wins.
impl<K: Into<Text>> FromIterator<(K, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(fields: I) -> Self {
        let mut names = SmallVec::<Text, 16>::new();
        let mut values = SmallVec::<Value, 16>::new();
        for (name, value) in fields {
            names.push(name.into());
            values.push(value);
        }
        let keys = Keys::new(&names);
        if keys.len() == names.len() {
            return Self::new(keys, values.into_iter().collect());
        }
        let mut unique = vec![Value::Null; keys.len()];
        for (slot, value) in names.iter().filter_map(|name| keys.position(name)).zip(values) {
            unique[slot] = value;
        }
        Self::new(keys, unique)
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}
