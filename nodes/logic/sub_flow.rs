use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Declaration, Faults};
use tadka_flow::Family;

/// Runs another flow once for each item.
///
/// The item is that flow's input. It gives the items of that flow's last nodes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubFlow {
    /// The flow's file, relative to this flow's folder.
    path: String,
}

impl Declaration for SubFlow {
    const NAME: &str = "flow";
    const FAMILY: Family = Family::Logic;
    const EXAMPLE: &str = "path = \"notify.toml\"";

    fn check(&self, faults: &mut Faults) {
        if self.path.contains("{{") {
            faults.report(
                "path",
                "a sub-flow's path is fixed, so that it can be checked beforehand; choose between flows with `if`",
            );
        }
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::sub_flow(self.path)
    }
}
