//! Sends a request and follows its redirects, checking each hop.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, Response, StatusCode};
use url::{Host, Url};

use super::clients::{PRIVATE_HOST, is_private, root_cause};
use super::{HttpHead, HttpRequest};
use crate::request::excerpt;
use crate::{Effect, Failure, Fate, Reply, Secrets, Surroundings};

const MAX_REDIRECTS: usize = 10;
const MAX_BODY: usize = 256_000_000;

pub(super) struct Hop {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Data or a redirect chose the host, not the flow's author.
    pub is_host_foreign: bool,
    pub is_guarded: bool,
}

impl Hop {
    pub fn vet(&self, secrets: &Secrets) -> Result<(), String> {
        let is_private_address = match self.url.host() {
            Some(Host::Ipv4(address)) => is_private(address.into()),
            Some(Host::Ipv6(address)) => is_private(address.into()),
            Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
            None => true,
        };
        if self.is_guarded && is_private_address {
            return Err(PRIVATE_HOST.into());
        }
        let mut parts = [self.url.as_str().as_bytes(), &self.body]
            .into_iter()
            .chain(self.headers.values().map(|value| value.as_bytes()));
        match parts.find_map(|part| secrets.forbidden_in(part, &self.url, self.is_host_foreign)) {
            Some(name) => Err(format!(
                "is refused: it would carry the secret {name} to a host that it is not bound to; if that is meant, run `tadka secret bind {name} {}`",
                self.url.host_str().unwrap_or_default()
            )),
            None => Ok(()),
        }
    }

    fn follow(
        &mut self,
        response: &Response,
        target: Url,
        request: &HttpRequest,
        secrets: &Secrets,
    ) -> Result<(), String> {
        let status = response.status();
        if !matches!(target.scheme(), "http" | "https") {
            return Err(format!("was redirected to {target}, which is not a web address"));
        }
        if !matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT)
            && !matches!(self.method, Method::GET | Method::HEAD)
        {
            // Going on with a GET, as browsers do, would report success for something that was never done.
            if status == StatusCode::MOVED_PERMANENTLY {
                return Err(format!("was not accepted: the address has moved to {target}; use that as the URL"));
            }
            (self.method, self.body) = (Method::GET, Bytes::new());
            self.headers.remove(header::CONTENT_TYPE);
        }
        let is_upgrade = target.scheme() == "https"
            && target.host() == self.url.host()
            && target.port().or(self.url.port()).is_none();
        if target.origin() != self.url.origin() && !is_upgrade {
            let stays_behind = |name: &header::HeaderName, value: &[u8]| match secrets.is_in(value) {
                true => secrets.forbidden_in(value, &target, true).is_some(),
                false => {
                    ["auth", "cookie", "token", "key", "secret", "host"].iter().any(|word| name.as_str().contains(word))
                }
            };
            self.headers = self
                .headers
                .iter()
                .filter(|(name, value)| !stays_behind(name, value.as_bytes()))
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect();
            self.is_host_foreign = true;
            // A server on the internet may not point into the user's own network.
            self.is_guarded |=
                !request.allow_private && !response.remote_addr().is_some_and(|peer| is_private(peer.ip()));
        }
        self.url = target;
        self.vet(secrets).map_err(|why| format!("was redirected to {}, which {why}", self.url))
    }
}

pub(super) async fn exchange(
    request: &HttpRequest,
    mut hop: Hop,
    around: &Surroundings<'_>,
) -> Result<Reply<HttpHead>, Failure> {
    for redirects in 0..=MAX_REDIRECTS {
        // Once one server has answered, nobody can say that nothing was done.
        let not_done = if redirects == 0 { Fate::NotDone } else { Fate::Answered };
        let client = around.world.clients.get(hop.is_guarded, hop.url.scheme() == "https")?;
        let mut builder = client.request(hop.method.clone(), hop.url.clone()).headers(hop.headers.clone());
        if !hop.body.is_empty() {
            builder = builder.body(hop.body.clone());
        } else if matches!(hop.method, Method::POST | Method::PUT | Method::PATCH) {
            builder = builder.header(header::CONTENT_LENGTH, 0);
        }
        let response = builder.send().await.map_err(|error| match root_cause(&error) {
            cause if cause == PRIVATE_HOST => Failure::new(not_done, cause),
            cause if error.is_connect() || error.is_builder() => {
                Failure::new(not_done, format!("could not connect: {cause}")).passing()
            }
            cause => Failure::new(Fate::InDoubt, format!("got no answer ({cause})")).passing(),
        })?;
        let location = response
            .headers()
            .get(header::LOCATION)
            .filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308));
        let Some(location) = location else { return read(response, not_done, request.effect, around.secrets).await };
        let target = hop
            .url
            .join(&String::from_utf8_lossy(location.as_bytes()))
            .map_err(|error| format!("was redirected to something that is not a URL: {error}"));
        target
            .and_then(|target| hop.follow(&response, target, request, around.secrets))
            .map_err(|why| Failure::new(Fate::Answered, why))?;
    }
    Err(Failure::new(Fate::Answered, format!("was redirected more than {MAX_REDIRECTS} times")))
}

async fn read(
    mut response: Response,
    not_done: Fate,
    effect: Effect,
    secrets: &Secrets,
) -> Result<Reply<HttpHead>, Failure> {
    let status = response.status();
    let headers = super::header_texts(response.headers()).map(|(name, text)| (name.to_owned(), text)).collect();
    let head = HttpHead { status: status.as_u16(), headers, url: response.url().to_string() };
    // The status says that the write was done, so losing the rest must not lead to its being sent again unasked.
    let cut_short = if effect == Effect::Write { Fate::InDoubt } else { Fate::Answered };
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| {
        Failure::new(cut_short, format!("got only part of its answer ({})", root_cause(&error))).passing()
    })? {
        if body.len() + chunk.len() > MAX_BODY {
            return Err(Failure::new(
                cut_short,
                format!("answered with more than the limit of {}", tadka_flow::size(MAX_BODY as u64)),
            ));
        }
        body.extend_from_slice(&chunk);
    }
    if !status.is_client_error() && !status.is_server_error() {
        return Ok(Reply { head, body: body.into() });
    }
    // Of an error page, only the title says anything.
    let page = String::from_utf8_lossy(&body[..body.len().min(16_000)]);
    let title =
        page.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).map(|(title, _)| title.as_bytes());
    let said = excerpt(title.unwrap_or(&body), secrets);
    Err(Failure {
        message: format!("answered {status}{}{said}", if said.is_empty() { "" } else { ": " }),
        status: Some(head.status.into()),
        fate: if matches!(head.status, 408 | 429) { not_done } else { Fate::Answered },
        retry_after: matches!(head.status, 408 | 429 | 500 | 502..)
            .then(|| head.header("retry-after").and_then(retry_after).unwrap_or_default()),
    })
}

/// Seconds, or a date.
fn retry_after(header: &str) -> Option<Duration> {
    match header.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            chrono::DateTime::parse_from_rfc2822(header).ok()?.signed_duration_since(chrono::Utc::now()).to_std().ok()
        }
    }
}
