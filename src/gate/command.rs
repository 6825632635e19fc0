//! Running a program. There is no shell, so each argument stays one argument.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tadka_flow::{List, Object, Value};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::request::excerpt;
use crate::{Effect, Failure, Fate, Foresight, HeldFiles, Located, Reply, Request, Surroundings};

const MAX_OUTPUT: u64 = 64_000_000;

#[derive(Debug)]
pub struct Command {
    pub program: String,
    pub arguments: Vec<String>,
    pub dir: Located,
    pub env: Vec<(String, String)>,
    pub stdin: Option<String>,
    /// The exit codes that are not failures.
    pub ok_codes: Vec<i32>,
    pub effect: Effect,
}

/// The reply's body is the standard output.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exit {
    pub code: i32,
    pub stderr: String,
}

impl Command {
    fn words(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.program).chain(&self.arguments).map(String::as_str)
    }

    fn spawn(&self) -> std::io::Result<tokio::process::Child> {
        let is_path = self.program.contains(std::path::is_separator);
        let mut command = tokio::process::Command::new(if is_path {
            self.dir.path.join(&self.program)
        } else {
            self.program.clone().into()
        });
        command.args(&self.arguments).current_dir(&self.dir.path).envs(self.env.iter().cloned()).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, Ctrl-C lets it finish, and a timeout can end all that it started.
        #[cfg(unix)]
        command.process_group(0);
        command.spawn()
    }
}

impl Request for Command {
    type Head = Exit;
    const TIMEOUT: Option<Duration> = Some(Duration::from_mins(10));

    fn effect(&self) -> Effect {
        // Nobody can tell what a program does, so it is never a read.
        self.effect.max(Effect::IdempotentWrite)
    }

    fn summary(&self) -> String {
        let is_plain = |word: &str| {
            !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || "-_./=:,@+".contains(letter))
        };
        let words: Vec<String> = self
            .words()
            .map(|word| if is_plain(word) { word.to_owned() } else { Value::from(word).to_json() })
            .collect();
        format!("run {}", words.join(" "))
    }

    fn show(&self) -> Value {
        let env: Object = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str().into())).collect();
        let run: List = self.words().map(Value::from).collect();
        Object::from_iter([
            ("run", run.into()),
            ("dir", self.dir.to_string().into()),
            ("env", env.into()),
            ("body", self.stdin.clone().into()),
        ])
        .into()
    }

    fn vet(&self, _: &Surroundings) -> Result<(), String> {
        self.dir.vet()
    }

    fn foresee(&self, held: &mut HeldFiles) -> Foresight<Exit> {
        held.note_command(self.arguments.iter().map(|argument| self.dir.path.join(Path::new(argument))));
        Foresight::Unaffected
    }

    async fn perform(&self, around: &Surroundings<'_>) -> Result<Reply<Exit>, Failure> {
        let mut child = self.spawn().map_err(|error| match error.kind() {
            _ if !self.dir.path.is_dir() => format!("could not start: there is no folder {}", self.dir),
            std::io::ErrorKind::NotFound if self.arguments.is_empty() && self.program.contains(' ') => {
                "could not start: there is no such program; there is no shell, so give each argument its own place in `run`".to_owned()
            }
            std::io::ErrorKind::NotFound => "could not start: there is no such program".to_owned(),
            _ => format!("could not start: {error}"),
        })?;
        let mut group = Group(child.id());
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async {
            // A program may exit without reading its input.
            if let Some((mut pipe, text)) = stdin.zip(self.stdin.as_ref()) {
                _ = pipe.write_all(text.as_bytes()).await;
            }
            Ok(())
        };
        let (_, stdout, stderr, status) = tokio::try_join!(feed, drain(stdout), drain(stderr), child.wait())
            .map_err(|error| Failure::new(Fate::Answered, format!("was stopped: {error}")))?;
        group.0 = None;
        match status.code() {
            Some(code) if self.ok_codes.contains(&code) => {
                Ok(Reply { head: Exit { code, stderr: String::from_utf8_lossy_owned(stderr) }, body: stdout.into() })
            }
            code => {
                let said = excerpt(if stderr.is_empty() { &stdout } else { &stderr }, around.secrets);
                let message = format!("ended with {status}{}{said}", if said.is_empty() { "" } else { ": " })
                    .replace("exit status:", "exit code");
                Err(Failure { status: code.map(i64::from), ..Failure::new(Fate::Answered, message).passing() })
            }
        }
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(MAX_OUTPUT + 1).read_to_end(&mut bytes).await? as u64 > MAX_OUTPUT
    {
        return Err(std::io::Error::other(format!(
            "it printed more than the limit of {}",
            tadka_flow::size(MAX_OUTPUT)
        )));
    }
    Ok(bytes)
}

/// Ends a process group that is abandoned before its leader has exited.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}
