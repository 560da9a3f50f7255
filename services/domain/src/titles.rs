//! Spotting items whose titles say nearly the same thing.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use sha2::{Digest, Sha256};

/// Of every this many words, alike titles may differ in one.
const WORDS_PER_DIFFERENCE: usize = 5;

/// Six words make 15 pairs, which is all that a title of up to 24 distinct words needs.
const MAX_PAIRED_WORDS: usize = 6;

/// The share of the larger title's distinct stemmed words that the other has too, if that is at least four fifths.
///
/// A title with no words is like no other.
pub fn likeness(a: &str, b: &str) -> Option<f32> {
    let (a, b) = (stems(a), stems(b));
    let larger = a.len().max(b.len());
    let shared = a.intersection(&b).count();
    (shared > 0 && larger - shared <= larger / WORDS_PER_DIFFERENCE).then(|| shared as f32 / larger as f32)
}

/// Index keys for a title: none if it has no words, at most 4 for up to 9 distinct words, and never more than 16.
///
/// Two alike titles of up to 24 distinct words share a key; longer ones usually do. The first key stands for the
/// whole set of words, so it finds an exact repeat however many titles follow the same template.
///
/// Keys are stored: changing the words, their order or the hash means rebuilding them.
pub fn keys(title: &str) -> Vec<i64> {
    let stems = stems(title);
    if stems.is_empty() {
        return Vec::new();
    }
    // Any fixed order would do. Numbers and long words are the rarer ones, so they make the more selective keys.
    let mut words: Vec<&str> = stems.iter().map(String::as_str).collect();
    words.sort_by_key(|word| (!word.contains(|c: char| c.is_ascii_digit()), Reverse(word.len()), *word));

    let mut keys = vec![hash("all", &words)];
    // A shorter title is alike only to the same words: one more would be over a fifth of the other.
    if words.len() + 1 >= WORDS_PER_DIFFERENCE {
        // An alike title lacks at most `spare` of these words, so the first two that they share, in this order, are
        // among the first `spare + 2` of each.
        let spare = words.len() / WORDS_PER_DIFFERENCE;
        let leading = &words[..(spare + 2).min(MAX_PAIRED_WORDS)];
        for (position, first) in leading.iter().enumerate() {
            keys.extend(leading[position + 1..].iter().map(|second| hash("pair", &[first, second])));
        }
    }
    keys
}

fn stems(title: &str) -> BTreeSet<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    // An apostrophe stays within its word, where the stemmer drops a possessive.
    let folded = title.to_lowercase().replace('’', "'");
    folded
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .map(|word| word.trim_matches('\''))
        .filter(|word| !word.is_empty())
        .map(|word| stemmer.stem(word).into_owned())
        .collect()
}

fn hash(kind: &str, words: &[&str]) -> i64 {
    let digest = Sha256::digest(format!("{kind}:{}", words.join(" ")));
    i64::from_be_bytes(std::array::from_fn(|byte| digest[byte]))
}
