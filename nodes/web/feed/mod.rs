mod dates;
mod entries;
mod mend;

use schemars::JsonSchema;
use serde::Deserialize;
use std::io::Read;

use futures::StreamExt;
use tadka_engine::{Behaviour, Context, Declaration, EachItem, Effect, Faults, Halt, Output, Result, compute};
use tadka_flow::{Duration, Family, OneOrMore, Role, Url, Value};
use tadka_gate::{Entry, Offer, OpenFile};

use super::Validators;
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
    /// Give only the entries that earlier runs have not handled, oldest first. Without it: on if there is an `every`.
    only_new: Option<bool>,
    /// Look this often, such as `15 min`, and start the flow with what is found. The node then takes no input.
    every: Option<Duration>,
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
        super::check_interval(self.every, faults);
        if self.url.0.is_empty() || self.url.0.iter().any(|url| url.template().literal() == Some("")) {
            faults.report("url", "`url` is empty");
        }
    }

    fn behaviour(self) -> Behaviour {
        let (trigger, only_new) = (super::polling(self.every), self.only_new());
        Behaviour::each_item(self).fired_by(trigger).claiming_entries(only_new)
    }
}

impl Feed {
    fn only_new(&self) -> bool {
        self.only_new.unwrap_or(self.every.is_some())
    }

    /// The feed, named with secrets masked, and its entries in its own order.
    async fn read(&self, url: &Url, cx: &Context<'_>) -> Result<(Offer, Vec<Value>)> {
        let (place, bytes, head) = if url.may_be_web_address() {
            let (url, headers) = (url.fill(cx)?, fill_each(&self.headers, cx)?);
            let place = cx.mask(&url.text);
            let validators: Validators = if self.only_new() { cx.memo(&place).await? } else { Vec::new() };
            match super::get_if_changed(url, headers, validators.clone(), self.allow_private, cx).await? {
                Some(reply) => (place, reply.body, Some(reply.head)),
                None => return Ok((Offer::noting(place, &validators), Vec::new())),
            }
        } else {
            let file = OpenFile(cx.locate(&url.template().path(cx)?)?);
            let mut bytes = Vec::new();
            file.reader(cx.read(&file).await?)?
                .take(MAX_FILE_BYTES)
                .read_to_end(&mut bytes)
                .map_err(|error| format!("cannot read {}: {error}", file.0))?;
            (file.0.to_string(), bytes.into(), None)
        };
        let entries = compute(bytes.len() as u64, || entries::parse(&bytes, head.as_ref(), &place))
            .map_err(|why| format!("{place} {why}"))?;
        Ok((Offer::noting(place, &head.map(|head| head.validators()).unwrap_or_default()), entries))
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
        if !self.only_new() {
            return Ok(feeds.into_iter().flat_map(|(_, entries)| entries).collect());
        }
        // Feeds list their newest first, which is all there is to go by for entries with no date.
        let (mut offers, mut entries) = (Vec::new(), Vec::new());
        for (offer, values) in feeds {
            let entry = |value: Value| Entry {
                source: offer.source.clone(),
                key: value.get("id").unwrap_or(&Value::Null).to_string(),
                value,
            };
            entries.extend(values.into_iter().rev().map(entry));
            offers.push(offer);
        }
        entries.sort_by_cached_key(|entry| {
            ["published", "updated"].into_iter().find_map(|field| entry.value.get(field)?.as_str().map(String::from))
        });
        cx.only_new(offers, entries).await
    }
}
