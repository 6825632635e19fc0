//! Small jobs on text, most of them pieces of the sentences that Tadka says.

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = shorten(name, 100).to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = shorten(candidate, 100).to_lowercase();
        let by_edits = strsim::normalized_damerau_levenshtein(&name, &candidate);
        let is_part = name.len().min(candidate.len()) >= 3 && (name.contains(&candidate) || candidate.contains(&name));
        if is_part { by_edits.max(0.55) } else { by_edits }
    };
    candidates
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

/// Suggests the nearest candidate, or lists them when none is near.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 24;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(near) = nearest(name, candidates.iter().copied()) {
        return format!("did you mean `{near}`?");
    }
    let listed: Vec<String> = candidates.iter().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
    match candidates.len() {
        0 => "there are none to choose from".into(),
        1 => format!("there is only {}", listed[0]),
        2..=MOST_LISTED => format!("there are {}", listed.join(", ")),
        _ => format!("there are {} and more", listed.join(", ")),
    }
}

/// "1 item", "3 items".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        _ => format!("{number} {noun}s"),
    }
}

/// "340 bytes", "1.2 MB".
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => count(bytes as usize, "byte"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// The first `most` characters, with an ellipsis if there were more.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The text with each span replaced. Spans come in order; one that overlaps an earlier one is passed over.
pub fn with_edits(text: &str, edits: impl IntoIterator<Item = (std::ops::Range<usize>, String)>) -> String {
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in edits {
        if let Some(between) = text.get(copied..span.start).filter(|_| text.is_char_boundary(span.end)) {
            edited += between;
            edited += &replacement;
            copied = span.end;
        }
    }
    edited + &text[copied..]
}
