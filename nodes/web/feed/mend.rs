//! Rewrites what real feeds do and feed-rs refuses, or silently misses, into what it reads.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use quick_xml::events::{BytesStart, Event};
use regex::{Captures, Regex};
use serde_json::{Value as Json, json};
use tadka_flow::with_edits;

const ATOM: &str = "http://www.w3.org/2005/Atom";
const RSS_1: &str = "http://purl.org/rss/1.0/";
const DUBLIN_CORE: &str = "http://purl.org/dc/elements/1.1/";
const MAX_DEPTH: usize = 200;

pub fn json(text: &str) -> Result<String, String> {
    let mut feed: Json = serde_json::from_str(text).map_err(|error| format!("is not valid JSON: {error}"))?;
    let items = feed
        .get_mut("items")
        .and_then(Json::as_array_mut)
        .ok_or("is JSON, but not a JSON Feed: it has no list `items`")?;
    for item in items.iter_mut().filter_map(Json::as_object_mut) {
        if let Some(id) = item.get_mut("id").filter(|id| id.is_number()) {
            *id = id.to_string().into();
        }
        item.remove("tags");
        for attachment in item
            .get_mut("attachments")
            .and_then(Json::as_array_mut)
            .into_iter()
            .flatten()
            .filter_map(Json::as_object_mut)
        {
            attachment.entry("mime_type").or_insert(json!("application/octet-stream"));
        }
    }
    feed["version"] = json!("https://jsonfeed.org/version/1.1");
    feed["title"] = feed["title"].as_str().unwrap_or_default().into();
    Ok(feed.to_string())
}

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Rss,
    Rdf,
    Atom,
}

/// An element directly inside an entry.
struct Field<'a> {
    /// In lower case, with its prefix.
    name: String,
    tag: BytesStart<'a>,
    inner: &'a str,
}

pub fn xml(text: &str) -> Result<String, String> {
    let text = with_markup_as_text(text);
    let text = &*well_escaped(&text);
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    let mut open: Vec<(BytesStart, Range<usize>)> = Vec::new();
    let mut dialect = Dialect::Rss;
    // The depth of the entry being read, and its fields so far.
    let mut entry: Option<(usize, Vec<Field>)> = None;
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| {
            format!("is not valid XML at line {}: {error}", line_at(text, reader.error_position() as usize))
        })?;
        let span = start..reader.buffer_position() as usize;
        match event {
            Event::Start(_) if open.len() > MAX_DEPTH => {
                return Err(format!("is nested more than {MAX_DEPTH} levels deep"));
            }
            Event::Start(tag) => {
                if open.is_empty() {
                    let root;
                    (dialect, root) = mended_root(&tag)?;
                    // The prolog goes too: the text is UTF-8 by now, whatever it declares.
                    edits.push((0..span.end, root + if text[span.clone()].ends_with("/>") { "/>" } else { ">" }));
                }
                if entry.is_none() && matches!(tag.local_name().into_inner(), "item" | "entry") {
                    entry = Some((open.len(), Vec::new()));
                }
                open.push((tag, span));
            }
            Event::End(_) => {
                let Some((tag, opening)) = open.pop() else { continue };
                let inner = &text[opening.end..span.start];
                if dialect == Dialect::Atom && open.len() <= 2 {
                    edits.extend(mended_atom_text(&tag, inner).map(|mended| (opening.start..span.end, mended)));
                }
                match &mut entry {
                    Some((depth, fields)) if open.len() == *depth + 1 => {
                        fields.push(Field { name: tag.name().0.to_lowercase(), tag, inner })
                    }
                    Some((depth, fields)) if open.len() == *depth => {
                        edits.extend(
                            (!span.is_empty()).then(|| (span.start..span.start, stand_ins(dialect, &tag, fields))),
                        );
                        entry = None;
                    }
                    _ => {}
                }
                if open.is_empty() {
                    return Ok(with_edits(&text[..span.end], edits));
                }
            }
            Event::Eof if open.is_empty() => return Err(format!("is not a feed; it {}", start_of(text))),
            Event::Eof => return Err(format!("is cut off at line {}", line_at(text, text.len()))),
            _ => {}
        }
    }
}

/// RSS has no markup of its own in a title or description, so any that is there is HTML that was not escaped.
fn with_markup_as_text(text: &str) -> Cow<'_, str> {
    let start = &text[..text.floor_char_boundary(2_000)];
    if !start.contains("<rss") && !start.contains("RDF") {
        return text.into();
    }
    let mut edits = Vec::new();
    let mut from = 0;
    while let Some(at) = text[from..].find('<').map(|at| from + at) {
        let rest = &text[at..];
        let skipped = [
            ("<![CDATA[", "]]>"),
            ("<title>", "</title>"),
            ("<description>", "</description>"),
            ("<content:encoded>", "</content:encoded>"),
        ];
        let Some((opening, closing)) = skipped.into_iter().find(|(opening, _)| rest.starts_with(opening)) else {
            from = at + 1;
            continue;
        };
        let Some(end) = rest.find(closing) else { break };
        let inner = &rest[opening.len()..end];
        if closing != "]]>" && inner.contains('<') && !inner.contains("<![CDATA[") && !inner.contains("]]>") {
            let html = if opening == "<title>" { super::entries::without_tags(inner) } else { inner.into() };
            edits.push((at + opening.len()..at + end, format!("<![CDATA[{html}]]>")));
        }
        from = at + end;
    }
    if edits.is_empty() { text.into() } else { with_edits(text, edits).into() }
}

/// Feeds are often pasted together from HTML, with its entities, bare ampersands and control characters.
fn well_escaped(text: &str) -> Cow<'_, str> {
    static SUSPECT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<!\[CDATA\[(?s:.*?)\]\]>|&(?:#?[0-9A-Za-z]+;)?|[\x00-\x08\x0b\x0c\x0e-\x1f]")
            .expect("a valid pattern")
    });
    SUSPECT.replace_all(text, |found: &Captures| match &found[0] {
        cdata if cdata.starts_with('<') => cdata.to_owned(),
        control if !control.starts_with('&') => String::new(),
        reference => {
            let meant = quick_xml::escape::unescape_with(reference, quick_xml::escape::resolve_html5_entity)
                .unwrap_or(reference.into());
            quick_xml::escape::escape(meant).into_owned()
        }
    })
}

/// The root tag, unclosed, with the one version and namespace of its dialect that feed-rs knows in full.
fn mended_root(tag: &BytesStart) -> Result<(Dialect, String), String> {
    let (dialect, own) = match tag.local_name().into_inner() {
        "rss" => (Dialect::Rss, "version=\"2.0\"".to_owned()),
        "RDF" => (Dialect::Rdf, format!("xmlns=\"{RSS_1}\"")),
        "feed" | "entry" => (Dialect::Atom, format!("xmlns=\"{ATOM}\"")),
        other => return Err(format!("is not a feed: its outermost element is <{other}>, not <rss> or <feed>")),
    };
    let others = tag.attributes().flatten().filter(|attribute| !matches!(attribute.key.0, "xmlns" | "version"));
    let others: String = others
        .map(|attribute| format!(" {}=\"{}\"", attribute.key.0, attribute.value.replace('"', "&quot;")))
        .collect();
    Ok((dialect, format!("<{} {own}{others}", tag.name().0)))
}

/// feed-rs refuses a whole feed for one empty text, or for one of Atom 0.3's media types.
fn mended_atom_text(tag: &BytesStart, inner: &str) -> Option<String> {
    let name = tag.name().0;
    if !matches!(name, "title" | "subtitle" | "summary" | "content" | "rights") {
        return None;
    }
    if inner.replace("<![CDATA[]]>", "").trim().is_empty() {
        return Some(String::new());
    }
    let media_type = attribute(tag, "type").filter(|written| !matches!(written.as_str(), "text" | "html" | "xhtml"))?;
    Some(format!("<{name} type=\"{}\">{inner}</{name}>", if media_type.contains("html") { "html" } else { "text" }))
}

/// Elements that say what the entry says under other names.
fn stand_ins(dialect: Dialect, entry: &BytesStart, fields: &[Field]) -> String {
    let find = |names: &[&str]| {
        names.iter().find_map(|name| fields.iter().find(|field| field.name == *name && !field.inner.trim().is_empty()))
    };
    let element = |name: &str, known_as: &[&str], others: &[&str]| match (find(known_as), find(others)) {
        (None, Some(field)) => format!("<{name}>{}</{}>", field.inner, name.split(' ').next().unwrap_or(name)),
        _ => String::new(),
    };
    let published = [
        "pubdate",
        "issued",
        "atom:published",
        "a10:published",
        "dcterms:issued",
        "dc:date",
        "created",
        "dcterms:created",
    ];
    let updated = ["modified", "dcterms:modified"];
    let mut added = element("title", &["title"], &["dc:title", "atom:title", "media:title", "itunes:title"]);
    if dialect == Dialect::Atom {
        added += &element("published", &["published"], &published);
        added += &element("updated", &["updated"], &updated);
        let has_link = fields.iter().any(|field| field.name == "link");
        added.extend(
            find(&["id"])
                .filter(|id| !has_link && is_address(id.inner) && !id.inner.contains(['"', '<']))
                .map(|id| format!("<link href=\"{}\"/>", id.inner.trim())),
        );
        return added;
    }
    let dated_by: &[&str] = if dialect == Dialect::Rss && fields.iter().any(|field| field.tag.name().0 == "pubDate") {
        &["pubdate"]
    } else {
        &["dc:date"]
    };
    added += &element(&format!("date xmlns=\"{DUBLIN_CORE}\""), dated_by, &published);
    added += &element("updated", &["updated", "atom:updated"], &updated);
    added += &element("description", &["description"], &["dc:description", "atom:summary", "itunes:summary"]);
    if find(&["link"]).is_none() {
        let is_page = |field: &&Field| {
            field.name.ends_with("link") && attribute(&field.tag, "rel").is_none_or(|rel| rel == "alternate")
        };
        let is_permanent = |guid: &&Field| {
            attribute(&guid.tag, "isPermaLink").is_none_or(|flag| flag.eq_ignore_ascii_case("true"))
                && is_address(guid.inner)
        };
        let link = fields.iter().filter(is_page).find_map(|field| attribute(&field.tag, "href"));
        let link = link
            .or_else(|| Some(find(&["guid"]).filter(is_permanent)?.inner.to_owned()))
            .or_else(|| attribute(entry, "rdf:about"));
        added.extend(link.map(|link| format!("<link>{link}</link>")));
    }
    added
}

fn is_address(inner: &str) -> bool {
    tadka_flow::FilledUrl::starts_web_address(inner.trim().trim_start_matches("<![CDATA["))
}

/// As written, so still escaped.
fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    tag.attributes()
        .flatten()
        .find(|attribute| attribute.key.0.eq_ignore_ascii_case(name))
        .map(|attribute| attribute.value.into_owned())
}

fn line_at(text: &str, offset: usize) -> usize {
    text[..text.floor_char_boundary(offset)].matches('\n').count() + 1
}

fn start_of(text: &str) -> String {
    if text.trim().is_empty() {
        "is empty".into()
    } else {
        format!("starts: {}", tadka_flow::shorten(text.trim(), 100))
    }
}
