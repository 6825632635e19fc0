//! A node of your own, and a dry run that holds its write: `cargo run --example write_a_node`.

use std::io::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{
    Behaviour, Context, Control, Declaration, EachItem, Effect, Engine, Output, Result, RunOptions, Sources,
};
use tadka_flow::{Family, FilePath, Template, Value};
use tadka_gate::{Content, KeyPlace, WriteFile};

/// Adds a line in capitals to the end of a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Shout {
    /// The file, relative to the flow's folder.
    path: FilePath,
    /// The line to add, such as `Hi {{ item.name }}`.
    line: Template,
}

impl Declaration for Shout {
    const NAME: &str = "shout";
    const FAMILY: Family = Family::Files;
    const EXAMPLE: &str = "path = 'log.txt'\nline = 'Hi {{ item.name }}'";

    fn behaviour(self) -> Behaviour {
        Behaviour::each_item(self)
    }
}

impl EachItem for Shout {
    fn effect(&self) -> Effect {
        Effect::Write
    }

    async fn run(&self, cx: &Context<'_>) -> Result<Output> {
        let (file, line) = (cx.locate(&self.path.fill(cx)?)?, self.line.text(cx)?.to_uppercase());
        let mut content = Content::default();
        let request = writeln!(content, "{line}").and_then(|()| WriteFile::new(file, content, true));
        cx.send(&request.map_err(|error| error.to_string())?).await?;
        Ok(cx.item().clone().into())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let engine = Engine::new(tadka_nodes::built_in().with::<Shout>(), home.path().to_owned(), KeyPlace::File);
    let text = format!(
        "version = 1\n[nodes.start]\ntype = 'manual'\n[nodes.hello]\ntype = 'shout'\ninput = 'start'\n{}",
        Shout::EXAMPLE
    );
    let options = RunOptions { input: Some(Value::from_json(r#"{"name": "there"}"#)?), ..RunOptions::dry() };
    let report = engine.run(Sources::open("hello.toml".as_ref(), Some(text))?, options, &Control::default()).await?;
    for held in report.held {
        println!("held: {}", held.request);
    }
    Ok(())
}
