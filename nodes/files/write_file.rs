use schemars::JsonSchema;
use serde::Deserialize;
use std::io::{self, BufRead, Write};

use indexmap::IndexSet;
use tadka_engine::{Behaviour, Context, Declaration, Effect, Faults, Gathered, Gathering, Reach, Result, compute};
use tadka_flow::{Escape, Family, FilePath, Object, Template, Text, Value, inert_cell};
use tadka_gate::{Content, Located, ReadStart};

use super::csv_rows::Layout;
use super::format::{self, Format};

const NO_JSON_APPEND: &str = "a JSON file cannot be added to; use JSON Lines (`.jsonl`)";

/// Writes the items to a file.
///
/// Items with the same path go into one file, which is written once and never left half done. It
/// gives the items.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    /// The file, relative to the flow's folder. A part that comes from data cannot leave the folder before it.
    path: FilePath,
    /// What to write for each item, each on its own line. Values are escaped in HTML, XML, JSON and CSV files.
    text: Option<Template>,
    /// A file that a webhook received, such as `{{ item.body.photo }}`, to write byte for byte.
    file: Option<Template>,
    /// Write the items themselves in this format. Without it or `text`, the file's extension decides.
    format: Option<Format>,
    /// Add to the end of the file instead of replacing it.
    #[serde(default)]
    append: bool,
    /// CSV: the character between cells. Without it: a comma, a tab in `.tsv`, or what the file has.
    separator: Option<String>,
}

/// One file's items so far. CSV rows wait as JSON Lines, because a later one may bring another column.
#[derive(Default)]
pub struct Draft {
    content: Content,
    /// Settled by the first item.
    style: Option<(Format, Escape)>,
    items: usize,
    ends_in_mid_line: bool,
    columns: IndexSet<Text>,
}

impl Declaration for WriteFile {
    const NAME: &str = "write_file";
    const FAMILY: Family = Family::Files;
    const EXAMPLE: &str = "path = \"out/report.csv\"";

    fn check(&self, faults: &mut Faults) {
        faults.at_most_one(&[
            ("text", self.text.is_some()),
            ("file", self.file.is_some()),
            ("format", self.format.is_some_and(|format| format != Format::Text)),
        ]);
        let fixed_path =
            self.path.template().literal().map(|path| tadka_flow::FilledPath { path: path.into(), inside: None });
        if self.append
            && self.text.is_none()
            && self.format.or(fixed_path.as_ref().map(Format::of)) == Some(Format::Json)
        {
            faults.report("append", NO_JSON_APPEND);
        }
        if let Err(why) = format::separator(self.separator.as_deref()) {
            faults.report("separator", why);
        }
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::gathering(self)
    }
}

impl Gathering for WriteFile {
    type Group = Draft;
    const REACH: Reach = Reach::Stream;

    fn effect(&self) -> Effect {
        Effect::of_write(!self.append)
    }

    fn group_of(&self, cx: &Context) -> Result<Text> {
        match self.path.template().literal() {
            Some(_) => Ok(Text::default()),
            // Two items whose paths are unknown need not share a file.
            None => Ok(cx
                .locate(&self.path.fill(cx)?)
                .map(
                    |file| if cx.has_met_unknown() { format!("{file} {}", cx.item_number()) } else { file.to_string() },
                )?
                .into()),
        }
    }

    fn add(&self, draft: &mut Draft, cx: &Context) -> Result<()> {
        if let Some(file) = &self.file {
            if draft.items > 0 && !self.append {
                return Err("an earlier item's file has this path too; put something in `path` that tells them apart"
                    .to_owned()
                    .into());
            }
            let file = file.value(cx)?;
            let bytes =
                if cx.has_met_unknown() { file.to_string().into_bytes() } else { super::bytes::bytes_of(&file)? };
            draft.items += 1;
            return Ok(draft.content.write_all(&bytes).map_err(cannot_hold)?);
        }
        let (format, escape) = *draft.style.insert(draft.style.map_or_else(|| self.style(cx), Ok)?);
        let item = cx.item();
        let piece = match (format, &self.text) {
            (_, Some(text)) => text.escaped_text(cx, escape)?,
            (Format::Text, None) => {
                let own_text = item.as_str().or_else(|| item.get("text")?.as_str());
                own_text
                    .ok_or_else(|| {
                        "the item has no field `text`; say what to write with `text`, or choose a `format`".to_owned()
                    })?
                    .to_owned()
            }
            (Format::Json, None) => format!(
                "{}\n  {}",
                if draft.items == 0 { "[" } else { "," },
                item.to_pretty_json().replace('\n', "\n  ")
            ),
            (Format::Jsonl, None) => item.to_json(),
            (Format::Csv, None) => {
                let row = item.with_fields(&Object::default());
                if let Value::Object(cells) = &row {
                    draft.columns.extend(cells.keys().iter().cloned());
                }
                row.to_json()
            }
        };
        let line_end = if draft.ends_in_mid_line && format != Format::Json { "\n" } else { "" };
        write!(draft.content, "{line_end}{piece}").map_err(cannot_hold)?;
        draft.ends_in_mid_line = !piece.ends_with('\n');
        draft.items += 1;
        Ok(())
    }

    async fn finish(&self, draft: Draft, cx: &Context<'_>) -> Result<Gathered> {
        let path = self.path.fill(cx)?;
        tadka_gate::refuse_folder_name(&path.path)
            .map_err(|why| format!("cannot write {}: {why}", path.path.display()))?;
        let file = cx.locate(&path)?;
        let _turn = cx.take_turn_at(&file).await;
        let before =
            if self.append && !cx.has_met_unknown() { Some(cx.read(&ReadStart(file.clone())).await?) } else { None };
        let start = before.as_ref().map_or(&[][..], |before| &before.body);
        if self.file.is_none()
            && (start.contains(&0) || str::from_utf8(start).is_err_and(|error| error.error_len().is_some()))
        {
            return Err(format!("cannot add to {file}: it is not UTF-8 text, and would end up in two encodings").into());
        }
        let mut content = Content::default();
        if self.file.is_none() && before.as_ref().is_some_and(|before| before.head.ends_in_mid_line) {
            content.write_all(if start.contains(&b'\r') { b"\r\n" } else { b"\n" }).map_err(cannot_hold)?;
        }
        let separator = format::separator(self.separator.as_deref())?.or((path.extension() == "tsv").then_some(b'\t'));
        compute(draft.items as u64 * 100, || self.complete(draft, &file, start, separator, &mut content))?;
        if let Some(node) = cx.lacks_from() {
            write!(content, "{}", Value::unknown(format!("more items from {node}"))).map_err(cannot_hold)?;
        }
        cx.send(&tadka_gate::WriteFile::new(file, content, self.append).map_err(cannot_hold)?).await?;
        Ok(Gathered::Same)
    }
}

impl WriteFile {
    fn style(&self, cx: &Context) -> Result<(Format, Escape)> {
        let path = self.path.fill(cx)?;
        match if self.text.is_some() { Format::Text } else { self.format.unwrap_or_else(|| Format::of(&path)) } {
            Format::Json if self.append => Err(NO_JSON_APPEND.to_owned().into()),
            format => Ok((format, Escape::for_format(&path.extension()))),
        }
    }

    /// `start` is how the file begins, if it is being added to.
    fn complete(
        &self,
        draft: Draft,
        file: &Located,
        start: &[u8],
        separator: Option<u8>,
        content: &mut Content,
    ) -> Result<(), String> {
        let mut pieces = draft.content.into_reader().map_err(cannot_hold)?;
        let ending = match draft.style.map(|(format, _)| format) {
            Some(Format::Csv) => {
                return write_csv(pieces, &draft.columns, start, separator, content)
                    .map_err(|why| format!("cannot write {file}: {why}"));
            }
            None => "",
            Some(Format::Json) => "\n]\n",
            // One text alone is the whole file, byte for byte.
            Some(Format::Text) if !draft.ends_in_mid_line || (draft.items == 1 && !self.append) => "",
            _ => "\n",
        };
        io::copy(&mut pieces, content).and_then(|_| content.write_all(ending.as_bytes())).map_err(cannot_hold)
    }
}

/// Rows that are added to a file follow its columns, separator and line ends.
fn write_csv(
    rows: impl BufRead,
    columns: &IndexSet<Text>,
    start: &[u8],
    separator: Option<u8>,
    content: &mut Content,
) -> Result<(), Box<dyn std::error::Error>> {
    let layout = Layout::of(start, separator);
    let terminator = if start.contains(&b'\r') { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
    let mut writer = csv::WriterBuilder::new().delimiter(layout.separator).terminator(terminator).from_writer(content);
    let order: Vec<Option<&Text>> = if layout.header.is_empty() {
        writer.write_record(columns.iter().map(|name| inert_cell(name).into_owned()))?;
        columns.iter().map(Some).collect()
    } else {
        let column_for = |name: &String| {
            columns
                .get(name.as_str())
                .or_else(|| columns.iter().find(|column| inert_cell(column).eq_ignore_ascii_case(name)))
        };
        layout.header.iter().map(column_for).collect()
    };
    let placed: IndexSet<&Text> = order.iter().flatten().copied().collect();
    if let Some(extra) = columns.iter().find(|column| !placed.contains(column)) {
        return Err(format!(
            "its header has no column `{extra}`; add one, or choose the fields with `set` and `keep = false`"
        )
        .into());
    }
    for row in rows.lines() {
        let row = Value::from_json(&row?)?;
        for cell in order.iter().map(|column| row.get((*column)?)) {
            match cell {
                None | Some(Value::Null) => writer.write_field(""),
                Some(Value::Text(text)) => writer.write_field(&*inert_cell(text)),
                Some(other) => writer.write_field(other.to_string()),
            }?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    Ok(writer.flush()?)
}

fn cannot_hold(error: io::Error) -> String {
    format!("cannot keep the file's content in a temporary file: {error}")
}
