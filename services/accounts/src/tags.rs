//! Project tags: what ids begin with.

use std::collections::HashSet;

use graphban_kernel::{Error, Result};
use uuid::Uuid;

const SHORTEST: usize = 2;
const LONGEST: usize = 5;
/// For a name that yields too few letters.
const FALLBACK: &str = "PRJ";

/// A tag that someone chose, in upper case.
pub(crate) fn chosen(given: &str) -> Result<String> {
    let tag = given.trim().to_ascii_uppercase();
    let refuse = |problem| Err(Error::validation("tag", problem, "choose one such as APP, or leave it out"));
    if !tag.starts_with(|c: char| c.is_ascii_alphabetic()) || !tag.chars().all(|c| c.is_ascii_alphanumeric()) {
        return refuse("may hold only A to Z and digits, and must start with a letter");
    }
    // `project_id` takes either, and tries the id first.
    if Uuid::parse_str(&tag).is_ok() {
        return refuse("would be read as a project's id");
    }
    Ok(tag)
}

/// The initials of a name of several words, or the start of a single word, spelled in ASCII.
pub(crate) fn derive(name: &str) -> String {
    let ascii = deunicode::deunicode_with_tofu(name, " ").replace('\'', "").to_ascii_uppercase();
    let from_first_letter = ascii.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let words: Vec<_> =
        from_first_letter.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let tag: String = match words[..] {
        [word] if word.len() <= LONGEST => word.to_owned(),
        [word] => word[..LONGEST - 1].to_owned(),
        _ => words.iter().take(LONGEST).map(|word| &word[..1]).collect(),
    };
    if tag.len() < SHORTEST { FALLBACK.to_owned() } else { tag }
}

/// `stem` itself if it is free, else with the lowest number that makes it so.
pub(crate) fn first_free(stem: &str, taken: &HashSet<String>) -> String {
    let (mut tag, mut number) = (stem.to_owned(), 1);
    while taken.contains(&tag) {
        number += 1;
        tag = format!("{stem}{number}");
    }
    tag
}
