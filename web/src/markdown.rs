//! Markdown as HTML that can run nothing and load nothing.

use askama::filters::Safe;
use pulldown_cmark::{Alignment, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, html};
use url::Url;

/// Whether an address that someone typed may become a link.
pub fn is_linkable(address: &str) -> bool {
    Url::parse(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "mailto"))
        // The parser skips these, and so takes more than a reader would expect.
        && !address.contains(|character: char| character.is_control())
        && !address.starts_with(' ')
}

/// Raw HTML stays text, an image becomes a link to it, and a link that isn't safe keeps only its words.
pub fn render(text: &str) -> Safe<String> {
    let mut options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    options.set(Options::ENABLE_TABLES, tables_stay_small(text));
    // For each link or image that is open, whether its tag was written.
    let mut open_links: Vec<bool> = Vec::new();
    let mut is_in_link = false;
    let events = Parser::new_ext(text, options).filter_map(|event| match event {
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            let is_written = !is_in_link && (link_type == LinkType::Email || is_linkable(&dest_url));
            open_links.push(is_written);
            is_in_link |= is_written;
            is_written.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => open_links.pop()?.then(|| {
            is_in_link = false;
            Event::End(TagEnd::Link)
        }),
        other => Some(fit_to_page(other)),
    });
    let mut page = String::new();
    html::push_html(&mut page, events);
    Safe(page)
}

/// Short rows are padded to the table's width, so a few kilobytes could become millions of cells.
fn tables_stay_small(text: &str) -> bool {
    let lines = || text.split(['\n', '\r']).filter(|line| !line.is_empty());
    let widest = lines().map(|line| line.matches('|').count()).max().unwrap_or(0);
    widest * lines().count() <= 2 * text.len()
}

fn fit_to_page(event: Event) -> Event {
    match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Event::Text(markup),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            Event::Start(Tag::Heading { level: below_the_title(level), id, classes, attrs })
        }
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below_the_title(level))),
        // Alignment is written as an inline style, which the content security policy forbids.
        Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
        Event::TaskListMarker(is_done) => Event::InlineHtml(match is_done {
            true => r#"<input type="checkbox" aria-label="Done" disabled checked> "#.into(),
            false => r#"<input type="checkbox" aria-label="To do" disabled> "#.into(),
        }),
        other => other,
    }
}

/// A page has one top heading, and it is the item's title.
fn below_the_title(level: HeadingLevel) -> HeadingLevel {
    level.max(HeadingLevel::H2)
}
