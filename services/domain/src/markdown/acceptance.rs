//! What a description says must hold before its item is done.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::outline::{Rank, outline};

/// The description's "Acceptance" or "Acceptance criteria" section as written, else its checkboxes, one per line.
///
/// The heading may have any level and case, or be a bold line or `Acceptance:` on a line of its own. An empty section
/// counts as none. Line breaks come back as `\n`.
pub fn acceptance(description: &str) -> Option<String> {
    let markdown = description.replace("\r\n", "\n").replace('\r', "\n");
    section(&markdown).map(str::to_owned).or_else(|| checkboxes(&markdown))
}

fn section(markdown: &str) -> Option<&str> {
    let headings = outline(markdown);
    headings.iter().enumerate().find_map(|(position, heading)| {
        if !names_acceptance(&markdown[heading.span.clone()]) {
            return None;
        }
        let body_until = |end| &markdown[heading.span.end..end];
        let later = &headings[position + 1..];
        // When a label such as `Given:` opens the section, labels are its parts and don't end it.
        let opens_with_label =
            later.first().is_some_and(|next| next.rank == Rank::Label && body_until(next.span.start).trim().is_empty());
        let rank = if opens_with_label { heading.rank.min(Rank::Bold) } else { heading.rank };
        let next = later.iter().find(|next| next.rank <= rank);
        let body = without_blank_edges(body_until(next.map_or(markdown.len(), |next| next.span.start)));
        (!body.is_empty()).then_some(body)
    })
}

/// Only letters count, so markup, numbering and a colon make no difference.
fn names_acceptance(heading: &str) -> bool {
    let letters: String = heading.chars().filter(|c| c.is_alphabetic()).collect();
    letters.eq_ignore_ascii_case("acceptance") || letters.eq_ignore_ascii_case("acceptancecriteria")
}

/// Keeps the first line's indent, without which the lines after it would nest differently.
fn without_blank_edges(text: &str) -> &str {
    let blank = &text[..text.len() - text.trim_start().len()];
    text[blank.rfind('\n').map_or(0, |newline| newline + 1)..].trim_end()
}

fn checkboxes(markdown: &str) -> Option<String> {
    let mut lines = Vec::new();
    let mut open_checkbox = None;
    for (event, span) in Parser::new_ext(markdown, Options::ENABLE_TASKLISTS).into_offset_iter() {
        let text_end = match event {
            Event::TaskListMarker(checked) => {
                open_checkbox = Some((if checked { 'x' } else { ' ' }, span.end));
                continue;
            }
            Event::End(TagEnd::Item | TagEnd::Paragraph | TagEnd::Heading(_)) => span.end,
            Event::Start(Tag::List(_) | Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::HtmlBlock) => span.start,
            _ => continue,
        };
        let Some((mark, text_start)) = open_checkbox.take() else { continue };
        let text = on_one_line(markdown.get(text_start..text_end).unwrap_or_default());
        if !text.is_empty() {
            lines.push(format!("- [{mark}] {text}"));
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// Joins a checkbox's wrapped lines, without the indent or quote marks that continue it.
fn on_one_line(text: &str) -> String {
    let mut lines = text.lines();
    let first = lines.next();
    let continued = lines.map(|line| line.trim_start_matches([' ', '\t', '>']));
    first.into_iter().chain(continued).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
