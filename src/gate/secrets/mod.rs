//! Secrets: kept encrypted, sent only where they may go, and hidden in all that is shown or stored.

mod key;
mod spellings;
mod store;

use std::borrow::Cow;
use std::sync::Arc;

use regex::bytes::Regex;
use tadka_flow::{Text, Value};

pub use key::KeyPlace;
pub use store::{SecretStore, Stamp};

/// The secrets that one run uses.
#[derive(Default)]
pub struct Secrets {
    all: Vec<Arc<Secret>>,
    key: Option<Arc<key::Key>>,
    is_for_showing: bool,
}

struct Secret {
    name: Text,
    value: String,
    hosts: Vec<String>,
    /// Matches the value however it is escaped or encoded.
    spellings: Regex,
}

const OLD_SECRET: &str = "a stored record holds a secret that has since been changed, removed or taken out of the flow";

/// The first byte of what `seal` gives.
const PLAIN: u8 = 0;
const ENCRYPTED: u8 = 1;

impl Secrets {
    pub fn value(&self, name: &str) -> Option<&str> {
        self.all.iter().find(|secret| secret.name == name).map(|secret| secret.value.as_str())
    }

    pub(crate) fn is_in(&self, bytes: &[u8]) -> bool {
        self.all.iter().any(|secret| secret.spellings.is_match(bytes))
    }

    /// A secret in `bytes` that may not go to `url`. One that is bound to no host may go where the flow's author says.
    pub(crate) fn forbidden_in(&self, bytes: &[u8], url: &url::Url, is_host_foreign: bool) -> Option<&str> {
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let fits = |bound: &String| {
            bound == host || *bound == with_port || bound.strip_prefix('*').is_some_and(|domain| host.ends_with(domain))
        };
        let may_go =
            |secret: &Secret| if secret.hosts.is_empty() { !is_host_foreign } else { secret.hosts.iter().any(fits) };
        self.all
            .iter()
            .find(|secret| !may_go(secret) && secret.spellings.is_match(bytes))
            .map(|secret| secret.name.as_str())
    }

    /// The text with each secret replaced by its name.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut found: Vec<_> =
            self.all.iter().flat_map(|secret| secret.places_in(text).map(move |place| (place, &secret.name))).collect();
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
        let (mut masked, mut copied) = (String::new(), 0);
        for (place, name) in found {
            if let Some(between) = text.get(copied..place.start) {
                masked += &format!("{between}<secret {name}>");
            }
            copied = copied.max(place.end);
        }
        (masked + &text[copied..]).into()
    }

    pub fn mask_value(&self, value: &Value) -> Value {
        if self.all.is_empty() {
            return value.clone();
        }
        value.map_text(&|text| if let Cow::Owned(masked) = self.mask(text) { Some(masked) } else { None })
    }

    /// Bytes to store and get back exactly: encrypted if a secret is among them, as when a server echoes one.
    pub fn seal(&self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        Ok(match &self.key {
            Some(key) if self.is_in(bytes) => [&[ENCRYPTED][..], &key.encrypt(bytes, b"")?].concat(),
            _ => [&[PLAIN], bytes].concat(),
        })
    }

    /// As `seal`, of the value's JSON.
    pub fn seal_value(&self, value: &Value) -> Result<Vec<u8>, String> {
        let mut plain = Vec::with_capacity(256 + value.weight().min(64_000_000) as usize * 2);
        plain.push(PLAIN);
        serde_json::to_writer(&mut plain, value).map_err(|error| error.to_string())?;
        if self.is_in(&plain) { self.seal(&plain[1..]) } else { Ok(plain) }
    }

    pub fn unseal(&self, sealed: &[u8]) -> Result<Vec<u8>, String> {
        match (sealed, &self.key) {
            ([PLAIN, bytes @ ..], _) => Ok(bytes.to_vec()),
            ([ENCRYPTED, bytes @ ..], Some(key)) => match key.decrypt(bytes, b"")? {
                // Its old value could not be masked any more.
                bytes if self.is_for_showing && !self.is_in(&bytes) => Err(OLD_SECRET.into()),
                bytes => Ok(bytes),
            },
            _ => Err(OLD_SECRET.into()),
        }
    }
}

impl Secret {
    /// Its spellings, and its start where a message was cut short in the middle of it.
    fn places_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
        const SHORTEST_START: usize = 4;
        let starts = text.match_indices('…').filter_map(move |(cut, _)| {
            let length = (SHORTEST_START..self.value.len())
                .rev()
                .find(|&length| self.value.get(..length).is_some_and(|start| text[..cut].ends_with(start)))?;
            Some(cut - length..cut)
        });
        self.spellings.find_iter(text.as_bytes()).map(|found| found.range()).chain(starts)
    }
}
