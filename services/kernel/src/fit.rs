//! Keeps a reply within a size. Whatever is cut is reported, so that the reply can say where the rest is.

use std::io;

use graphban_contract::{Page, Paging};
use serde::Serialize;

/// Room kept for each note that says where a shortened part goes on.
const NOTE_BYTES: usize = 130;

/// The size of `value` as JSON.
pub fn json_bytes(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    // Counting can't fail, and a value that can't be written fails when it is sent.
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}

/// Text or a list that can be given in ranges. Text is counted in characters.
pub trait Part: Send {
    fn bytes(&self) -> usize;
    /// Keeps the longest start that fits, and returns its length.
    fn keep_within(&mut self, bytes: usize) -> usize;
    fn skip(&mut self, count: usize);
}

impl Part for String {
    fn bytes(&self) -> usize {
        json_bytes(self)
    }

    fn keep_within(&mut self, bytes: usize) -> usize {
        let kept = longest_start(self.chars().map(|character| json_bytes(&character) - 2), bytes);
        self.truncate(byte_index(self, kept));
        kept
    }

    fn skip(&mut self, count: usize) {
        self.drain(..byte_index(self, count));
    }
}

impl Part for Option<String> {
    fn bytes(&self) -> usize {
        self.as_ref().map_or(0, Part::bytes)
    }

    fn keep_within(&mut self, bytes: usize) -> usize {
        self.as_mut().map_or(0, |text| text.keep_within(bytes))
    }

    fn skip(&mut self, count: usize) {
        if let Some(text) = self {
            text.skip(count);
        }
    }
}

impl<T: Serialize + Send> Part for Vec<T> {
    fn bytes(&self) -> usize {
        json_bytes(self)
    }

    fn keep_within(&mut self, bytes: usize) -> usize {
        self.truncate(longest_start(self.iter().map(|entry| json_bytes(entry) + 1), bytes));
        self.len()
    }

    fn skip(&mut self, count: usize) {
        self.drain(..count.min(self.len()));
    }
}

fn byte_index(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(text.len(), |(index, _)| index)
}

/// How many of the first sizes fit, beside the two quotes or brackets around them.
fn longest_start(sizes: impl Iterator<Item = usize>, bytes: usize) -> usize {
    let totals = sizes.scan(2, |total, size| {
        *total += size;
        Some(*total)
    });
    totals.take_while(|&total| total <= bytes).count()
}

/// Takes `excess` bytes off the longest parts, evenly. Returns the name and new length of each that it cut.
pub fn shorten<N>(parts: Vec<(N, &mut dyn Part)>, excess: usize) -> Vec<(N, usize)> {
    if excess == 0 {
        return Vec::new();
    }
    let mut parts: Vec<_> = parts.into_iter().map(|(name, part)| (part.bytes(), name, part)).collect();
    parts.sort_by_key(|&(bytes, ..)| bytes);
    let mut room = parts.iter().map(|(bytes, ..)| bytes).sum::<usize>().saturating_sub(excess);
    let mut cut = Vec::new();
    // Shortest first, so that what a short part leaves of its share goes to the longer ones.
    for (left, (bytes, name, part)) in (1..=parts.len()).rev().zip(parts) {
        let share = room / left;
        if bytes <= share.max(NOTE_BYTES) {
            room = room.saturating_sub(bytes);
        } else {
            cut.push((name, part.keep_within(share.saturating_sub(NOTE_BYTES))));
            room = room.saturating_sub(part.bytes() + NOTE_BYTES);
        }
    }
    cut
}

/// A page of `rows`, cut short if they pass `bytes`. It keeps at least one, so that paging always moves on.
pub fn page<T: Serialize>(mut rows: Vec<T>, total: i64, paging: Paging, bytes: usize) -> Page<T> {
    rows.truncate(longest_start(rows.iter().map(|row| json_bytes(row) + 1), bytes).max(1));
    Page { has_more: paging.offset() + (rows.len() as i64) < total, total, results: rows }
}

/// The page that `paging` asks for, out of every row.
pub fn page_of_all<T: Serialize>(rows: Vec<T>, paging: Paging, bytes: usize) -> Page<T> {
    let total = rows.len() as i64;
    let rows = rows.into_iter().skip(paging.offset() as usize).take(paging.limit() as usize).collect();
    page(rows, total, paging, bytes)
}
