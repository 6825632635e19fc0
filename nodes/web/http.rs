use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Behaviour, Context, Declaration, EachItem, Effect, Faults, Output, Result, compute};
use tadka_flow::{Escape, Family, JsonTemplate, Object, Template, Url, Value, shorten};
use tadka_gate::{Body, HttpHead, HttpRequest, Reply};

use super::Method;
use crate::{NamedTexts, fill_each};

/// Sends an HTTP request for each item.
///
/// It adds `response`: `{status, headers, body}`. A JSON body is parsed, an empty one is null, and one
/// that is not text is `{bytes}`. A status of 400 or more is an error.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Http {
    /// Without it: GET, or POST if there is a body.
    method: Option<Method>,
    /// The address. Values in its path and query are percent-encoded.
    url: Url,
    /// Parameters to add to the URL. A list gives the name once for each element.
    #[serde(default)]
    query: NamedTexts,
    /// Such as `Authorization` with `Bearer {{ secrets.TOKEN }}`.
    #[serde(default)]
    headers: NamedTexts,
    /// A body to send as JSON.
    json: Option<JsonTemplate>,
    /// A body to send as a form.
    form: Option<NamedTexts>,
    /// A body to send as text. Values are escaped to suit the `Content-Type` header.
    text: Option<Template>,
    /// A dry run makes a `read` and holds a `write`. Without it, GET and HEAD are reads.
    effect: Option<Declared>,
    /// Sending it twice does no harm, so it may be retried, and sent again after a crash.
    #[serde(default)]
    idempotent: bool,
    /// Let a host that comes from data be a loopback, private or link-local address.
    #[serde(default)]
    allow_private: bool,
    /// The field to add.
    #[serde(default = "response")]
    into: String,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Declared {
    Read,
    Write,
}

fn response() -> String {
    "response".into()
}

impl Declaration for Http {
    const NAME: &str = "http";
    const FAMILY: Family = Family::Web;
    const EXAMPLE: &str = r#"method = "POST"
url = "https://example.com/api/post"
headers = { Authorization = "Bearer {{ secrets.TOKEN }}" }
json = { text = "{{ item.title }}" }"#;

    fn check(&self, faults: &mut Faults) {
        faults.at_most_one(&[
            ("json", self.json.is_some()),
            ("form", self.form.is_some()),
            ("text", self.text.is_some()),
        ]);
        super::check_url(&self.url, faults);
        super::check_json(self.json.as_ref(), faults);
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::each_item(self)
    }
}

impl Http {
    fn method(&self) -> Method {
        let has_body = self.json.is_some() || self.form.is_some() || self.text.is_some();
        self.method.unwrap_or(if has_body { Method::Post } else { Method::Get })
    }

    fn body(&self, headers: &[(String, String)], cx: &Context) -> Result<Body> {
        Ok(if let Some(json) = &self.json {
            Body::Json(json.shown_value(cx)?)
        } else if let Some(form) = &self.form {
            Body::Form(url_encoded(form, cx)?)
        } else if let Some(text) = &self.text {
            Body::Text(super::text_body(text, headers, cx)?)
        } else {
            Body::None
        })
    }
}

impl EachItem for Http {
    fn effect(&self) -> Effect {
        match (self.effect, self.method()) {
            (Some(Declared::Read), _) | (None, Method::Get | Method::Head) => Effect::Read,
            _ => Effect::of_write(self.idempotent),
        }
    }

    async fn run(&self, cx: &Context<'_>) -> Result<Output> {
        let mut url = self.url.fill(cx)?;
        url.add_query(&url_encoded(&self.query, cx)?);
        let headers = fill_each(&self.headers, cx)?;
        let method = self.method().to_string();
        let request = HttpRequest {
            method,
            url,
            body: self.body(&headers, cx)?,
            headers,
            validators: Vec::new(),
            effect: self.effect(),
            allow_private: self.allow_private,
        };
        cx.item_with(&self.into, cx.send(&request).await?, |reply| {
            let body = compute(reply.body.len() as u64, || body_of(&reply, cx))?;
            let headers: Object = reply.head.headers.into_iter().map(|(name, value)| (name, value.into())).collect();
            Ok(Object::from_iter([("status", reply.head.status.into()), ("headers", headers.into()), ("body", body)])
                .into())
        })
    }
}

fn url_encoded(parameters: &NamedTexts, cx: &Context) -> Result<String> {
    let mut pairs = Vec::new();
    for (name, values) in parameters {
        for value in values.parameter_values(cx)? {
            let mut pair = String::new();
            Escape::Form.append(&name.as_str().into(), &mut pair);
            pair.push('=');
            Escape::Form.append(&value, &mut pair);
            pairs.push(pair);
        }
    }
    Ok(pairs.join("&"))
}

fn body_of(Reply { head, body }: &Reply<HttpHead>, cx: &Context) -> Result<Value> {
    let content_type = head.header("content-type").unwrap_or_default();
    let (text, _, has_errors) = head.encoding().unwrap_or(encoding_rs::UTF_8).decode(body);
    let is_json = Escape::for_format(content_type) == Escape::Json
        && !content_type.contains("ndjson")
        && !content_type.contains("jsonl");
    Ok(if body.is_empty() || (is_json && text.trim().is_empty()) {
        Value::Null
    } else if is_json {
        let start = || shorten(&cx.mask(&text), 200);
        Value::from_json(&text).map_err(|error| {
            format!("the answer from {} is marked as JSON and is not ({error}); it starts: {}", head.url, start())
        })?
    } else if has_errors && !content_type.starts_with("text/") {
        Object::from_iter([("bytes", (body.len() as u64).into())]).into()
    } else {
        (*text).into()
    })
}
