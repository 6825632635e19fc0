use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Declaration, Trigger};
use tadka_flow::{Family, OneOrMore, Role};

/// Starts the flow when a run of an enabled flow fails or becomes uncertain.
///
/// It gives `{flow, name, run, status, node, message}`. A run that it starts never starts another this way.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnFailure {
    /// The flows to watch, by path or `id`. Without it, all of them.
    flow: Option<OneOrMore<String>>,
}

impl Declaration for OnFailure {
    const NAME: &str = "on_failure";
    const FAMILY: Family = Family::Triggers;
    const ROLE: Role = Role::Trigger;
    const EXAMPLE: &str = "flow = \"orders.toml\"";

    fn behaviour(self) -> Behaviour {
        Behaviour::pass_through()
            .fired_by(Some(Trigger::Failure { flows: self.flow.map(|flows| flows.0).unwrap_or_default() }))
    }
}
