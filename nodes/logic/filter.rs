use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Output, Pure, Result};
use tadka_flow::{Expression, Family};

/// Keeps only the items that meet a condition.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// What must hold, such as `item.title.contains("Rust")`.
    condition: Expression,
}

impl Declaration for Filter {
    const NAME: &str = "filter";
    const FAMILY: Family = Family::Logic;
    const EXAMPLE: &str = "condition = 'item.title.contains(\"Rust\")'";

    fn behaviour(self) -> Behaviour {
        Behaviour::pure(self)
    }
}

impl Pure for Filter {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        if self.condition.is_true(cx)? {
            output.push(cx.item().clone());
        }
        Ok(())
    }
}
