//! A real `tadka serve`, on a port that the system chooses.

use std::process::{Child, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use super::{Project, Ran, eventually};

pub struct Serving<'a> {
    project: &'a Project,
    child: Child,
    origin: std::sync::OnceLock<String>,
}

#[derive(Debug)]
pub struct Answered {
    /// 0 if no answer came.
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub body: String,
}

impl Project {
    /// Returns once the host answers. Its log is added to `host.log`.
    pub fn serve(&self, arguments: &[&str]) -> Serving<'_> {
        self.serve_after(":", arguments)
    }

    /// As `serve`, from a shell that has first run `setup`.
    pub fn serve_after(&self, setup: &str, arguments: &[&str]) -> Serving<'_> {
        let log = std::fs::File::options().append(true).create(true).open(self.path("host.log")).unwrap();
        let script = format!("{setup}; exec \"$0\" serve \"$@\"");
        let child = self
            .program("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_tadka")])
            .args(arguments)
            .stdout(Stdio::null())
            .stderr(log)
            .spawn()
            .unwrap();
        let serving = std::cell::RefCell::new(Serving { project: self, child, origin: Default::default() });
        eventually("the host to serve", || {
            assert!(serving.borrow_mut().child.try_wait().unwrap().is_none(), "{}", self.read("host.log"));
            self.tadka(&["flows", "--json"]).stdout.contains("\"is_serving\":true")
        });
        serving.into_inner()
    }

    pub fn enable(&self, flow: &str) -> Ran {
        let ran = self.tadka(&["enable", flow, "--yes"]);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran
    }

    pub fn flows(&self) -> Value {
        self.tadka(&["flows", "--json"]).ok()["flows"].clone()
    }

    /// Oldest first.
    pub fn runs(&self) -> Vec<Value> {
        self.tadka(&["runs", "--json", "--limit", "1000000"]).ok().as_array().unwrap().iter().rev().cloned().collect()
    }

    pub fn await_statuses(&self, expected: &[&str]) {
        eventually(&format!("the runs to be {expected:?}"), || {
            self.runs().iter().map(|run| &run["status"]).eq(expected)
        });
    }
}

impl Serving<'_> {
    pub fn url(&self, path: &str) -> String {
        let origin = self.origin.get_or_init(|| {
            let flows = self.project.flows().to_string();
            flows[flows.find("http://127.0.0.1:").expect("a webhook")..].split("/hooks").next().unwrap().to_owned()
        });
        format!("{origin}{path}")
    }

    pub fn post(&self, hook: &str, body: Value) -> Answered {
        self.send(hook, &[("content-type", "application/json")], body.to_string())
    }

    pub fn send(&self, hook: &str, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Answered {
        Answered::to("POST", &self.url(&format!("/hooks/{hook}")), headers, body.into())
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, name: &str) {
        std::process::Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap();
    }

    pub fn exit_code(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

/// Kills it without warning.
impl Drop for Serving<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Answered {
    pub fn to(method: &str, url: &str, headers: &[(&str, &str)], body: Vec<u8>) -> Self {
        static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
        static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
            reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build().unwrap()
        });
        let request =
            headers.iter().fold(CLIENT.request(method.parse().unwrap(), url).body(body), |request, (name, value)| {
                request.header(*name, *value)
            });
        RUNTIME.block_on(async {
            match request.send().await {
                Ok(answer) => Self {
                    status: answer.status().as_u16(),
                    headers: answer.headers().clone(),
                    body: answer.text().await.unwrap_or_default(),
                },
                Err(error) => Self { status: 0, headers: Default::default(), body: error.to_string() },
            }
        })
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }
}
