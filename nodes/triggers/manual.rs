use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Declaration};
use tadka_flow::{Family, Role};

/// Starts the flow when you run it.
///
/// It gives the run's input: a list is several items, and no input is one empty item.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manual {}

impl Declaration for Manual {
    const NAME: &str = "manual";
    const FAMILY: Family = Family::Triggers;
    const ROLE: Role = Role::Trigger;
    const EXAMPLE: &str = "";

    fn behaviour(self) -> Behaviour {
        Behaviour::pass_through()
    }
}
