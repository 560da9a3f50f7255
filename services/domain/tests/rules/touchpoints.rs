use graphban_domain::areas::{MAX_AREAS, MAX_PATH_CHARS, normalise};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{areas, seeded, strings};

fn refusal(touchpoint: &str) -> String {
    normalise(&strings(&["src/fine.rs", touchpoint])).unwrap_err().to_string()
}

#[test]
fn each_path_has_one_spelling() {
    for (touchpoint, area) in [
        ("  ./SRC\\A.rs ", "src/a.rs"),
        ("/src//api/./v1/../user.rs", "src/api/user.rs"),
        ("src/a.rs::Queue::push", "src/a.rs"),
        ("src/api/", "src/api"),
        ("src/Acme.Web", "src/acme.web"),
        ("src/Acme.Web/", "src/acme.web/"),
        ("src/Acme.Web/bin/..", "src/acme.web/"),
        ("src/**/**/*.rs", "src/**/*.rs"),
        ("app/[id]/My Page.tsx", "app/[id]/my page.tsx"),
        ("ΟΔΟΣ*", "οδοσ*"),
        (".", "**"),
        ("/", "**"),
        ("./", "**"),
        ("src/..", "**"),
    ] {
        assert_eq!(areas(&[touchpoint]), [area], "{touchpoint}");
    }
}

#[test]
fn repeats_are_dropped_and_order_is_kept() {
    assert_eq!(areas(&["b.rs", "{a,b}.rs", "./A.rs::run", "c"]), ["b.rs", "a.rs", "c"]);
}

#[test]
fn braces_expand() {
    assert_eq!(areas(&["{a,b}/{x,y}.rs"]), ["a/x.rs", "a/y.rs", "b/x.rs", "b/y.rs"]);
    assert_eq!(areas(&["src/{a,b/{c,d}}.rs"]), ["src/a.rs", "src/b/c.rs", "src/b/d.rs"]);
    assert_eq!(areas(&["a{,.test}.ts"]), ["a.ts", "a.test.ts"]);
    assert_eq!(areas(&["src/{a.rs::run, b.rs}"]), ["src/a.rs", "src/b.rs"]);
}

#[test]
fn braces_that_are_unbalanced_or_hold_no_comma_are_literal() {
    for literal in ["{id}/a.rs", "{{name}}/a.rs", "{a,b", "a,b}", "}a,b{", "{}"] {
        assert_eq!(areas(&[literal]), [literal]);
    }
    assert_eq!(areas(&["{x{a,b}"]), ["{xa", "{xb"]);
    assert_eq!(areas(&["{{a,b}}"]), ["{a}", "{b}"]);
}

#[test]
fn a_blank_path_is_refused() {
    for blank in ["", " \t", "::run", "{,a}"] {
        assert_eq!(refusal(blank), format!("The touchpoint \"{blank}\" has a blank path."));
    }
}

#[test]
fn a_path_that_leaves_the_repository_is_refused() {
    for outside in ["..", "/../a", "src/../../a", "..\\a", "{..,a}/x", ".{.,a}/x", "..::run"] {
        assert_eq!(refusal(outside), format!("The touchpoint \"{outside}\" leaves the repository."));
    }
    assert!(normalise(&strings(&[".."])).unwrap_err().hint().contains("repository's root"));
}

#[test]
fn length_is_limited_in_characters_and_the_error_stays_short() {
    let longest = "é".repeat(MAX_PATH_CHARS);
    assert_eq!(areas(&[&longest]), [longest.as_str()]);
    assert_eq!(
        refusal(&format!("{longest}é")),
        format!("The touchpoint \"{}…\" is longer than 1024 characters.", "é".repeat(80))
    );
}

#[test]
fn alternatives_are_limited_before_they_are_built() {
    let most = "{a,b}".repeat(8);
    assert_eq!(areas(&[&most]).len(), 256);
    assert!(refusal(&format!("{{{most},c}}")).contains("more than 256 alternatives"));
    assert!(refusal(&"{a,b}".repeat(200)).contains("more than 256 alternatives"));
    assert!(refusal(&("{,".repeat(341) + &"}".repeat(341))).contains("more than 256 alternatives"));
}

#[test]
fn the_number_of_areas_is_limited() {
    let mut touchpoints: Vec<String> = (0..16).map(|n| format!("{n}/{}", "{a,b}".repeat(8))).collect();
    assert_eq!(normalise(&touchpoints).unwrap().len(), MAX_AREAS);

    touchpoints.push("one-more".to_owned());
    let error = normalise(&touchpoints).unwrap_err();
    assert_eq!(error.to_string(), "The touchpoint \"one-more\" takes the list past 4096 areas.");
}

fn touchpoint() -> impl Strategy<Value = String> {
    let paths = &["a", "B.x", "İ", "Σ", " ", "/", "/", "\\", ".", "..", "*", "**", "::", ":", "{a,/}", "{.,b}"];
    // Apart from `..`, which can remove half of a literal pair and leave the other half to close a group.
    let braces = &["a", "/", "{", "{", "}", "}", ",", "::"];
    prop_oneof![vec(select(paths), 1..9), vec(select(braces), 1..12)].prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(4_000))]

    #[test]
    fn normalising_again_changes_nothing(touchpoint in touchpoint()) {
        if let Ok(once) = normalise(&[touchpoint]) {
            prop_assert_eq!(normalise(&once), Ok(once));
        }
    }
}
