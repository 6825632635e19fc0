//! From a feed's bytes to its entries.

use std::collections::HashMap;
use std::sync::LazyLock;

use chrono::{DateTime, SecondsFormat, Utc};
use feed_rs::model::{self, Link};
use regex::Regex;
use sha2::{Digest, Sha256};
use tadka_flow::{FilledUrl, List, Object, Value};
use tadka_gate::HttpHead;

use super::{dates, mend};

/// An error reads on from the feed's name.
pub fn parse(bytes: &[u8], head: Option<&HttpHead>, place: &str) -> Result<Vec<Value>, String> {
    let encoding = head.and_then(HttpHead::encoding).or_else(|| declared_encoding(bytes)).unwrap_or(encoding_rs::UTF_8);
    let (text, ..) = encoding.decode(bytes);
    let base = head.map(|head| head.url.as_str());
    let is_json = text.trim_start().starts_with(['{', '[']);
    let mended = if is_json { mend::json(&text) } else { mend::xml(&text) }
        .map_err(|why| web_page(&text, base).unwrap_or(why))?;
    let parser = feed_rs::parser::Builder::new()
        .base_uri(base)
        .timestamp_parser(dates::parse)
        .id_generator(|_, _, _| String::new())
        .sanitize_content(false)
        .build();
    let feed = parser.parse(mended.as_bytes()).map_err(|error| format!("is not a valid feed: {error}"))?;

    let plain =
        |text: &model::Text| plain(text, !matches!(feed.feed_type, model::FeedType::Atom | model::FeedType::JSON));
    let about =
        Value::from(Object::from_iter([("title", feed.title.as_ref().and_then(plain).into()), ("url", place.into())]));
    let mut uses_of_link: HashMap<&str, usize> = feed.links.iter().map(|site| (site.href.as_str(), 1)).collect();
    feed.entries.iter().filter_map(page_of).for_each(|link| *uses_of_link.entry(&link.href).or_default() += 1);
    let base = base.and_then(|base| url::Url::parse(base).ok());
    let absolute = |href: &str| match &base {
        Some(base) if !FilledUrl::starts_web_address(href) && url::Url::parse(href).is_err() => {
            base.join(href).map_or_else(|_| href.to_owned(), String::from)
        }
        _ => href.trim().to_owned(),
    };

    let item = |entry: &model::Entry| {
        let link = page_of(entry).map(|link| link.href.as_str());
        let title = entry.title.as_ref().and_then(plain);
        let summary = entry
            .summary
            .as_ref()
            .or_else(|| entry.media.iter().find_map(|media| media.description.as_ref()))
            .map(|text| text.content.trim());
        let content = entry.content.as_ref().and_then(|content| content.body.as_deref()).map(str::trim);
        let id = match (entry.id.trim(), link) {
            ("", Some(link)) if uses_of_link[link] == 1 => absolute(link),
            ("", _) => digest(&[link, title.as_deref().or(summary).or(content), time(entry.published).as_deref()]),
            (id, _) => id.to_owned(),
        };
        let author = entry
            .authors
            .iter()
            .chain(&feed.authors)
            .find_map(|person| person.name.as_deref().or(person.email.as_deref()));
        Value::from(Object::from_iter([
            ("id", id.into()),
            ("title", title.into()),
            ("link", link.map(absolute).into()),
            ("published", time(entry.published).into()),
            ("updated", time(entry.updated).into()),
            ("summary", summary.into()),
            ("content", content.into()),
            ("author", author.map(str::trim).into()),
            ("enclosures", enclosures(entry, absolute).into()),
            ("feed", about.clone()),
        ]))
    };
    Ok(feed.entries.iter().map(item).collect())
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let quick_xml::events::Event::Decl(declaration) =
        quick_xml::Reader::from_str(start.trim_start()).read_event().ok()?
    else {
        return None;
    };
    // A declaration that can be read byte by byte is not in UTF-16, whatever it says.
    Some(encoding_rs::Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())?.output_encoding())
}

/// The entry's own page.
fn page_of(entry: &model::Entry) -> Option<&Link> {
    let is_page = |link: &&Link| {
        link.target.is_none()
            && link.rel.as_deref().is_none_or(|rel| rel == "alternate")
            && !is_enclosure(link)
            && !link.href.trim().is_empty()
    };
    entry
        .links
        .iter()
        .filter(is_page)
        .min_by_key(|link| link.media_type.as_deref().is_some_and(|media_type| !media_type.contains("html")))
}

/// JSON Feed's attachments come as links with a type and no relation.
fn is_enclosure(link: &Link) -> bool {
    link.rel.as_deref().map_or(link.media_type.is_some(), |rel| rel == "enclosure")
}

fn enclosures(entry: &model::Entry, absolute: impl Fn(&str) -> String) -> List {
    let linked = entry
        .links
        .iter()
        .filter(|link| is_enclosure(link))
        .map(|link| (absolute(&link.href), link.media_type.clone(), link.length));
    let media = entry.media.iter().flat_map(|media| &media.content);
    let media = media.filter_map(|file| {
        Some((file.url.as_ref()?.to_string(), file.content_type.as_ref().map(ToString::to_string), file.size))
    });
    let by_url: indexmap::IndexMap<_, _> =
        linked.chain(media).map(|(url, media_type, bytes)| (url, (media_type, bytes))).collect();
    by_url
        .into_iter()
        .map(|(url, (media_type, bytes))| {
            Object::from_iter([("url", url.into()), ("type", media_type.into()), ("length", bytes.into())]).into()
        })
        .collect()
}

/// A title as text, also where the feed gives it as HTML.
fn plain(text: &model::Text, is_rss: bool) -> Option<String> {
    let title = match text.content_type.as_str().contains("html") {
        true => unescaped(&without_tags(&text.content)),
        // RSS does not say which a title is, and nobody means `&amp;` literally.
        false if is_rss => unescaped(&text.content),
        false => text.content.clone(),
    };
    Some(title.trim().to_owned()).filter(|title| !title.is_empty())
}

pub fn without_tags(html: &str) -> std::borrow::Cow<'_, str> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("</?[a-zA-Z][^>]*>").expect("a valid pattern"));
    TAG.replace_all(html, "")
}

fn unescaped(html: &str) -> String {
    quick_xml::escape::unescape_with(html, quick_xml::escape::resolve_html5_entity)
        .map_or_else(|_| html.to_owned(), Into::into)
}

fn time(time: Option<DateTime<Utc>>) -> Option<String> {
    time.map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true))
}

/// An id that is the same on every fetch, for an entry that has none.
fn digest(parts: &[Option<&str>]) -> String {
    let text = parts.iter().map(|part| part.unwrap_or_default()).collect::<Vec<_>>().join("\n");
    hex::encode(&Sha256::digest(text)[..16])
}

/// Says so if the text is a web page, and names the feeds that it links to.
fn web_page(text: &str, base: Option<&str>) -> Option<String> {
    let pattern = |pattern| Regex::new(pattern).expect("a valid pattern");
    pattern(r"(?i)<!doctype\s+html|<(html|head|body)[\s>]").find(&text[..text.floor_char_boundary(2_000)])?;
    let href = pattern(r#"(?i)\bhref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#);
    let feed_links = pattern(r"(?i)<(?:link|a)\b[^>]*application/(?:rss\+xml|atom\+xml|feed\+json)[^>]*>");
    let address = |tag: regex::Match| {
        let written = unescaped(href.captures(tag.as_str())?.extract::<1>().1[0]);
        Some(base.and_then(|base| url::Url::parse(base).ok()?.join(&written).ok()).map_or(written, String::from))
    };
    let feeds: Vec<String> = feed_links.find_iter(text).filter_map(address).take(5).collect();
    Some(match &feeds[..] {
        [] => "is a web page, not a feed, and links to none; it may be a login or error page".into(),
        _ => format!("is a web page, not a feed; it links to the feed {}", feeds.join(" and ")),
    })
}
