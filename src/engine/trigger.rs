//! What makes a node start runs once its flow is enabled.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::request::Parts;
use chrono::{DateTime, FixedOffset, Utc};
use futures::future::BoxFuture;
use tadka_flow::{FilledPath, Value};

#[derive(Clone)]
pub enum Trigger {
    /// The run's input is `{time}`.
    Schedule(Arc<dyn Times>),
    /// The node is run this often, and the run is kept only if the node gives items.
    Poll {
        every: Duration,
    },
    /// As `Poll`, whenever the settled files at this path are no longer the same.
    Files {
        path: FilledPath,
        is_recursive: bool,
        settle: Duration,
    },
    Hook(Arc<dyn Hook>),
    /// Another flow's run has failed or become uncertain. With no flows named, any does.
    Failure {
        flows: Vec<String>,
    },
}

pub trait Times: Send + Sync {
    fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<FixedOffset>>;
    fn summary(&self) -> String;
}

pub trait Hook: Send + Sync {
    /// What follows `/hooks/`.
    fn path(&self) -> &str;
    fn method(&self) -> &str;
    fn max_bytes(&self) -> usize;
    /// The name of the secret that senders prove that they know.
    fn secret(&self) -> Option<&str>;
    /// An item to preview the flow with.
    fn sample(&self) -> Option<Value>;

    /// Refuses what it can before the body is read.
    fn screen(&self, delivery: &Delivery) -> Result<(), Answer>;

    /// An error is whatever the sender is told in place of a run.
    fn admit<'a>(&'a self, delivery: &'a Delivery, body: Bytes) -> BoxFuture<'a, Result<Admitted, Answer>>;
}

pub struct Delivery<'a> {
    pub head: &'a Parts,
    pub peer: IpAddr,
    pub secret: Option<&'a str>,
    pub now: DateTime<Utc>,
}

pub struct Admitted {
    pub item: Value,
    /// The same each time that the sender delivers this event.
    pub id: Option<String>,
}

/// What a webhook's sender is told.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Answer {
    pub fn json(status: u16, body: serde_json::Value) -> Self {
        Self { status, headers: vec![("Content-Type".into(), "application/json".into())], body: body.to_string() }
    }

    pub fn refusal(status: u16, why: impl Into<String>) -> Self {
        Self::json(status, serde_json::json!({ "error": why.into() }))
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

impl Trigger {
    pub(crate) fn is_poll(&self) -> bool {
        matches!(self, Self::Poll { .. } | Self::Files { .. })
    }

    /// `address` is where webhooks are listened for, if that is known.
    pub(crate) fn summary(&self, address: Option<std::net::SocketAddr>) -> String {
        match self {
            Self::Schedule(times) => times.summary(),
            Self::Poll { every } => format!("looks every {}", tadka_flow::Duration(*every)),
            Self::Files { path, .. } => format!("watches {}", path.path.display()),
            Self::Hook(hook) => format!(
                "{} {}/hooks/{}",
                hook.method(),
                address.map(|address| format!("http://{address}")).unwrap_or_default(),
                hook.path()
            ),
            Self::Failure { flows } if flows.is_empty() => "when another flow fails".into(),
            Self::Failure { flows } => format!("when {} fails", flows.join(" or ")),
        }
    }
}
