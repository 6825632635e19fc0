use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Output, Pure, Result};
use tadka_flow::{Expression, Family};

/// Sends each item one of two ways.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct If {
    /// Items for which this holds go to the port `true`, the rest to `false`. For example `item.amount > 100`.
    condition: Expression,
}

impl Declaration for If {
    const NAME: &str = "if";
    const FAMILY: Family = Family::Logic;
    const PORTS: &[&str] = &["true", "false"];
    const EXAMPLE: &str = "condition = 'item.amount > 100'";

    fn behaviour(self) -> Behaviour {
        Behaviour::pure(self)
    }
}

impl Pure for If {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        output.push_to(usize::from(!self.condition.is_true(cx)?), cx.item().clone());
        Ok(())
    }
}
