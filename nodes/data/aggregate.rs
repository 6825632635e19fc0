use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Faults, Gathered, Gathering, Reach, Result};
use tadka_flow::{Family, Fields};

/// Makes one item out of all the items.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Aggregate {
    /// Each field's name and value. They see the whole list as `items`, as in `{{ items.len() }}`.
    fields: Fields,
    /// Give the item even when no items arrive.
    #[serde(default)]
    even_if_empty: bool,
}

impl Declaration for Aggregate {
    const NAME: &str = "aggregate";
    const FAMILY: Family = Family::Data;
    const EXAMPLE: &str = r#"fields = { count = "{{ items.len() }}", sum = '{{ items.pluck("amount").sum() }}' }"#;

    fn check(&self, faults: &mut Faults) {
        faults.refuse_item("fields");
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::gathering(self)
    }
}

impl Gathering for Aggregate {
    type Group = ();
    const REACH: Reach = Reach::All;
    const LOOKS_AT_EACH: bool = false;

    fn runs_on_nothing(&self) -> bool {
        self.even_if_empty
    }

    async fn finish(&self, (): (), cx: &Context<'_>) -> Result<Gathered> {
        Ok(Gathered::New(vec![self.fields.fill(cx)?]))
    }
}
