use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Faults, Output, Pure, Result};
use tadka_flow::{Family, JsonTemplate, Value};

/// Makes an item of each element of a list.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Split {
    /// The list, such as `{{ item.response.body.rows }}`.
    list: JsonTemplate,
}

impl Declaration for Split {
    const NAME: &str = "split";
    const FAMILY: Family = Family::Data;
    const EXAMPLE: &str = "list = \"{{ item.tags }}\"";

    fn check(&self, faults: &mut Faults) {
        faults.needs_hole("list", &self.list);
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::pure(self)
    }
}

impl Pure for Split {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        match self.list.needed_value(cx)? {
            Value::List(elements) => elements.iter().for_each(|element| output.push(element.clone())),
            other => return Err(format!("`list` is {}, not a list", other.describe()).into()),
        }
        Ok(())
    }
}
