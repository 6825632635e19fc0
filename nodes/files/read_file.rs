use schemars::JsonSchema;
use serde::Deserialize;
use std::io::{BufRead, BufReader, Read};

use tadka_engine::{Behaviour, Context, Declaration, EachItem, Effect, Faults, Output, Result, compute};
use tadka_flow::{Family, FilePath, Object, Role, Value, size};
use tadka_gate::OpenFile;

use super::csv_rows::{CsvRows, Row};
use super::format::{self, Format};

const LARGEST_WHOLE: u64 = 1_000_000_000;
pub(super) const NOT_TEXT: &str =
    "this is not UTF-8 text; save the file as UTF-8, or name its `encoding`, such as \"windows-1252\"";

type Rows<'a> = Box<dyn Iterator<Item = Result<Value, String>> + Send + 'a>;

/// Reads a file into items.
///
/// It gives an item for each row of CSV or JSON Lines and each element of a JSON list, and `{text}` for
/// any other file. CSV cells are text, which compares and sorts as a number where it spells one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// The file, relative to the flow's folder.
    path: FilePath,
    /// Without it, the file's extension decides.
    format: Option<Format>,
    /// Run what follows once for each so many rows. CSV and JSON Lines of any size then take constant memory.
    #[schemars(range(min = 1))]
    batch: Option<usize>,
    /// CSV: the character between cells. Without it, the file's start decides.
    separator: Option<String>,
    /// CSV: a row names the columns. Otherwise they are `column_1`, `column_2` and so on.
    #[serde(default = "crate::on")]
    header: bool,
    /// For a file with no byte order mark that is not UTF-8, such as `windows-1252`.
    encoding: Option<String>,
}

impl Declaration for ReadFile {
    const NAME: &str = "read_file";
    const FAMILY: Family = Family::Files;
    const ROLE: Role = Role::Source;
    const EXAMPLE: &str = "path = \"orders.csv\"";

    fn check(&self, faults: &mut Faults) {
        if let Err(why) = format::separator(self.separator.as_deref()) {
            faults.report("separator", why);
        }
        if self.encoding.is_some() && self.encoding().is_none() {
            faults.report(
                "encoding",
                "there is no such encoding; write one such as `windows-1252`, `shift_jis` or `utf-16le`",
            );
        }
    }

    fn behaviour(self) -> Behaviour {
        Behaviour::each_item(self)
    }
}

impl ReadFile {
    fn encoding(&self) -> Option<&'static encoding_rs::Encoding> {
        encoding_rs::Encoding::for_label(self.encoding.as_ref()?.as_bytes())
    }

    fn rows<'a>(
        &self,
        format: Format,
        bytes: impl Read + Send + 'static,
        warn: impl Fn(String) + Send + 'a,
    ) -> Result<Rows<'a>, String> {
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .encoding(self.encoding())
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(bytes);
        Ok(match format {
            Format::Csv => {
                let rows = CsvRows::open(text, format::separator(self.separator.as_deref())?, self.header)?;
                rows.layout
                    .titles
                    .iter()
                    .filter(|title| !title.starts_with("sep="))
                    .for_each(|title| warn(format!("{title:?} is above the header, and is not an item")));
                Box::new(rows.filter_map(move |row| match row {
                    Ok(Row::Item(item)) => Some(Ok(item)),
                    Ok(Row::Total(text)) => {
                        warn(format!("the last row, {text:?}, is a total, and is not an item"));
                        None
                    }
                    Err(why) => Some(Err(why)),
                }))
            }
            Format::Jsonl => {
                Box::new(BufReader::new(text).lines().zip(1..).filter_map(|(line, number)| json_line(line, number)))
            }
            Format::Json => Box::new(Value::items_from_json(&whole(text)?)?.into_iter().map(Ok)),
            Format::Text => Box::new(std::iter::once(Ok(Object::from_iter([("text", whole(text)?.into())]).into()))),
        })
    }
}

impl EachItem for ReadFile {
    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn gives_batches(&self) -> bool {
        self.batch.is_some()
    }

    async fn run(&self, cx: &Context<'_>) -> Result<Output> {
        let path = self.path.fill(cx)?;
        let format = self.format.unwrap_or_else(|| Format::of(&path));
        let file = OpenFile(cx.locate(&path)?);
        let in_file = |why: String| format!("{}: {why}", file.0);
        let reply = cx.read(&file).await?;
        let bytes = reply.head.bytes;
        if bytes > LARGEST_WHOLE && (self.batch.is_none() || matches!(format, Format::Json | Format::Text)) {
            return Err(in_file(format!(
                "it has {}, and the most that is read whole is {}; read CSV or JSON Lines with `batch`",
                size(bytes),
                size(LARGEST_WHOLE)
            ))
            .into());
        }
        let source = file.reader(reply)?;
        let mut rows =
            compute(bytes, || self.rows(format, source, |warning| cx.warn(in_file(warning)))).map_err(in_file)?;
        let Some(batch) = self.batch else {
            return Ok(compute(bytes, || rows.collect::<Result<_, _>>()).map_err(in_file)?);
        };
        loop {
            let rows: Vec<Value> =
                compute(bytes.min(batch as u64 * 100), || rows.by_ref().take(batch).collect::<Result<_, _>>())
                    .map_err(in_file)?;
            if rows.is_empty() {
                return Ok(Output::default());
            }
            cx.give_batch(rows).await?;
            if cx.is_preview() {
                return Ok(Output::default());
            }
        }
    }
}

fn whole(mut text: impl Read) -> Result<String, String> {
    let mut bytes = Vec::new();
    text.read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    String::from_utf8(bytes).map_err(|error| {
        format!(
            "line {}: {NOT_TEXT}",
            error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count()
        )
    })
}

fn json_line(line: std::io::Result<String>, number: usize) -> Option<Result<Value, String>> {
    match line {
        Ok(line) if line.trim().is_empty() => None,
        Ok(line) => Some(Value::from_json(&line).map_err(|error| {
            format!("line {number} is not valid JSON: {}", error.to_string().replace(" line 1 ", " "))
        })),
        Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
            Some(Err(format!("line {number}: {NOT_TEXT}")))
        }
        Err(error) => Some(Err(error.to_string())),
    }
}
