//! Dates as feeds really write them. One that could mean two days is left out, not guessed.

use std::sync::LazyLock;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use regex::Regex;

/// The starts of each month's name in the common languages of feeds.
const MONTHS: [&str; 12] = [
    "jan gen ene sty янв ιαν oca",
    "feb fév fev lut фев φεβ şub",
    "mar mär mrz mrt maa мар μάρ μαρ",
    "apr avr abr kwi апр απρ nis",
    "may mai mag mei maj мая май μάι μαΐ μαϊ",
    "jun juin giu cze июн ιούν ιουν haz",
    "jul juil lug lip июл ιούλ ιουλ tem",
    "aug aoû aou ago sie авг αύγ αυγ ağu",
    "sep set wrz сен σεπ eyl",
    "oct okt ott out paź окт οκτ eki",
    "nov lis ноя νοέ νοε kas",
    "dec déc dez dic des gru дек δεκ ara",
];

/// Minutes east of UTC. Names that several zones share, such as IST, are not here.
const ZONES: [(&str, i64); 19] = [
    ("z ut utc gmt wet", 0),
    ("cet met mez bst west", 60),
    ("cest mest mesz eet sast", 120),
    ("eest msk", 180),
    ("hkt sgt awst", 480),
    ("jst kst", 540),
    ("aest", 600),
    ("aedt", 660),
    ("nzst", 720),
    ("nzdt", 780),
    ("adt brt", -180),
    ("edt ast at", -240),
    ("est cdt et", -300),
    ("cst mdt ct", -360),
    ("mst pdt mt", -420),
    ("pst akdt pt", -480),
    ("akst", -540),
    ("hst", -600),
    ("acst", 570),
];

pub fn parse(text: &str) -> Option<DateTime<Utc>> {
    let text = text.trim();
    // chrono takes a zone name that it does not know for UTC.
    let has_sure_zone = text.ends_with(" GMT") || text.ends_with(|last: char| last.is_ascii_digit());
    let strictly = DateTime::parse_from_rfc3339(text)
        .ok()
        .or_else(|| DateTime::parse_from_rfc2822(text).ok().filter(|_| has_sure_zone));
    strictly.map(Into::into).or_else(|| loosely(&text.to_lowercase()))
}

fn loosely(text: &str) -> Option<DateTime<Utc>> {
    static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"t?([0-9]{1,2}):([0-9]{1,2})(?::([0-9]{1,2})(?:[.,][0-9]+)?)? *(?:([ap])\.?m\b\.?)? *([a-z]+)? *(?:([+-])([0-9]{1,2}):?([0-9]{2})?\b)?";
        Regex::new(pattern).expect("a valid pattern")
    });
    let Some(clock) = CLOCK.captures(text) else { return Some(date(text)?.and_hms_opt(0, 0, 0)?.and_utc()) };
    let number = |group| clock.get(group).map_or(Some(0), |digits| digits.as_str().parse::<i64>().ok());
    let hour = match clock.get(4).map(|half| half.as_str()) {
        Some(half) => number(1)? % 12 + if half == "p" { 12 } else { 0 },
        None => number(1)?,
    };
    let offset = match (clock.get(6), clock.get(5)) {
        (Some(sign), _) => (number(7)? * 60 + number(8)?) * if sign.as_str() == "-" { -1 } else { 1 },
        (None, Some(zone)) => ZONES
            .iter()
            .find(|(names, _)| names.split(' ').any(|name| name == zone.as_str()))
            .map_or(0, |(_, minutes)| *minutes),
        (None, None) => 0,
    };
    let around = clock.get(0)?;
    let day = date(&format!("{} {}", &text[..around.start()], &text[around.end()..]))?;
    day.and_hms_opt(0, 0, 0)?
        .and_utc()
        .checked_add_signed(TimeDelta::seconds((hour * 60 + number(2)? - offset) * 60 + number(3)?))
}

fn date(text: &str) -> Option<NaiveDate> {
    let month_named = |word: &str| MONTHS.iter().position(|names| names.split(' ').any(|name| word.starts_with(name)));
    // A weekday comes before the month, and in some languages looks like one.
    let named = text
        .split(|letter: char| !letter.is_alphabetic())
        .filter_map(month_named)
        .next_back()
        .map(|index| index as u32 + 1);
    let digits: Vec<&str> =
        text.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
    let numbers: Vec<u32> = digits.iter().map(|digits| digits.parse().ok()).collect::<Option<_>>()?;
    let starts_with_year = digits.first()?.len() == 4;
    let (year, month, day) = match (named, &numbers[..]) {
        (Some(month), &[year, day, ..]) if starts_with_year => (year, month, day),
        (Some(month), &[day, year, ..]) => (year, month, day),
        (None, &[year, month, day, ..]) if starts_with_year => (year, month, day),
        (None, &[year, month]) if starts_with_year => (year, month, 1),
        (None, &[packed]) if digits[0].len() == 8 => (packed / 10_000, packed / 100 % 100, packed % 100),
        (None, &[day, month, year, ..]) if day > 12 || day == month || text.contains('.') => (year, month, day),
        (None, &[month, day, year, ..]) if day > 12 => (year, month, day),
        _ => return None,
    };
    let year = match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    };
    NaiveDate::from_ymd_opt(year.try_into().ok().filter(|year| *year < 10_000)?, month, day)
}
