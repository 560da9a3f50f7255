//! A document's headings, including the lines that people write in place of one.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

/// A longer line that ends in a colon is a sentence leading into a list.
const MAX_LABEL_WORDS: usize = 3;

pub(super) struct Heading {
    pub rank: Rank,
    /// Where the heading is written, markup included.
    pub span: Range<usize>,
}

/// A section runs until the next heading whose rank is no greater than its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Heading(HeadingLevel),
    /// A line that is all bold: `**Notes**`.
    Bold,
    /// A few words and a colon: `Notes:`.
    Label,
}

/// The headings in order, without those in code, HTML or quotes.
pub(super) fn outline(markdown: &str) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut read_until = 0;
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        let level = match event {
            _ if span.start < read_until => continue,
            Event::Start(Tag::Heading { level, .. }) => Some(level),
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::BlockQuote(_)) => None,
            _ => continue,
        };
        headings.extend(stand_ins(markdown, read_until..span.start));
        read_until = span.end;
        headings.extend(level.map(|level| Heading { rank: Rank::Heading(level), span }));
    }
    headings.extend(stand_ins(markdown, read_until..markdown.len()));
    headings
}

/// Goes by lines, since the parser joins a stand-in to the paragraph or list item above it.
fn stand_ins(markdown: &str, prose: Range<usize>) -> impl Iterator<Item = Heading> {
    let mut start = prose.start;
    markdown[prose].split_inclusive('\n').filter_map(move |line| {
        let span = start..start + line.len();
        start = span.end;
        stand_in_rank(line.trim_end()).map(|rank| Heading { rank, span })
    })
}

fn stand_in_rank(line: &str) -> Option<Rank> {
    let is_bold_with = |marker: &str| {
        let inner = line.trim_end_matches(':').strip_prefix(marker).and_then(|rest| rest.strip_suffix(marker));
        inner.is_some_and(|inner| inner.contains(char::is_alphanumeric) && !inner.contains(marker))
    };
    if is_bold_with("**") || is_bold_with("__") {
        return Some(Rank::Bold);
    }
    let is_short = line.split_whitespace().count() <= MAX_LABEL_WORDS;
    (line.starts_with(char::is_alphabetic) && line.ends_with(':') && is_short).then_some(Rank::Label)
}
