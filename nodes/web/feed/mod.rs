mod dates;
mod entries;
mod mend;

use schemars::JsonSchema;
use serde::Deserialize;
use std::io::Read;

use futures::StreamExt;
use tadka_engine::{Behaviour, Context, Declaration, EachItem, Effect, Faults, Halt, Output, Result};
use tadka_flow::{Family, OneOrMore, Role, Url, Value};
use tadka_gate::{Body, Entry, HttpRequest, OpenFile};

use crate::{NamedTexts, fill_each};

const FEEDS_AT_ONCE: usize = 16;
const MAX_FILE_BYTES: u64 = 256_000_000;

/// Reads the entries of an RSS, Atom or JSON feed.
///
/// Each entry is `{id, title, link, published, updated, summary, content, author, enclosures, feed}`, with
/// null for what the feed leaves out. `feed` is `{title, url}`, and times are RFC 3339 in UTC.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Feed {
    /// The feed's URL, or a file beside the flow. Of several, one that fails is reported and the others go on.
    url: OneOrMore<Url>,
    /// Give only the entries that earlier runs have not handled, oldest first.
    #[serde(default)]
    only_new: bool,
    /// Headers to send, for a feed that needs a key.
    #[serde(default)]
    headers: NamedTexts,
    /// Let a host that comes from data be a loopback, private or link-local address.
    #[serde(default)]
    allow_private: bool,
}

impl Declaration for Feed {
    const NAME: &str = "feed";
    const FAMILY: Family = Family::Web;
    const ROLE: Role = Role::Source;
    const EXAMPLE: &str = "url = \"https://example.com/feed.xml\"\nonly_new = true";

    fn check(&self, faults: &mut Faults) {
        if self.url.0.is_empty() || self.url.0.iter().any(|url| url.template().literal() == Some("")) {
            faults.report("url", "`url` is empty");
        }
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::each_item(self)
    }
}

impl Feed {
    /// Where the feed is, with secrets masked, and its entries in its own order.
    async fn read(&self, url: &Url, cx: &Context<'_>) -> Result<(String, Vec<Value>)> {
        let (place, bytes, head) = if url.may_be_web_address() {
            let (url, headers) = (url.fill(cx)?, fill_each(&self.headers, cx)?);
            let request = HttpRequest {
                method: "GET".into(),
                url,
                headers,
                body: Body::None,
                effect: Effect::Read,
                allow_private: self.allow_private,
            };
            let reply = cx.read(&request).await?;
            (cx.mask(&request.url.text), reply.body, Some(reply.head))
        } else {
            let file = OpenFile(cx.locate(&url.template().path(cx)?)?);
            let mut bytes = Vec::new();
            file.reader(cx.read(&file).await?)?
                .take(MAX_FILE_BYTES)
                .read_to_end(&mut bytes)
                .map_err(|error| format!("cannot read {}: {error}", file.0))?;
            (file.0.to_string(), bytes.into(), None)
        };
        let entries = cx
            .compute(bytes.len() as u64, || entries::parse(&bytes, head.as_ref(), &place))
            .map_err(|why| format!("{place} {why}"))?;
        Ok((place, entries))
    }
}

impl EachItem for Feed {
    fn effect(&self) -> Effect {
        Effect::Read
    }

    async fn run(&self, cx: &Context<'_>) -> Result<Output> {
        let reads: Vec<_> = self.url.0.iter().map(|url| self.read(url, cx)).collect();
        let results: Vec<_> = futures::stream::iter(reads).buffered(FEEDS_AT_ONCE).collect().await;
        let is_any_read = results.iter().any(Result::is_ok);
        let mut feeds = Vec::new();
        for (result, left) in results.into_iter().zip((0..self.url.0.len()).rev()) {
            match result {
                Err(Halt::Failed(failure)) if is_any_read || left > 0 => cx.warn(failure.message),
                other => feeds.push(other?),
            }
        }
        if !self.only_new {
            return Ok(feeds.into_iter().flat_map(|(_, entries)| entries).collect());
        }
        // Feeds list their newest first, which is all there is to go by for entries with no date.
        let keyed = |(place, entries): (String, Vec<Value>)| {
            entries
                .into_iter()
                .rev()
                .map(move |value| Entry { key: format!("{place} {}", value.get("id").unwrap_or(&Value::Null)), value })
        };
        let mut entries: Vec<Entry> = feeds.into_iter().flat_map(keyed).collect();
        entries.sort_by_cached_key(|entry| {
            ["published", "updated"].into_iter().find_map(|field| entry.value.get(field)?.as_str().map(String::from))
        });
        cx.only_new(entries).await
    }
}
