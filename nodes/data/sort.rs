use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Faults, Gathered, Gathering, Reach, Result};
use tadka_flow::{Family, JsonTemplate, SortKeys};

/// Puts the items in order.
///
/// Text that spells a number sorts as that number. Items with equal values keep their order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sort {
    /// The value to sort by, such as `{{ item.amount }}`. A list sorts by each of its values in turn.
    by: JsonTemplate,
    /// Largest first.
    #[serde(default)]
    descending: bool,
}

impl Declaration for Sort {
    const NAME: &str = "sort";
    const FAMILY: Family = Family::Data;
    const EXAMPLE: &str = "by = \"{{ item.amount }}\"\ndescending = true";

    fn check(&self, faults: &mut Faults) {
        faults.needs_hole("by", &self.by);
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::gathering(self)
    }
}

impl Gathering for Sort {
    type Group = SortKeys;
    const REACH: Reach = Reach::All;

    fn add(&self, keys: &mut SortKeys, cx: &Context) -> Result<()> {
        let key = self.by.needed_value(cx)?;
        key.require_known()?;
        Ok(keys.push(&key)?)
    }

    async fn finish(&self, keys: SortKeys, _: &Context<'_>) -> Result<Gathered> {
        Ok(Gathered::Reordered(keys.order(self.descending)))
    }
}
