use graphban_domain::markdown::{acceptance, inline};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use pulldown_cmark::{Event, Options, Parser};

use crate::seeded;

#[track_caller]
fn assert_acceptance(description: &str, expected: &str) {
    assert_eq!(acceptance(description).as_deref(), Some(expected), "{description}");
}

#[test]
fn the_section_is_found_however_it_is_headed() {
    for heading in [
        "# Acceptance",
        "###### ACCEPTANCE CRITERIA:",
        "## 3. **Acceptance** ##",
        "Acceptance\n---",
        "**Acceptance**",
        "**Acceptance criteria:**",
        "__Acceptance__:",
        "Acceptance:",
    ] {
        let description = format!("Intro\n\n{heading}\n- one\n  - two\n\n# Notes\n- [ ] other\n");
        assert_acceptance(&description, "- one\n  - two");
        assert_acceptance(&description.replace('\n', "\r\n"), "- one\n  - two");
    }
}

#[test]
fn a_section_keeps_its_subsections_and_code() {
    let body = "**Fast**\n\n### Errors\n```sh\n# run\nNotes:\n```";
    assert_acceptance(&format!("## Acceptance\n\n{body}\n\n## Notes\nMore"), body);
}

#[test]
fn a_stand_in_heading_ends_at_the_next_one() {
    assert_acceptance("- intro\nAcceptance:\nIt builds.\nNotes:\nMore", "It builds.");
    assert_acceptance("**Acceptance**\nOn Linux:\n- it builds\n\n**Notes**\nMore", "On Linux:\n- it builds");
    assert_acceptance("Acceptance:\nGiven:\n- a\n\nThen:\n- b\n\n**Notes**\nMore", "Given:\n- a\n\nThen:\n- b");
    assert_acceptance("Acceptance:\n- a\n\nAll of these too:\n- b", "- a\n\nAll of these too:\n- b");
}

#[test]
fn a_mention_is_not_a_section() {
    for description in [
        "",
        "```\n## Acceptance\nAcceptance:\n- [ ] code\n```",
        "    Acceptance:\n    code",
        "<!--\nAcceptance:\ntemplate\n-->",
        "> ## Acceptance\n> quoted",
        "## Acceptance testing tools\nText",
        "Acceptance\nis a word.",
    ] {
        assert_eq!(acceptance(description), None, "{description}");
    }
}

#[test]
fn checkboxes_stand_in_for_a_missing_or_empty_section() {
    let list = "- [ ] wraps\n  over `two` lines\n  * [X] nested\n- plain\n- [ ]\n\nText\n\n1. [ ] loose\n\n   more\n\n2. [x] last";
    let expected = "- [ ] wraps over `two` lines\n- [x] nested\n- [ ] loose\n- [x] last";
    assert_acceptance(list, expected);
    assert_acceptance(&format!("## Acceptance\n\n## Tasks\n{list}"), expected);
    assert_acceptance("> - [ ] in a\n>   quote", "- [ ] in a quote");
}

#[test]
fn ordinary_text_stays_readable() {
    let plain = "Fix #12 (max_items): a < b, R&D, C# and src/a-b.rs > 1.5!";
    assert_eq!(inline(plain), plain);
    assert_eq!(inline(" two\r\n\r\n# lines\u{2028}\t"), "two # lines");
}

#[test]
fn markup_is_escaped() {
    assert_eq!(inline("# [a](b) <i> *c* | &lt;"), r"\# \[a\](b) \<i> \*c\* \| \&lt;");
    assert_eq!(inline("1. first"), r"1\. first");
}

fn markup() -> impl Strategy<Value = String> {
    let character = select(Vec::from_iter("aé1  \n\n\t\\`*_[]()<>!#&;|~-+=.:".chars())).prop_map(String::from);
    let phrase = select(&["- [ ] ", "Acceptance:\n", "## Acceptance\n", "```\n", "&amp;", "&#35;", "\r", "    "]);
    vec(prop_oneof![5 => character, 1 => phrase.prop_map(String::from)], 0..12).prop_map(|pieces| pieces.concat())
}

/// The events of `markdown`, with adjacent text joined.
fn parsed(markdown: &str) -> Vec<Event<'_>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    pulldown_cmark::TextMergeStream::new(Parser::new_ext(markdown, options)).collect()
}

proptest! {
    #![proptest_config(seeded(3_000))]

    #[test]
    fn inline_text_renders_as_itself(text in markup()) {
        let folded = text.split_whitespace().collect::<Vec<_>>().join(" ");
        for template in ["TEXT", "## TEXT", "- TEXT", "| h |\n| - |\n| TEXT |"].iter().filter(|_| !folded.is_empty()) {
            let mut expected = parsed(template);
            *expected.iter_mut().rfind(|event| matches!(event, Event::Text(_))).unwrap() =
                Event::Text(folded.as_str().into());
            let markdown = template.replace("TEXT", &inline(&text));
            prop_assert_eq!(parsed(&markdown), expected, "{}", markdown);
        }
    }

    #[test]
    fn acceptance_is_never_blank(description in markup()) {
        prop_assert!(acceptance(&description).is_none_or(|found| !found.trim().is_empty()));
    }
}
