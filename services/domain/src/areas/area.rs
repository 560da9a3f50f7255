//! What an area's text means, and how two areas compare.

use std::collections::HashSet;

use super::AreaIndex;
use super::glob::{self, ANY_SEGMENTS, is_wildcard};

/// Whether some path could match both areas, or one is written as a directory prefix of the other.
///
/// Allocates nothing, and at worst takes time in proportion to the product of the two lengths.
pub fn conflict(a: &str, b: &str) -> bool {
    Area::new(a).conflicts_with(Area::new(b))
}

/// [`AreaSet::relates`], for one pair.
pub fn relate(a: &str, b: &str) -> bool {
    AreaSet::new(&[a.to_owned()]).relates(b)
}

/// Some areas, ready to be compared with many others.
pub struct AreaSet<'a> {
    index: AreaIndex<()>,
    directories: HashSet<&'a str>,
}

impl<'a> AreaSet<'a> {
    pub fn new(areas: &'a [String]) -> Self {
        let mut index = AreaIndex::default();
        areas.iter().for_each(|area| index.insert(area, ()));
        let directories = areas.iter().map(|area| Area::new(area).directory());
        Self { index, directories: directories.filter(|directory| !directory.is_empty()).collect() }
    }

    /// Whether `area` is in [`conflict`] with any of them.
    pub fn conflicts(&self, area: &str) -> bool {
        self.index.conflicts(area).next().is_some()
    }

    /// Whether `area` conflicts with any of them, or sits in the same directory other than the root.
    ///
    /// A glob sits in the deepest directory that it names without a wildcard: `src/**/*.rs` sits in `src`.
    pub fn relates(&self, area: &str) -> bool {
        self.directories.contains(Area::new(area).directory()) || self.conflicts(area)
    }
}

/// A view of a normalised area.
#[derive(Clone, Copy)]
pub(super) struct Area<'a> {
    /// The text without any trailing `/`.
    pub path: &'a str,
    pub covers_below: bool,
}

impl<'a> Area<'a> {
    pub fn new(text: &'a str) -> Self {
        match text.strip_suffix('/') {
            Some(path) => Self { path, covers_below: true },
            None => Self { path: text, covers_below: !has_extension(text) },
        }
    }

    /// The path up to its first wildcard. When two areas conflict, the head of one starts with the head of the other.
    pub fn head(self) -> &'a str {
        &self.path[..self.path.bytes().position(is_wildcard).unwrap_or(self.path.len())]
    }

    /// The directory that the area sits in, with its trailing `/`. The root is empty.
    pub fn directory(self) -> &'a str {
        let head = self.head();
        &head[..head.rfind('/').map_or(0, |slash| slash + 1)]
    }

    pub fn conflicts_with(self, other: Self) -> bool {
        // Most pairs differ near one end or the other, so compare plain bytes there before matching any glob.
        // The first two checks settle every pair that has no wildcard.
        if differ_before_a_wildcard(self.path.bytes().chain(*b"/"), other.path.bytes().chain(*b"/")) {
            return false;
        }
        if self.is_written_within(other) || other.is_written_within(self) {
            return true;
        }
        let both_files = !self.covers_below && !other.covers_below;
        if both_files && differ_before_a_wildcard(self.path.bytes().rev(), other.path.bytes().rev()) {
            return false;
        }
        glob::paths_intersect(self.segments(), other.segments())
    }

    fn is_written_within(self, outer: Self) -> bool {
        self.path.strip_prefix(outer.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    fn segments(self) -> impl DoubleEndedIterator<Item = &'a str> + Clone {
        self.path.split('/').chain(self.covers_below.then_some(ANY_SEGMENTS))
    }
}

/// Whether the last segment has a dot after its first character.
pub(super) fn has_extension(path: &str) -> bool {
    let mut name_backwards = path.bytes().rev().take_while(|&byte| byte != b'/');
    name_backwards.any(|byte| byte == b'.') && name_backwards.next().is_some()
}

fn differ_before_a_wildcard(a: impl Iterator<Item = u8>, b: impl Iterator<Item = u8>) -> bool {
    a.zip(b).take_while(|&(a, b)| !is_wildcard(a) && !is_wildcard(b)).any(|(a, b)| a != b)
}
