//! Nodes that speak HTTP, and what they share.

pub mod feed;
pub mod http;
pub mod respond;

use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Context, Effect, Faults, Result, Trigger};
use tadka_flow::{Duration, Escape, FilledUrl, JsonTemplate, Template};
use tadka_gate::{Body, HttpHead, HttpRequest, Reply};

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
    Head,
    Options,
}

impl std::fmt::Display for Method {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&format!("{self:?}").to_uppercase())
    }
}

pub type Validators = Vec<(String, String)>;

/// A GET that gives `None` if the server says that nothing has changed since the answer with these validators.
pub async fn get_if_changed(
    url: FilledUrl,
    headers: Vec<(String, String)>,
    validators: Validators,
    allow_private: bool,
    cx: &Context<'_>,
) -> Result<Option<Reply<HttpHead>>> {
    let request = HttpRequest {
        method: "GET".into(),
        url,
        headers,
        validators,
        body: Body::None,
        effect: Effect::Read,
        allow_private,
    };
    Ok(Some(cx.read(&request).await?).filter(|reply| reply.head.status != 304))
}

pub fn check_url(url: &tadka_flow::Url, faults: &mut Faults) {
    if !url.may_be_web_address() {
        faults.report("url", "a URL starts with https:// or http://");
    }
}

pub fn check_interval(every: Option<Duration>, faults: &mut Faults) {
    match every {
        Some(_) if faults.has_input => {
            faults.report("every", "`every` makes this node a trigger, which takes no `input`")
        }
        Some(every) if every.0.as_secs() == 0 => faults.report("every", "the shortest interval is one second"),
        _ => {}
    }
}

pub fn polling(every: Option<Duration>) -> Option<Trigger> {
    every.map(|every| Trigger::Poll { every: every.0 })
}

fn check_json(json: Option<&JsonTemplate>, faults: &mut Faults) {
    if json.is_some_and(JsonTemplate::spells_json) {
        faults.report(
            "json",
            "this would be sent as one JSON string; write a table, as in `json = { text = \"{{ item.title }}\" }`",
        );
    }
}

fn content_type(headers: &[(String, String)]) -> Option<&str> {
    headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type")).map(|(_, value)| value.as_str())
}

fn text_body(text: &Template, headers: &[(String, String)], cx: &Context) -> Result<String> {
    Ok(text.escaped_text(cx, content_type(headers).map_or(Escape::None, Escape::for_format))?)
}
