mod auth;
mod body;

use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

use axum::body::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use tadka_engine::{
    Admitted, Answer, Behaviour, Context, Declaration, Delivery, Faults, Hook, Output, Pure, Result, Trigger,
};
use tadka_flow::{Family, Object, Role, Size, Template, Text, Value};

use crate::web::Method;
use auth::Auth;

const USUAL_MAX_BYTES: u64 = 64_000_000;
const LARGEST_MAX_BYTES: u64 = 500_000_000;

/// Starts the flow when a request arrives at `/hooks/<path>`.
///
/// It gives `{body, headers, query}`. The sender gets 202 once the request is stored, unless a `respond` follows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// What follows `/hooks/`, such as `orders/new`.
    path: String,
    /// Without it, POST.
    method: Option<Method>,
    /// How senders prove who they are. Without it only programs on this machine are answered, and `public`
    /// lets anyone in. `standard` is Standard Webhooks.
    auth: Option<Auth>,
    /// The secret that `auth` uses, as `{{ secrets.NAME }}`. For `basic`, its value is `user:password`.
    secret: Option<Template>,
    /// The largest body to take. Without it, 64 MB.
    max_size: Option<Size>,
    /// A body to try the flow with when there is no other input.
    sample: Option<tadka_flow::JsonConstant>,
}

/// The node as the host uses it.
struct Listening {
    path: String,
    method: String,
    auth: Option<Auth>,
    secret: Option<Text>,
    max_bytes: usize,
    sample: Option<Value>,
}

impl Declaration for Webhook {
    const NAME: &str = "webhook";
    const FAMILY: Family = Family::Triggers;
    const ROLE: Role = Role::Trigger;
    const EXAMPLE: &str = "path = \"orders\"\nauth = \"bearer\"\nsecret = \"{{ secrets.TOKEN }}\"";

    fn check(&self, faults: &mut Faults) {
        let is_segment = |segment: &str| {
            !matches!(segment, "" | "." | "..")
                && segment.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.~".contains(letter))
        };
        if !self.plain_path().split('/').all(is_segment) {
            faults.report("path", "a webhook's path has letters, digits, `-`, `_`, `.` and `/`, as in `orders/new`");
        }
        match (self.auth.is_some_and(|auth| auth != Auth::Public), &self.secret) {
            (true, None) => faults.report("auth", "this `auth` needs `secret = \"{{ secrets.NAME }}\"`"),
            (false, Some(_)) => faults.report("secret", "say with `auth` how senders use the secret"),
            (true, Some(_)) if self.secret_name().is_none() => {
                faults.report("secret", "write `{{ secrets.NAME }}`; a flow file never holds a secret itself")
            }
            _ => {}
        }
        if self.max_size.is_some_and(|size| size.0 > LARGEST_MAX_BYTES) {
            faults.report(
                "max_size",
                format!("the most that a webhook can take is {}", tadka_flow::size(LARGEST_MAX_BYTES)),
            );
        }
    }

    fn behaviour(self) -> Behaviour {
        let empty = || Value::from(Object::default());
        let listening = Arc::new(Listening {
            path: self.plain_path().to_owned(),
            method: self.method.unwrap_or(Method::Post).to_string(),
            auth: self.auth,
            secret: self.secret_name(),
            max_bytes: self.max_size.map_or(USUAL_MAX_BYTES, |size| size.0) as usize,
            sample: self.sample.map(|sample| item(sample.0, empty(), empty())),
        });
        Behaviour::pure(InputOrSample(listening.sample.clone())).fired_by(Some(Trigger::Hook(listening)))
    }
}

impl Webhook {
    fn plain_path(&self) -> &str {
        self.path.strip_prefix("/hooks/").unwrap_or(&self.path).trim_matches('/')
    }

    /// A bare name in capitals is taken for one too.
    fn secret_name(&self) -> Option<Text> {
        let secret = self.secret.as_ref()?;
        let is_name = |name: &&str| {
            name.starts_with(|first: char| first.is_ascii_uppercase())
                && !name.contains(|letter: char| letter.is_lowercase())
        };
        secret.literal().filter(is_name).map(Text::from).or_else(|| secret.only_secret())
    }
}

fn item(body: Value, headers: Value, query: Value) -> Value {
    Object::from_iter([("body", body), ("headers", headers), ("query", query)]).into()
}

struct InputOrSample(Option<Value>);

impl Pure for InputOrSample {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        let is_empty = matches!(cx.item(), Value::Object(fields) if fields.is_empty());
        output.push(self.0.as_ref().filter(|_| is_empty).unwrap_or(cx.item()).clone());
        Ok(())
    }
}

impl Hook for Listening {
    fn path(&self) -> &str {
        &self.path
    }

    fn method(&self) -> &str {
        &self.method
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    fn secret(&self) -> Option<&str> {
        self.secret.as_deref()
    }

    fn sample(&self) -> Option<Value> {
        self.sample.clone()
    }

    fn screen(&self, delivery: &Delivery) -> Result<(), Answer> {
        auth::screen(self.auth, delivery)
    }

    fn admit<'a>(&'a self, delivery: &'a Delivery, bytes: Bytes) -> BoxFuture<'a, Result<Admitted, Answer>> {
        async move {
            auth::verify(self.auth, delivery, &bytes)?;
            if let Some(encoding) =
                auth::header(delivery, "content-encoding").filter(|encoding| *encoding != "identity")
            {
                return Err(Answer::refusal(415, format!("the body is in {encoding}; send it uncompressed")));
            }
            let head = delivery.head;
            let body = body::parse(auth::header(delivery, "content-type").unwrap_or_default(), bytes)
                .await
                .map_err(|why| Answer::refusal(400, why))?;
            if self.auth == Some(Auth::Slack) && body.get("type").and_then(Value::as_str) == Some("url_verification") {
                return Err(Answer::json(200, serde_json::json!({ "challenge": body.get("challenge") })));
            }
            let is_credential = |name: &str| name == "authorization" && self.secret.is_some();
            let headers: Object = tadka_gate::header_texts(&head.headers)
                .filter(|(name, _)| !is_credential(name))
                .map(|(name, text)| (name, text.into()))
                .collect();
            let id = auth::delivery_id(self.auth, delivery, &body);
            Ok(Admitted {
                item: item(body, headers.into(), body::form(head.uri.query().unwrap_or_default().as_bytes())),
                id,
            })
        }
        .boxed()
    }
}
