//! Something wrong in a flow file, and where.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
    pub file: String,
    /// From 1.
    pub line: usize,
    /// The whole of that line.
    pub text: String,
    /// The offending bytes of `text`.
    pub within: Range<usize>,
    pub node: Option<String>,
    pub setting: Option<String>,
}

impl Problem {
    /// A problem at `span`, a range of bytes in `source`.
    pub fn at(file: &str, source: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        let start = source.floor_char_boundary(span.start);
        let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
        let text = source[line_start..].lines().next().unwrap_or_default();
        let within = |offset: usize| text.floor_char_boundary(offset.saturating_sub(line_start));
        Self {
            message: message.into(),
            file: file.to_owned(),
            line: source[..start].bytes().filter(|byte| *byte == b'\n').count() + 1,
            text: text.to_owned(),
            within: within(start)..within(span.end.max(start)),
            node: None,
            setting: None,
        }
    }

    /// The message, `file:line`, and the line with the offending text underlined.
    pub fn render(&self, in_colour: bool) -> String {
        let snippet = Snippet::source(&self.text)
            .path(&self.file)
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.within.clone()));
        let report = [Level::ERROR.primary_title(&self.message).element(snippet)];
        if in_colour { Renderer::styled() } else { Renderer::plain() }.render(&report)
    }
}
