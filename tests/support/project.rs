//! A folder of flows with a data folder of its own, and the binary run in it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

pub struct Project(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A flow of `start`, a manual trigger, then these nodes as `(id, type, settings)`. One that names no
/// `input` follows the one before it.
pub fn chain(nodes: &[(&str, &str, &str)]) -> String {
    triggered("manual", "", nodes)
}

/// As `chain`, with another trigger as `start`.
pub fn triggered(trigger: &str, settings: &str, nodes: &[(&str, &str, &str)]) -> String {
    let mut flow =
        format!("version = 1\n\n[nodes.start]\ntype = \"{trigger}\"\n{settings}").trim_end().to_owned() + "\n";
    let mut before = "start";
    for (id, type_name, settings) in nodes {
        let input = if settings.starts_with("input") { String::new() } else { format!("input = \"{before}\"\n") };
        flow += &format!("\n[nodes.{id}]\ntype = \"{type_name}\"\n{input}{settings}\n");
        before = id;
    }
    flow
}

impl Project {
    pub fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(project.path("")).unwrap();
        project
    }

    /// With `flow.toml` made by `chain`.
    pub fn with(nodes: &[(&str, &str, &str)]) -> Self {
        let project = Self::new();
        project.write("flow.toml", chain(nodes));
        project
    }

    /// With `flow.toml` made by `triggered`.
    pub fn started_by(trigger: &str, settings: &str, nodes: &[(&str, &str, &str)]) -> Self {
        let project = Self::new();
        project.write("flow.toml", triggered(trigger, settings, nodes));
        project
    }

    pub fn home(&self) -> PathBuf {
        self.0.path().join("home")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("flows").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file, those of the data folder too.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn walk(path: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
            files.insert(path.to_owned(), std::fs::read(path).unwrap_or_default());
            path.read_dir().into_iter().flatten().for_each(|entry| walk(&entry.unwrap().path(), files));
        }
        let mut files = BTreeMap::new();
        walk(self.0.path(), &mut files);
        files
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_tadka"));
        command.args(arguments);
        command
    }

    pub(super) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("TADKA_HOME", self.home()).env("NO_PROXY", "*").env("NO_COLOR", "1");
        // Notifications must not reach the desktop of whoever runs the tests.
        command
            .env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", self.path("no-bus").display()))
            .env("TADKA_PORT", "0");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &[&str], stdin: &str) -> Child {
        let mut child = self.command(arguments).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        child
    }

    pub fn tadka(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.spawn(arguments, ""))
    }

    pub fn set_secret(&self, name: &str, value: &str) {
        assert_eq!(Ran::of(self.spawn(&["secret", "set", name], &format!("{value}\n"))).code, 0);
    }

    /// Starts a live run of `flow.toml`.
    pub fn start(&self, input: &Value) -> Child {
        self.spawn(&["run", "flow.toml", "--json", "--input", "-"], &input.to_string())
    }

    /// Starts a live run, and kills it without warning at the moment given.
    pub fn kill_once(&self, input: &Value, is_time: impl Fn() -> bool) {
        let mut child = self.start(input);
        super::eventually("the moment to kill the run", is_time);
        child.kill().unwrap();
        child.wait().unwrap();
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home().join("tadka.db")).unwrap()
    }

    /// Whether the journal has this many finished POSTs, which is how a test finds the moment between two.
    pub fn has_recorded_writes(&self, count: i64) -> bool {
        let query = "SELECT count(*) FROM steps WHERE state = 'done' AND summary LIKE 'POST%'";
        self.home().join("tadka.db-wal").exists() && self.database().query_one(query, [], |row| row.get(0)) == Ok(count)
    }

    pub fn run(&self, input: Value) -> Ran {
        Ran::of(self.start(&input))
    }

    pub fn dry(&self, input: Value) -> Ran {
        Ran::of(self.spawn(&["run", "flow.toml", "--json", "--dry-run", "--input", "-"], &input.to_string()))
    }

    /// What `check` says of a `flow.toml` that it refuses.
    pub fn problems(&self) -> String {
        let ran = self.tadka(&["check", "flow.toml"]);
        assert_eq!(ran.code, 2, "{ran:?}");
        ran.stderr
    }
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let ran = Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        };
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
        ran
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }

    /// The report of a run that must have ended well.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.json()
    }

    #[track_caller]
    pub fn output(&self, node: &str) -> Value {
        self.ok()["output"][node].clone()
    }

    /// One field of each item of a node's output.
    #[track_caller]
    pub fn column(&self, node: &str, field: &str) -> Value {
        self.output(node).as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }

    /// One part of each held request.
    #[track_caller]
    pub fn held(&self, part: &str) -> Value {
        self.ok()["held"].as_array().unwrap().iter().map(|held| held["request"][part].clone()).collect()
    }

    /// The message of a run that must have failed at this node.
    #[track_caller]
    pub fn failure_at(&self, node: &str) -> String {
        assert_eq!(self.code, 1, "{self:?}");
        let report = self.json();
        assert_eq!((&report["status"], &report["error"]["node"]), (&"failed".into(), &node.into()), "{report}");
        report["error"]["message"].as_str().unwrap().to_owned()
    }
}
