use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, Faults, Gathered, Gathering, Output, Pure, Reach, Result};
use tadka_flow::{Code, Family, Value};

/// Runs a Rhai script, and gives its last value.
///
/// A script does no I/O, and is stopped if it takes too much time or memory.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// The script. End it with the value to give, such as `item`.
    code: Code,
    /// Run for `each` item, or once for `all` of them as `items`, where a list gives an item per element.
    #[serde(default)]
    mode: Mode,
}

#[derive(Default, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Each,
    All,
}

impl Declaration for Script {
    const NAME: &str = "script";
    const FAMILY: Family = Family::Data;
    const EXAMPLE: &str = "code = '''\nitem.words = item.title.split(\" \").len();\nitem\n'''";

    fn check(&self, faults: &mut Faults) {
        if self.mode == Mode::All {
            faults.refuse_item("code");
        }
    }

    fn behaviour(self) -> Behaviour {
        if self.mode == Mode::Each { Behaviour::pure(self) } else { Behaviour::gathering(self) }
    }
}

impl Script {
    fn value(&self, cx: &Context) -> Result<Value> {
        match self.code.0.eval_known(cx)? {
            Value::Null => Err("the script gave null; end it with the value to give, such as `item`".to_owned().into()),
            value => Ok(value),
        }
    }
}

impl Pure for Script {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        output.push(self.value(cx)?);
        Ok(())
    }
}

impl Gathering for Script {
    type Group = ();
    const REACH: Reach = Reach::All;
    const LOOKS_AT_EACH: bool = false;

    async fn finish(&self, (): (), cx: &Context<'_>) -> Result<Gathered> {
        Ok(Gathered::New(match self.value(cx)? {
            Value::List(values) => values.to_vec(),
            one => vec![one],
        }))
    }
}
