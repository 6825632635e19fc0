use schemars::JsonSchema;
use scraper::{ElementRef, Html, Selector};
use serde::Deserialize;
use serde::Serialize;
use tadka_engine::{Behaviour, Context, Declaration, EachItem, Effect, Faults, Output, Result};
use tadka_flow::{Duration, Family, Object, Role, Url};
use tadka_gate::{Entry, Offer};

use crate::web::{self, Validators};
use crate::{NamedTexts, fill_each};

/// Starts the flow when the text of a web page, or of a part of it, changes.
///
/// It gives `{url, text, previous}`. Markup, scripts and spacing do not count, and the page's own scripts are not run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageChange {
    /// The page.
    url: Url,
    /// A CSS selector for the part to watch, such as `.price`. Without it, the whole page.
    selector: Option<String>,
    /// How often to look, such as `15 min`.
    every: Duration,
    /// Headers to send, for a page that needs a key.
    #[serde(default)]
    headers: NamedTexts,
}

#[derive(Default, Serialize, Deserialize)]
struct LastSeen {
    /// Counted, so that going back to an earlier text is a change too.
    changes: u64,
    text: Option<String>,
    validators: Validators,
}

impl Declaration for PageChange {
    const NAME: &str = "page_change";
    const FAMILY: Family = Family::Triggers;
    const ROLE: Role = Role::Trigger;
    const EXAMPLE: &str = "url = \"https://example.com/menu\"\nselector = \"title\"\nevery = \"1h\"";

    fn check(&self, faults: &mut Faults) {
        web::check_interval(Some(self.every), faults);
        web::check_url(&self.url, faults);
        if let Err(why) = self.selector() {
            faults.report("selector", why);
        }
    }

    fn behaviour(self) -> Behaviour {
        let trigger = web::polling(Some(self.every));
        Behaviour::each_item(self).fired_by(trigger).claiming_entries(true)
    }
}

impl PageChange {
    fn selector(&self) -> Result<Selector, String> {
        let written = self.selector.as_deref().unwrap_or("body");
        Selector::parse(written).map_err(|_| format!("{written:?} is not a CSS selector"))
    }

    /// One line for each element that the selector finds.
    fn watched_text(&self, html: &str, url: &str) -> Result<String, String> {
        let visible_text = |element: ElementRef| {
            let is_hidden =
                |parent: ElementRef| matches!(parent.value().name(), "script" | "style" | "noscript" | "template");
            let texts = element
                .descendants()
                .filter(|node| !node.parent().and_then(ElementRef::wrap).is_some_and(is_hidden))
                .filter_map(|node| node.value().as_text());
            texts.flat_map(|text| text.split_whitespace()).collect::<Vec<_>>().join(" ")
        };
        let found: Vec<String> = Html::parse_document(html).select(&self.selector()?).map(visible_text).collect();
        match &self.selector {
            // A login or error page in its place must not pass for a change.
            Some(selector) if found.is_empty() => Err(format!("{url} has nothing that {selector:?} selects")),
            _ => Ok(found.join("\n")),
        }
    }
}

impl EachItem for PageChange {
    fn effect(&self) -> Effect {
        Effect::Read
    }

    async fn run(&self, cx: &Context<'_>) -> Result<Output> {
        let url = self.url.fill(cx)?;
        let shown_url = cx.mask(&url.text);
        let source = format!("{shown_url} {}", self.selector.as_deref().unwrap_or_default());
        let mut last: LastSeen = cx.memo(&source).await?;
        let mut entries = Vec::new();
        if let Some(reply) =
            web::get_if_changed(url, fill_each(&self.headers, cx)?, last.validators.clone(), false, cx).await?
        {
            let (html, ..) = reply.head.encoding().unwrap_or(encoding_rs::UTF_8).decode(&reply.body);
            let text = tadka_engine::compute(html.len() as u64 * 10, || self.watched_text(&html, &shown_url))?;
            last.validators = reply.head.validators();
            if last.text.as_ref() != Some(&text) {
                last.changes += 1;
                let value = Object::from_iter([
                    ("url", shown_url.into()),
                    ("text", text.as_str().into()),
                    ("previous", last.text.replace(text).into()),
                ]);
                entries.push(Entry { source: source.clone(), key: last.changes.to_string(), value: value.into() });
            }
        }
        cx.only_new(vec![Offer::noting(source, &last)], entries).await
    }
}
