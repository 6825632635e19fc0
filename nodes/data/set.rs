use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Output, Pure, Result};
use tadka_flow::{Family, Fields};

/// Adds fields to each item, or changes them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    /// Each field's name and value. A value that is exactly one `{{ }}` keeps its type.
    fields: Fields,
    /// Keep the item's other fields too.
    #[serde(default = "crate::on")]
    keep: bool,
}

impl Declaration for Set {
    const NAME: &str = "set";
    const FAMILY: Family = Family::Data;
    const EXAMPLE: &str = "fields = { total = \"{{ item.amount * 2 }}\", label = \"About {{ item.title }}\" }";

    fn behaviour(self) -> Behaviour {
        Behaviour::pure(self)
    }
}

impl Pure for Set {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        output.push(if self.keep { self.fields.over(cx.item(), cx)? } else { self.fields.fill(cx)? });
        Ok(())
    }
}
