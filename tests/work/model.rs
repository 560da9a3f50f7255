//! Readiness, rank and cycles, worked out from scratch in the plainest way. It shares no code with the server.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct Item {
    pub status: &'static str,
    pub has_blocker: bool,
    pub priority: i64,
    pub effort: i64,
    pub parent: Option<u32>,
    pub depends_on: BTreeSet<u32>,
}

impl Item {
    fn is_open(&self) -> bool {
        !["done", "cancelled"].contains(&self.status)
    }

    fn is_blocked(&self) -> bool {
        self.has_blocker || self.status == "blocked"
    }
}

#[derive(Clone, Default)]
pub struct Model {
    pub items: BTreeMap<u32, Item>,
}

impl Model {
    pub fn delete(&mut self, number: u32) {
        self.items.remove(&number);
        for item in self.items.values_mut() {
            item.depends_on.remove(&number);
            item.parent = item.parent.filter(|&parent| parent != number);
        }
    }

    /// It ends even if the parents form a loop.
    fn ancestors(&self, number: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(self.items[&number].parent, |above| self.items[above].parent).take(self.items.len())
    }

    /// What has to close first: its children, its dependencies and those of its ancestors.
    fn prerequisites(&self, number: u32) -> BTreeSet<u32> {
        let children = self.items.iter().filter(|(_, item)| item.parent == Some(number)).map(|(&child, _)| child);
        let dependencies = self.ancestors(number).chain([number]).flat_map(|owner| &self.items[&owner].depends_on);
        children.chain(dependencies.copied()).collect()
    }

    /// The code that the server must refuse this state with.
    pub fn refusal(&self) -> Option<&'static str> {
        let mut unfinished: BTreeSet<u32> = self.items.keys().copied().collect();
        while let Some(&next) = unfinished.iter().find(|&&number| self.prerequisites(number).is_disjoint(&unfinished)) {
            unfinished.remove(&next);
        }
        if !unfinished.is_empty() {
            return Some("conflict");
        }
        self.items.keys().any(|&number| self.ancestors(number).count() >= 5).then_some("validation")
    }

    pub fn blocked_by(&self, number: u32) -> BTreeSet<u32> {
        let open = self.prerequisites(number).into_iter().filter(|other| self.items[other].is_open());
        open.chain(self.ancestors(number).filter(|above| self.items[above].is_blocked())).collect()
    }

    pub fn is_ready(&self, number: u32) -> bool {
        !self.items[&number].is_blocked() && self.blocked_by(number).is_empty()
    }

    pub fn unblocks(&self, number: u32) -> i64 {
        self.items.values().filter(|item| item.is_open() && item.depends_on.contains(&number)).count() as i64
    }

    /// In tenths of a point, and without the age, which a test is too short to show.
    pub fn score(&self, number: u32) -> i64 {
        let item = &self.items[&number];
        let for_status = if item.status == "next" { 30 } else { 0 };
        for_status + 30 * (2 - item.priority) + 20 * self.unblocks(number) - item.effort
    }

    pub fn backlog(&self) -> Vec<u32> {
        let mut queued: Vec<u32> = self.items.keys().copied().collect();
        queued.retain(|number| ["backlog", "next"].contains(&self.items[number].status));
        queued.sort_by_cached_key(|&number| (!self.is_ready(number), -self.score(number), number));
        queued
    }
}
