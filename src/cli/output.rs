//! Results go to standard output, and all else to standard error.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use tadka_flow::Problem;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const NOTICE: Style = AnsiColor::Yellow.on_default().bold();
const ALARM: Style = AnsiColor::Red.on_default().bold();

#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadUse = 2,
    StoppedForUser = 3,
}

/// Why a command could not be carried out at all.
pub enum Refusal {
    Problems(Vec<Problem>),
    Other(String),
}

impl Refusal {
    pub fn unexpected() -> Self {
        Self::Other("the host gave an answer that does not fit the command".into())
    }

    pub fn tell(&self) {
        match self {
            Self::Problems(all) => problems(all),
            Self::Other(why) => error(why),
        }
    }
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self::Other(why)
    }
}

impl From<tadka_host::Refusal> for Refusal {
    fn from(refusal: tadka_host::Refusal) -> Self {
        match refusal {
            tadka_host::Refusal::Problems(problems) => Self::Problems(problems),
            tadka_host::Refusal::Other(why) => Self::Other(why),
        }
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

// A reader that has gone away, as `head` does, is no reason to fail, so write errors are dropped.

pub fn say(result: &str) {
    _ = writeln!(anstream::stdout().lock(), "{result}");
}

pub fn tell(message: &str) {
    _ = writeln!(anstream::stderr().lock(), "{message}");
}

pub fn json(result: &impl serde::Serialize) {
    let mut out = std::io::BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    _ = serde_json::to_writer(&mut out, result).map(|()| writeln!(out));
}

pub fn error(message: &str) {
    tell(&format!("{ALARM}error{ALARM:#}: {}", harmless(message)));
}

pub fn warning(message: &str) {
    tell(&format!("{NOTICE}note{NOTICE:#}: {}", harmless(message)));
}

pub fn problems(problems: &[Problem]) {
    for problem in problems {
        if problem.text.is_empty() {
            error(&format!("{}: {}\n", problem.file, problem.message))
        } else {
            tell(&format!("{}\n", problem.render(true)))
        }
    }
}

/// Text from data, with its control characters spelt out so that it cannot steer the terminal.
pub fn harmless(text: &str) -> String {
    let is_harmful = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if !text.contains(is_harmful) {
        return text.to_owned();
    }
    text.replace("\r\n", "\n")
        .chars()
        .map(|letter| if is_harmful(letter) { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}
