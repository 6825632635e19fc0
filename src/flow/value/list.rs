//! A list of values behind one pointer.

use std::sync::Arc;

use super::{Extent, Value};

#[derive(Clone, Debug)]
pub struct List(Arc<(Vec<Value>, Extent)>);

impl List {
    pub(crate) fn set(&mut self, index: usize, value: Value) {
        let (values, extent) = Arc::make_mut(&mut self.0);
        extent.include(&value);
        extent.bytes = extent.bytes.saturating_sub(std::mem::replace(&mut values[index], value).weight());
    }

    pub(super) fn extent(&self) -> Extent {
        self.0.1
    }
}

impl Default for List {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<Value>> for List {
    fn from(values: Vec<Value>) -> Self {
        let extent = Extent::around(&values);
        Self(Arc::new((values, extent)))
    }
}

impl FromIterator<Value> for List {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl std::ops::Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.0
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
