//! HTTP requests.

mod clients;
mod exchange;

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use tadka_flow::{FilledUrl, Object, Value};
use url::Url;

pub(crate) use clients::Clients;

use crate::{Effect, Failure, Reply, Request, Surroundings};

#[derive(Debug)]
pub struct HttpRequest {
    pub method: String,
    pub url: FilledUrl,
    pub headers: Vec<(String, String)>,
    /// From an earlier answer, to ask for a 304 if nothing has changed. They are no part of what is asked for.
    pub validators: Vec<(String, String)>,
    pub body: Body,
    pub effect: Effect,
    /// Lets a host that comes from data be a loopback, private or link-local address.
    pub allow_private: bool,
}

#[derive(Debug)]
pub enum Body {
    None,
    Json(Value),
    Form(String),
    Text(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HttpHead {
    pub status: u16,
    /// Names in lower case.
    pub headers: Vec<(String, String)>,
    /// Where the answer came from, after any redirects.
    pub url: String,
}

impl HttpHead {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(each, _)| each == name).map(|(_, value)| value.as_str())
    }

    /// The headers with which to ask whether this answer is still current.
    pub fn validators(&self) -> Vec<(String, String)> {
        let pairs = [("etag", "If-None-Match"), ("last-modified", "If-Modified-Since")];
        pairs
            .into_iter()
            .filter_map(|(given, asked)| Some((asked.to_owned(), self.header(given)?.to_owned())))
            .collect()
    }

    /// The `charset` of the content type.
    pub fn encoding(&self) -> Option<&'static encoding_rs::Encoding> {
        charset_of(self.header("content-type")?)
    }
}

/// Each name once, with its values joined.
pub fn header_texts(headers: &HeaderMap) -> impl Iterator<Item = (&str, String)> {
    headers.keys().map(|name| {
        let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        (name.as_str(), values.collect::<Vec<_>>().join(", "))
    })
}

pub fn charset_of(content_type: &str) -> Option<&'static encoding_rs::Encoding> {
    let content_type = content_type.to_ascii_lowercase();
    let label = content_type.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="))?;
    encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes())
}

impl HttpRequest {
    /// The node's headers, and the body's type unless they give one.
    fn all_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let content_type = match self.body {
            _ if self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) => None,
            Body::None => None,
            Body::Json(_) => Some("application/json"),
            Body::Form(_) => Some("application/x-www-form-urlencoded"),
            Body::Text(_) => Some("text/plain; charset=utf-8"),
        };
        self.headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .chain(content_type.map(|value| ("Content-Type", value)))
    }

    fn first_hop(&self) -> Result<exchange::Hop, String> {
        let text = &self.url.text;
        let url = match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            Err(error) if FilledUrl::starts_web_address(text) => return Err(format!("{text:?} is not a URL: {error}")),
            _ => {
                return Err(format!(
                    "\"{}\" is not a URL that starts with http:// or https://",
                    tadka_flow::shorten(text, 200)
                ));
            }
        };
        let mut headers = HeaderMap::new();
        for (name, value) in
            self.all_headers().chain(self.validators.iter().map(|(name, value)| (name.as_str(), value.as_str())))
        {
            let value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| {
                format!("the header `{name}` cannot be sent: its value has a line break or another control character")
            })?;
            let name = HeaderName::try_from(name).map_err(|_| format!("{name:?} cannot be the name of a header"))?;
            headers.try_append(name, value).map_err(|_| "there are too many headers")?;
        }
        let body = match &self.body {
            Body::None => Bytes::new(),
            Body::Json(value) => value.to_json().into(),
            Body::Form(text) | Body::Text(text) => text.clone().into(),
        };
        let method = self.method.parse().map_err(|_| format!("{:?} is not an HTTP method", self.method))?;
        Ok(exchange::Hop {
            method,
            url,
            headers,
            body,
            is_host_foreign: self.url.host_is_from_data,
            is_guarded: self.url.host_is_from_data && !self.allow_private,
        })
    }
}

impl Request for HttpRequest {
    type Head = HttpHead;
    const TIMEOUT: Option<Duration> = Some(Duration::from_secs(30));

    fn effect(&self) -> Effect {
        self.effect
    }

    fn summary(&self) -> String {
        format!("{} {}", self.method, self.url.text)
    }

    fn show(&self) -> Value {
        let headers: Object = self.all_headers().map(|(name, value)| (name, value.into())).collect();
        let body = match &self.body {
            Body::None => Value::Null,
            Body::Json(value) => value.clone(),
            Body::Form(text) | Body::Text(text) => text.as_str().into(),
        };
        Object::from_iter([
            ("method", self.method.as_str().into()),
            ("url", self.url.text.as_str().into()),
            ("headers", headers.into()),
            ("body", body),
        ])
        .into()
    }

    fn vet(&self, around: &Surroundings) -> Result<(), String> {
        self.first_hop()?.vet(around.secrets).map_err(|why| format!("{} {why}", self.summary()))
    }

    async fn perform(&self, around: &Surroundings<'_>) -> Result<Reply<HttpHead>, Failure> {
        exchange::exchange(self, self.first_hop()?, around).await
    }
}
