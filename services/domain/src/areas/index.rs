//! Finding conflicts among many areas in memory.

use std::collections::{BTreeMap, HashMap};
use std::iter;
use std::ops::Bound::{Excluded, Included, Unbounded};

use petgraph::unionfind::UnionFind;

use super::area::{Area, conflict};

/// Areas with an owner each, indexed by the text before their first wildcard.
///
/// A lookup compares only with areas on its own branch of the tree. An area that starts with a wildcard is on every
/// branch.
#[derive(Debug, Clone)]
pub struct AreaIndex<T> {
    by_head: BTreeMap<Box<[u8]>, Vec<Entry<T>>>,
}

#[derive(Debug, Clone)]
struct Entry<T> {
    area: Box<str>,
    owner: T,
}

impl<T> Default for AreaIndex<T> {
    fn default() -> Self {
        Self { by_head: BTreeMap::new() }
    }
}

impl<T> AreaIndex<T> {
    pub fn insert(&mut self, area: &str, owner: T) {
        let head = Area::new(area).head().as_bytes();
        self.by_head.entry(head.into()).or_default().push(Entry { area: area.into(), owner });
    }

    pub fn is_empty(&self) -> bool {
        self.by_head.is_empty()
    }

    /// Each inserted area that conflicts with `area`, with its owner. Found lazily, in no promised order.
    pub fn conflicts<'a>(&'a self, area: &'a str) -> impl Iterator<Item = (&'a str, &'a T)> {
        let area = Area::new(area);
        self.candidates(area)
            .filter(move |entry| area.conflicts_with(Area::new(&entry.area)))
            .map(|entry| (&*entry.area, &entry.owner))
    }

    fn candidates<'a>(&'a self, area: Area<'a>) -> impl Iterator<Item = &'a Entry<T>> {
        let head = area.head().as_bytes();
        self.at_prefixes_of(head).chain(self.at_extensions_of(head)).flatten()
    }

    /// The entries whose head is `head` or a prefix of it, longest first.
    fn at_prefixes_of<'a>(&'a self, head: &'a [u8]) -> impl Iterator<Item = &'a [Entry<T>]> {
        let mut upper = Included(head);
        iter::from_fn(move || {
            loop {
                let (key, entries) = self.by_head.range::<[u8], _>((Unbounded, upper)).next_back()?;
                let shared = iter::zip(key.iter(), head).take_while(|(a, b)| a == b).count();
                if shared == key.len() {
                    upper = Excluded(&head[..shared]);
                    return Some(entries.as_slice());
                }
                // A longer prefix would sort after `key`, so none is left.
                upper = Included(&head[..shared]);
            }
        })
    }

    /// The entries whose head starts with `head` and is longer.
    fn at_extensions_of<'a>(&'a self, head: &'a [u8]) -> impl Iterator<Item = &'a [Entry<T>]> {
        self.by_head
            .range::<[u8], _>((Excluded(head), Unbounded))
            .take_while(move |(key, _)| key.starts_with(head))
            .map(|(_, entries)| entries.as_slice())
    }
}

/// The connected components of `items` by conflict, as indexes into it.
///
/// Each component is ascending, and components are ordered by their first member. An item with no areas is alone.
pub fn clusters(items: &[&[String]]) -> Vec<Vec<usize>> {
    let mut connected = connect(items);
    let mut components: Vec<Vec<usize>> = Vec::new();
    let mut position_of_root = HashMap::new();
    for item in 0..items.len() {
        let position = *position_of_root.entry(connected.find_mut(item)).or_insert_with(|| {
            components.push(Vec::new());
            components.len() - 1
        });
        components[position].push(item);
    }
    components
}

fn connect(items: &[&[String]]) -> UnionFind<usize> {
    let mut connected = UnionFind::new(items.len());
    // Each distinct area is indexed once, so thousands of items that share one cost no more than a lookup each.
    let mut first_owners = HashMap::new();
    let mut index = AreaIndex::default();
    for (item, &areas) in items.iter().enumerate() {
        let mut unseen = Vec::new();
        for area in areas {
            if let Some(&first_owner) = first_owners.get(area) {
                connected.union(item, first_owner);
                continue;
            }
            for earlier in index.candidates(Area::new(area)) {
                if !connected.equiv(item, earlier.owner) && conflict(area, &earlier.area) {
                    connected.union(item, earlier.owner);
                }
            }
            unseen.push(area);
        }
        for area in unseen {
            first_owners.insert(area, item);
            index.insert(area, item);
        }
    }
    connected
}
