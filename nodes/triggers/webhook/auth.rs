//! Who may start a run by webhook.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use constant_time_eq::constant_time_eq;
use hmac::{Hmac, KeyInit, Mac};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tadka_engine::{Answer, Delivery};
use tadka_flow::Value;

/// How far a signed time may be from the clock, in seconds.
const TOLERANCE: u64 = 300;
const SIGNS_OF_A_PROXY: [&str; 6] =
    ["forwarded", "via", "x-real-ip", "cf-connecting-ip", "true-client-ip", "x-original-host"];

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Auth {
    Public,
    Bearer,
    Basic,
    Github,
    Stripe,
    Slack,
    Standard,
}

pub fn header<'a>(delivery: &Delivery<'a>, name: &str) -> Option<&'a str> {
    delivery.head.headers.get(name)?.to_str().ok()
}

/// What can be told from the headers alone.
pub fn screen(auth: Option<Auth>, delivery: &Delivery) -> Result<(), Answer> {
    let expect = |scheme: &str, decode: fn(&str) -> Option<Vec<u8>>| {
        let given = header(delivery, "authorization")
            .and_then(|value| value.split_once(' '))
            .filter(|(given, _)| given.eq_ignore_ascii_case(scheme));
        // Comparing digests hides the secret's length too.
        match given.and_then(|(_, credentials)| decode(credentials.trim())).zip(delivery.secret) {
            Some((given, secret)) if constant_time_eq(&Sha256::digest(&given), &Sha256::digest(secret)) => Ok(()),
            _ => Err(Answer::refusal(401, "the credentials are missing or wrong")
                .with_header("WWW-Authenticate", &format!("{scheme} realm=\"Tadka\""))),
        }
    };
    match auth {
        None if !is_local_program(delivery) => {
            Err(Answer::refusal(403, "this webhook has no `auth`, so it answers only programs on its own machine"))
        }
        Some(Auth::Bearer) => expect("Bearer", |token| Some(token.into())),
        Some(Auth::Basic) => expect("Basic", |encoded| STANDARD.decode(encoded).ok()),
        _ => Ok(()),
    }
}

/// Neither a web page in the user's browser, nor a request that a tunnel or proxy passes on.
fn is_local_program(delivery: &Delivery) -> bool {
    let is_this_machine = |url: &str| match url::Url::parse(url).ok().as_ref().and_then(url::Url::host) {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    let headers = &delivery.head.headers;
    IpAddr::to_canonical(&delivery.peer).is_loopback()
        && header(delivery, "host").is_some_and(|host| is_this_machine(&format!("http://{host}")))
        && headers.get("origin").is_none_or(|origin| origin.to_str().is_ok_and(is_this_machine))
        && header(delivery, "sec-fetch-site") != Some("cross-site")
        && !headers
            .keys()
            .any(|name| name.as_str().starts_with("x-forwarded-") || SIGNS_OF_A_PROXY.contains(&name.as_str()))
}

/// Checks a signature over the body's raw bytes.
pub fn verify(auth: Option<Auth>, delivery: &Delivery, body: &[u8]) -> Result<(), Answer> {
    let given = |name| header(delivery, name).unwrap_or_default();
    let from_hex = |digits: &str| hex::decode(digits).ok();
    let secret = delivery.secret.unwrap_or_default();
    let mut key = secret.as_bytes().to_vec();
    let (time, before_body, signatures): (Option<&str>, String, Vec<Vec<u8>>) = match auth {
        Some(Auth::Github) => (
            None,
            String::new(),
            given("x-hub-signature-256").strip_prefix("sha256=").and_then(from_hex).into_iter().collect(),
        ),
        Some(Auth::Stripe) => {
            let parts = |prefix: &'static str| {
                given("stripe-signature").split(',').filter_map(move |part| part.trim().strip_prefix(prefix))
            };
            let time = parts("t=").next().unwrap_or_default();
            (Some(time), format!("{time}."), parts("v1=").filter_map(from_hex).collect())
        }
        Some(Auth::Slack) => {
            let time = given("x-slack-request-timestamp");
            (
                Some(time),
                format!("v0:{time}:"),
                given("x-slack-signature").strip_prefix("v0=").and_then(from_hex).into_iter().collect(),
            )
        }
        Some(Auth::Standard) => {
            key = STANDARD.decode(secret.trim_start_matches("whsec_")).unwrap_or(key);
            let time = given("webhook-timestamp");
            let signatures = given("webhook-signature")
                .split(' ')
                .filter_map(|each| STANDARD.decode(each.strip_prefix("v1,")?).ok());
            (Some(time), format!("{}.{time}.", given("webhook-id")), signatures.collect())
        }
        _ => return Ok(()),
    };
    let expected = Hmac::<Sha256>::new_from_slice(&key)
        .ok()
        .filter(|_| !key.is_empty())
        .map(|mac| mac.chain_update(before_body).chain_update(body).finalize().into_bytes());
    if !expected.is_some_and(|expected| signatures.iter().any(|signature| constant_time_eq(signature, &expected))) {
        return Err(Answer::refusal(401, "the signature is missing or wrong"));
    }
    if time
        .is_some_and(|time| !time.parse::<i64>().is_ok_and(|time| time.abs_diff(delivery.now.timestamp()) <= TOLERANCE))
    {
        return Err(Answer::refusal(
            401,
            format!("the signed time is more than {TOLERANCE} seconds from this machine's clock"),
        ));
    }
    Ok(())
}

/// What is the same each time that the sender delivers one event.
pub fn delivery_id(auth: Option<Auth>, delivery: &Delivery, body: &Value) -> Option<String> {
    let id = match auth {
        Some(Auth::Stripe) => body.get("id")?.as_str(),
        Some(Auth::Slack) => body.get("event_id")?.as_str(),
        _ => ["webhook-id", "x-github-delivery", "idempotency-key"].into_iter().find_map(|name| header(delivery, name)),
    };
    id.filter(|id| !id.is_empty()).map(String::from)
}
