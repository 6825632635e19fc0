use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, EachItem, Effect, Faults, Output, Result};
use tadka_flow::{Family, FilePath, FilledPath, Object, Template};

use crate::{NamedTexts, fill_each};

/// Runs a program for each item.
///
/// It adds `result`: `{code, stdout, stderr}`. There is no shell, so a value is always one argument.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    /// The program, then each of its arguments.
    run: Vec<Template>,
    /// The folder to run in. Without it, the flow's.
    dir: Option<FilePath>,
    /// Text for the program's standard input.
    stdin: Option<Template>,
    /// Environment variables to add.
    #[serde(default)]
    env: NamedTexts,
    /// The exit codes that count as success. Without it, only 0.
    ok_codes: Option<Vec<i32>>,
    /// Running it twice does no harm, so it may be retried, and run again after a crash.
    #[serde(default)]
    idempotent: bool,
    /// The field to add.
    #[serde(default = "result")]
    into: String,
}

fn result() -> String {
    "result".into()
}

impl Declaration for Command {
    const NAME: &str = "command";
    const FAMILY: Family = Family::System;
    const EXAMPLE: &str = "run = [\"touch\", \"--\", \"{{ item.title }}.done\"]";

    fn check(&self, faults: &mut Faults) {
        match self.run.first() {
            None => faults.report("run", "`run` needs at least the program"),
            Some(program) if program.uses().data() => {
                faults.report("run", "the program cannot come from data; only its arguments can")
            }
            Some(_) => {}
        }
        if let Some(interpreter) = self.interpreter_given_data() {
            let advice = "pass the value after the script, as in [\"sh\", \"-c\", \"echo \\\"$1\\\"\", \"sh\", \"{{ item.title }}\"], or in `env` or `stdin`";
            faults.report("run", format!("`{interpreter}` would run this data as code; {advice}"));
        }
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::each_item(self)
    }
}

impl Command {
    /// A shell or interpreter whose script, as in `sh -c SCRIPT`, has data in it.
    fn interpreter_given_data(&self) -> Option<&str> {
        const INTERPRETERS: [&str; 15] = [
            "sh",
            "bash",
            "dash",
            "ash",
            "zsh",
            "ksh",
            "fish",
            "cmd",
            "powershell",
            "pwsh",
            "python",
            "node",
            "perl",
            "ruby",
            "osascript",
        ];
        let name_of = |word: &'_ Template| {
            let name = word
                .literal()?
                .rsplit(['/', '\\'])
                .next()?
                .trim_end_matches(".exe")
                .trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
            INTERPRETERS.into_iter().find(|interpreter| *interpreter == name)
        };
        let (at, interpreter) = self.run.iter().enumerate().find_map(|(at, word)| Some((at, name_of(word)?)))?;
        let is_option = |word: &&Template| {
            word.literal().is_some_and(|word| word.starts_with('-') || word.eq_ignore_ascii_case("/c"))
        };
        let options: Vec<_> = self.run[at + 1..].iter().take_while(is_option).collect();
        // What follows the options is the script, or the file that holds it.
        let script = self.run.get(at + 1 + options.len())?;
        (script.uses().data() && options.last().and_then(|option| option.literal()) != Some("-")).then_some(interpreter)
    }
}

impl EachItem for Command {
    fn effect(&self) -> Effect {
        Effect::of_write(self.idempotent)
    }

    async fn run(&self, cx: &Context<'_>) -> Result<Output> {
        let mut words = self.run.iter().map(|word| word.text(cx));
        let dir = self.dir.as_ref().map_or(Ok(FilledPath { path: ".".into(), inside: None }), |dir| dir.fill(cx))?;
        let command = tadka_gate::Command {
            program: words.next().transpose()?.unwrap_or_default(),
            arguments: words.collect::<Result<_, _>>()?,
            dir: cx.locate(&dir)?,
            env: fill_each(&self.env, cx)?,
            stdin: self.stdin.as_ref().map(|stdin| stdin.text(cx)).transpose()?,
            ok_codes: self.ok_codes.clone().unwrap_or_else(|| vec![0]),
            effect: self.effect(),
        };
        cx.item_with(&self.into, cx.send(&command).await?, |reply| {
            let stdout = String::from_utf8_lossy(&reply.body);
            Ok(Object::from_iter([
                ("code", reply.head.code.into()),
                ("stdout", (*stdout).into()),
                ("stderr", reply.head.stderr.into()),
            ])
            .into())
        })
    }
}
