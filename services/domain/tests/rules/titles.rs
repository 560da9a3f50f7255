use std::collections::HashSet;

use graphban_domain::titles::{keys, likeness};
use proptest::prelude::*;

use crate::seeded;

#[test]
fn case_order_punctuation_and_endings_make_no_difference() {
    assert_eq!(likeness("Retry failed webhooks", "webhook: RETRIES failing, failing!"), Some(1.0));
    assert_eq!(likeness("Show the user’s 'projects'", "Show the user project"), Some(1.0));
}

#[test]
fn four_fifths_of_the_larger_title_must_be_shared() {
    assert_eq!(likeness("Add retries to failed webhooks", "Add retries to webhooks"), Some(0.8));
    assert_eq!(likeness("Add retries to webhooks", "Add retries to mail"), None);
    assert_eq!(likeness("Add retries to webhooks", "Add retries to webhooks and mail"), None);
}

#[test]
fn a_title_with_no_words_matches_nothing() {
    assert_eq!(likeness("?!", "?!"), None);
    assert_eq!(likeness("?!", "Retry"), None);
    assert!(keys("?! '").is_empty());
}

/// The first eight bytes of the SHA-256 of `all:webhook retri fail add to`, `pair:webhook retri`, and so on.
#[test]
fn stored_keys_never_change() {
    assert_eq!(
        keys("Add retries to failed webhooks"),
        [8579669839475670671, 4346030439662508150, 7513605543592598696, -940307844502766485]
    );
}

#[test]
fn keys_are_few() {
    let count = |words| keys(&(0..words).map(|n| format!("w{n} ")).collect::<String>()).len();
    assert_eq!([1, 3, 4, 5, 9, 10, 15, 24, 120].map(count), [1, 1, 2, 4, 4, 7, 11, 16, 16]);
}

#[test]
fn a_templated_title_has_a_key_of_its_own() {
    let title = |n: usize| format!("Migrate table {} of shard {} in region {}", n % 10, 10 + n / 10 % 10, 20 + n / 100);
    let first_keys: HashSet<i64> = (0..1_000).map(|n| keys(&title(n))[0]).collect();
    assert_eq!(first_keys.len(), 1_000);
}

/// Two titles of up to 24 words that mostly overlap.
fn close_titles() -> impl Strategy<Value = (String, String)> {
    let words: Vec<String> = (0..40).map(|n| format!("{}{}", "k".repeat(1 + n % 7), n)).collect();
    (Just(words).prop_shuffle(), 1..=24usize, 0..=4usize, 0..=4usize).prop_map(|(words, length, dropped, added)| {
        let end = (length + added).min(dropped + 24);
        (words[..length].join(" "), words[dropped.min(end)..end].join(" "))
    })
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn alike_titles_share_a_key((a, b) in close_titles()) {
        let (words_a, words_b): (HashSet<_>, HashSet<_>) = (a.split(' ').collect(), b.split(' ').collect());
        let alike = words_a.intersection(&words_b).count() * 5 >= words_a.len().max(words_b.len()) * 4;

        prop_assert_eq!(likeness(&a, &b).is_some(), alike);
        let keys_b = keys(&b);
        prop_assert!(!alike || keys(&a).iter().any(|key| keys_b.contains(key)));
    }
}
