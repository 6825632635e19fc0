use axum::http::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use tadka_engine::{Answer, Behaviour, Context, Declaration, Faults, Output, Pure, Result};
use tadka_flow::{Family, JsonTemplate, Template};

use crate::{NamedTexts, fill_each};

/// Answers the webhook that started the run.
///
/// The first item to reach a `respond` decides the answer, and the run goes on. If none is reached the sender
/// gets 204, or 500 if the run fails. It gives the items.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Respond {
    /// Without it, 200.
    status: Option<Template>,
    /// Headers to send.
    #[serde(default)]
    headers: NamedTexts,
    /// A body to send as JSON.
    json: Option<JsonTemplate>,
    /// A body to send as text. Values are escaped to suit the `Content-Type` header.
    text: Option<Template>,
}

impl Declaration for Respond {
    const NAME: &str = "respond";
    const FAMILY: Family = Family::Web;
    const EXAMPLE: &str = "status = 201\njson = { saved = \"{{ item.title }}\" }";

    fn check(&self, faults: &mut Faults) {
        faults.at_most_one(&[("json", self.json.is_some()), ("text", self.text.is_some())]);
        super::check_json(self.json.as_ref(), faults);
        if let Some(Err(why)) = self.status.as_ref().and_then(Template::literal).map(status) {
            faults.report("status", why);
        }
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::pure(self).answering_webhook()
    }
}

impl Pure for Respond {
    fn apply(&self, cx: &Context, output: &mut Output) -> Result<()> {
        if cx.item_number() == 0 {
            cx.respond(self.answer(cx)?);
        }
        output.push(cx.item().clone());
        Ok(())
    }
}

impl Respond {
    fn answer(&self, cx: &Context) -> Result<Answer> {
        let mut headers = fill_each(&self.headers, cx)?;
        let (content_type, body) = match (&self.json, &self.text) {
            (Some(json), _) => (Some("application/json"), json.shown_value(cx)?.to_json()),
            (_, Some(text)) => (Some("text/plain; charset=utf-8"), super::text_body(text, &headers, cx)?),
            _ => (None, String::new()),
        };
        if super::content_type(&headers).is_none() {
            headers.extend(content_type.map(|value| ("Content-Type".into(), value.into())));
        }
        if let Some((name, _)) = headers
            .iter()
            .find(|(name, value)| HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err())
        {
            return Err(format!(
                "the header `{name}` cannot be sent: it has a line break or another character that headers cannot"
            )
            .into());
        }
        let written = self.status.as_ref().map(|written| written.text(cx)).transpose()?;
        Ok(Answer {
            status: written.filter(|_| !cx.has_met_unknown()).map_or(Ok(200), |written| status(&written))?,
            headers,
            body,
        })
    }
}

fn status(text: &str) -> Result<u16, String> {
    text.parse()
        .ok()
        .filter(|status| (200..600).contains(status))
        .ok_or_else(|| format!("{text:?} is not a status from 200 to 599"))
}
