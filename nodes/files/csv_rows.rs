//! Rows from a CSV file as people really save it: any separator, a title above the header, empty rows.

use std::collections::{HashMap, HashSet};
use std::io::{Cursor, Read};

use csv::{ByteRecord, StringRecord};
use tadka_flow::{Keys, Object, Text, Value};

const SAMPLE_BYTES: u64 = 256_000;
/// Read after the file's last line. The reader takes a quote that is never closed in silence, and this then ends up in its cell.
const END: &str = "\n\u{4}";
const MOST_SAMPLES: usize = 64;
const SAMPLE_ROWS: usize = 200;

/// How a file is laid out, judged from its start.
pub struct Layout {
    pub separator: u8,
    /// The rows above the header that are not empty, such as a title.
    pub titles: Vec<String>,
    /// As written, but for the space around each name. Empty if the file is.
    pub header: Vec<String>,
    /// The header has a space after each separator, so the cells will too.
    is_padded: bool,
}

fn reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source)
}

/// How many cells a row has, up to its last that is not blank.
fn extent(row: &ByteRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
}

fn is_name(cell: &[u8]) -> bool {
    !cell.trim_ascii().first().is_some_and(u8::is_ascii_digit)
}

fn has_gap(row: &ByteRecord, width: usize) -> bool {
    row.len() < width || row.iter().take(width).any(|cell| cell.trim_ascii().is_empty())
}

fn sample_rows(start: &[u8], separator: u8) -> Vec<ByteRecord> {
    reader(start, separator).into_byte_records().flatten().filter(|row| extent(row) > 0).take(SAMPLE_ROWS).collect()
}

/// The most common of the lengths, the greater winning a tie, and how common it is.
fn usual(lengths: impl Iterator<Item = usize> + Clone) -> (usize, usize) {
    lengths
        .clone()
        .map(|length| (lengths.clone().filter(|other| *other == length).count(), length))
        .max()
        .map_or((0, 0), |(times, length)| (length, times))
}

impl Layout {
    pub fn of(start: &[u8], separator: Option<u8>) -> Self {
        let named = start.strip_prefix(b"sep=").and_then(|rest| rest.first().copied());
        let separator = separator.or(named).unwrap_or_else(|| {
            let fit = |separator: &u8| {
                let rows = sample_rows(start, *separator);
                let (width, times) = usual(rows.iter().map(ByteRecord::len));
                // A header has no numbers in it, which tells a decimal comma from a separator.
                let has_header = rows
                    .iter()
                    .find(|row| row.len() == width)
                    .is_some_and(|row| row.iter().all(is_name) && !row.as_slice().contains(&b'"'));
                (width > 1, has_header, times, width)
            };
            let fits = b"|,;\t".iter().map(|separator| (*separator, fit(separator)));
            fits.filter(|(_, fit)| fit.0).max_by_key(|(_, fit)| *fit).map_or(b',', |(separator, _)| separator)
        });
        let rows = sample_rows(start, separator);
        let (width, _) = usual(rows.iter().map(extent));
        // The reader passes over blank lines, so a row after one starts with a line end.
        let follows_gap = |row: &ByteRecord| {
            row.position()
                .and_then(|at| start.get(at.byte() as usize..))
                .is_some_and(|rest| rest.starts_with(b"\n\r") || (rest.starts_with(b"\n") && !start.contains(&b'\r')))
        };
        let is_title = |[row, next]: &[ByteRecord; 2]| {
            row.as_slice().starts_with(b"sep=")
                || (extent(row) < width
                    && (extent(row) == 1
                        || extent(row) * 2 <= width
                        || row.as_slice().starts_with(b"#")
                        || follows_gap(next)))
        };
        let mut title_count = rows.array_windows().take_while(|pair| is_title(pair)).count();
        // A header of one name over rows of more cells looks the same, so something else must speak for a title.
        if let ([first, ..], [header, data @ ..]) = rows.split_at(title_count) {
            let is_marked =
                first.as_slice().starts_with(b"sep=") || first.as_slice().starts_with(b"#") || follows_gap(header);
            let stands_out =
                first.as_slice().trim_ascii().contains(&b' ') || data.iter().any(|row| !row.iter().all(is_name));
            if !is_marked && !(stands_out && header.iter().all(is_name)) {
                title_count = 0;
            }
        }
        // Labels over groups of columns: a row with gaps, then a full row of names, then one with a number.
        if let [groups, names, first, ..] = &rows[title_count..]
            && groups.get(0).is_some_and(|label| !label.is_empty())
            && has_gap(groups, width)
            && !has_gap(names, width)
            && names.iter().all(is_name)
            && !first.iter().all(is_name)
        {
            title_count += 1;
        }
        let cells = |row: &ByteRecord| {
            row.iter()
                .take(extent(row).max(width.min(row.len())))
                .map(|cell| String::from_utf8_lossy(cell).trim().to_owned())
                .collect::<Vec<_>>()
        };
        let header = rows.get(title_count);
        Self {
            separator,
            titles: rows[..title_count].iter().map(|row| cells(row).join(" ").trim().to_owned()).collect(),
            header: header.map(cells).unwrap_or_default(),
            is_padded: header.is_some_and(|row| row.iter().any(|name| name.trim_ascii().len() < name.len())),
        }
    }
}

pub struct CsvRows {
    reader: csv::Reader<Box<dyn Read + Send>>,
    pub layout: Layout,
    keys: Keys,
    has_header: bool,
    row: StringRecord,
    /// `row` is read, and is yet to be given.
    is_row_ahead: bool,
}

/// A row of data, or what was left out at the end of the file.
pub enum Row {
    Item(Value),
    Total(String),
}

impl CsvRows {
    pub fn open(
        mut source: impl Read + Send + 'static,
        separator: Option<u8>,
        has_header: bool,
    ) -> Result<Self, String> {
        let mut start = Vec::new();
        // A very wide file needs more, to show a few whole rows.
        for _ in 0..MOST_SAMPLES {
            let more = source.by_ref().take(SAMPLE_BYTES).read_to_end(&mut start).map_err(|error| error.to_string())?;
            if more == 0 || start.iter().filter(|byte| matches!(byte, b'\n' | b'\r')).nth(16).is_some() {
                break;
            }
        }
        if start.contains(&0) {
            return Err(super::read_file::NOT_TEXT.into());
        }
        let mut layout = Layout::of(&start, separator);
        if !has_header {
            layout.titles.clear();
        }
        let keys = column_keys(layout.header.iter().map(|name| if has_header { name.as_str() } else { "" }));
        let source: Box<dyn Read + Send> = Box::new(Cursor::new(start).chain(source).chain(END.as_bytes()));
        let mut rows = Self {
            reader: reader(source, layout.separator),
            layout,
            keys,
            has_header,
            row: StringRecord::new(),

            is_row_ahead: false,
        };
        for _ in 0..rows.layout.titles.len() + usize::from(has_header) {
            rows.advance()?;
        }
        Ok(rows)
    }

    /// Reads the next row that is not empty, and says whether there was one.
    fn advance(&mut self) -> Result<bool, String> {
        let explain = |error: csv::Error| match error.kind() {
            csv::ErrorKind::Utf8 { pos, .. } => {
                format!("line {}: {}", pos.as_ref().map_or(1, csv::Position::line), super::read_file::NOT_TEXT)
            }
            _ => error.to_string(),
        };
        while self.reader.read_record(&mut self.row).map_err(explain)? {
            if self.row.as_slice().ends_with(END) {
                return Err(self.unclosed_quote());
            }
            if extent(self.row.as_byte_record()) > 0 && self.row.as_slice() != END.trim_start() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A label such as "Total" over numbers alone.
    fn looks_like_total(&self) -> bool {
        let mut filled = self.row.iter().map(str::trim).filter(|cell| !cell.is_empty());
        let is_label = |cell: &str| {
            ["total", "totals", "grand total", "sum"]
                .iter()
                .any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word))
        };
        filled.next().is_some_and(is_label)
            && filled.all(|cell| cell.contains(|letter: char| letter.is_ascii_digit()))
            && self.keys.len() > 1
    }

    fn next_row(&mut self) -> Result<Option<Row>, String> {
        while std::mem::take(&mut self.is_row_ahead) || self.advance()? {
            // Files that were joined together repeat their header.
            if self.has_header && self.keys.len() > 1 && self.row.iter().map(str::trim).eq(&self.layout.header) {
                continue;
            }
            let item = self.item()?;
            let total = self.looks_like_total().then(|| self.row.iter().collect::<Vec<_>>().join(" "));
            self.is_row_ahead = total.is_some() && self.advance()?;
            return Ok(Some(total.filter(|_| !self.is_row_ahead).map_or(Row::Item(item), Row::Total)));
        }
        Ok(None)
    }

    fn line(&self) -> u64 {
        self.row.position().map_or(1, csv::Position::line)
    }

    fn unclosed_quote(&self) -> String {
        format!("line {} opens a quote that is never closed", self.line())
    }

    fn item(&self) -> Result<Value, String> {
        let (row, columns) = (&self.row, self.keys.len());
        if let cells = extent(row.as_byte_record())
            && cells > columns
        {
            let separator = char::from(self.layout.separator);
            return Err(format!(
                "line {} has {cells} cells, and the header has {columns}; a cell with {separator:?} in it needs quotes around it, with no space before them",
                self.line()
            ));
        }
        if row.len() < columns && row.iter().next_back().is_some_and(|last| last.contains('\n')) {
            return Err(self.unclosed_quote());
        }
        let cells =
            row.iter().map(|cell| if self.layout.is_padded { cell.trim() } else { cell }).chain(std::iter::repeat(""));
        Ok(Object::new(self.keys.clone(), cells.take(columns).map(Value::from).collect()).into())
    }
}

impl Iterator for CsvRows {
    type Item = Result<Row, String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_row().transpose()
    }
}

/// A name for every column: one with none is called after its place, and a repeated one gets a number.
fn column_keys<'a>(names: impl Iterator<Item = &'a str>) -> Keys {
    let (mut taken, mut repeats) = (HashSet::new(), HashMap::new());
    let unique = |(name, place): (&str, usize)| {
        let stem = if name.is_empty() { format!("column_{place}") } else { name.to_owned() };
        let mut candidate = stem.clone();
        while !taken.insert(candidate.clone()) {
            candidate =
                format!("{stem}_{}", repeats.entry(stem.clone()).and_modify(|number| *number += 1).or_insert(2));
        }
        Text::from(candidate)
    };
    Keys::of_columns(names.zip(1..).map(unique))
}
