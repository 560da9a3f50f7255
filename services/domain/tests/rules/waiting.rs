use std::collections::BTreeSet;

use graphban_domain::waiting::find_cycle;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use crate::seeded;

#[test]
fn diamonds_and_families_are_not_cycles() {
    assert_eq!(find_cycle(&[], &[]), None);
    assert_eq!(find_cycle(&[(1, 2), (1, 3), (2, 4), (3, 4)], &[]), None);
    assert_eq!(find_cycle(&[(2, 3), (1, 4)], &[(2, 1), (3, 1)]), None);
}

#[test]
fn a_cycle_comes_in_waiting_order() {
    assert_eq!(find_cycle(&[(9, 1), (3, 2), (1, 3), (2, 1)], &[]), Some(vec![1, 3, 2]));
    assert_eq!(find_cycle(&[(1, 1)], &[]), Some(vec![1]));
    assert_eq!(find_cycle(&[], &[(1, 1)]), Some(vec![1]));
    assert_eq!(find_cycle(&[], &[(1, 2), (2, 1)]), Some(vec![1, 2]));
}

#[test]
fn a_shortcut_is_taken() {
    assert_eq!(find_cycle(&[(1, 2), (2, 3), (3, 4), (4, 1), (1, 4)], &[]), Some(vec![1, 4]));
}

#[test]
fn a_parent_and_its_child_cannot_depend_on_each_other() {
    assert_eq!(find_cycle(&[(2, 1)], &[(2, 1)]), Some(vec![2, 1]));
    assert_eq!(find_cycle(&[(1, 2)], &[(2, 1)]), Some(vec![1, 2]));
}

#[test]
fn a_child_waits_on_its_ancestors_dependencies() {
    assert_eq!(find_cycle(&[(1, 4), (4, 3)], &[(3, 2), (2, 1)]), Some(vec![1, 4, 3, 2]));
}

#[test]
fn a_long_chain_fits_on_the_stack() {
    let ring: Vec<_> = (0..100_000).map(|n| (n, (n + 1) % 100_000)).collect();
    assert_eq!(find_cycle(&ring, &[]), Some(Vec::from_iter(0..100_000)));
}

/// Every `(a, b)` where `a` waits on `b`, by applying the rules until nothing is added.
fn closure(dependencies: &[(i32, i32)], parents: &[(i32, i32)]) -> BTreeSet<(i32, i32)> {
    let follow = |steps: &[(i32, i32)], mut pairs: BTreeSet<(i32, i32)>| loop {
        let joined =
            |&(a, via): &(i32, i32)| pairs.iter().filter(move |pair| pair.0 == via).map(move |pair| (a, pair.1));
        let added: Vec<_> = steps.iter().flat_map(joined).filter(|pair| !pairs.contains(pair)).collect();
        if added.is_empty() {
            break pairs;
        }
        pairs.extend(added);
    };
    let mut direct = follow(parents, dependencies.iter().copied().collect());
    direct.extend(parents.iter().map(|&(child, parent)| (parent, child)));
    follow(&Vec::from_iter(direct.clone()), direct)
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn a_cycle_is_found_exactly_when_an_item_waits_on_itself(
        dependencies in vec((0..9, 1..9), 0..7),
        parents in btree_map(0..9, 1..9, 0..5),
    ) {
        // The second number is a distance, so that cycles of one don't crowd out the rest.
        let pair = |(item, distance): (i32, i32)| (item, (item + distance) % 9);
        let dependencies: Vec<_> = dependencies.into_iter().map(pair).collect();
        let parents: Vec<_> = parents.into_iter().map(pair).collect();

        let cycle = find_cycle(&dependencies, &parents);

        prop_assert_eq!(cycle.is_some(), closure(&dependencies, &parents).iter().any(|(a, b)| a == b));
        let cycle = cycle.unwrap_or_default();
        prop_assert_eq!(BTreeSet::from_iter(&cycle).len(), cycle.len());
        for (&a, &b) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            prop_assert!(dependencies.contains(&(a, b)) || parents.contains(&(a, b)) || parents.contains(&(b, a)));
        }
    }
}
