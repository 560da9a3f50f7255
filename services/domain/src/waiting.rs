//! Finding an item that would wait on itself.

use std::collections::HashMap;

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;

/// A parent waits on its children, and they wait on its dependencies. With one node for each item, every parent and
/// child would look like a cycle, so an item has two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Moment {
    Start(i32),
    Finish(i32),
}

use Moment::{Finish, Start};

/// An edge leads from a moment to one that it waits for.
type Waits = DiGraphMap<Moment, ()>;

/// A short cycle of items that wait on each other, if there is one.
///
/// In `dependencies`, `(a, b)` means that `a` waits on `b`. `parents` are `(child, parent)`: a parent waits on its
/// children, and a child also waits on its ancestors' dependencies.
///
/// Each item appears once and leads to the next, and the last to the first. A child that inherits a dependency leads
/// to it through its ancestors.
pub fn find_cycle(dependencies: &[(i32, i32)], parents: &[(i32, i32)]) -> Option<Vec<i32>> {
    let waits = waits(dependencies, parents);
    // Kosaraju's algorithm, because petgraph's Tarjan recurses and a long chain would overflow the stack.
    let origin = kosaraju_scc(&waits)
        .into_iter()
        .filter(|component| component.len() > 1 || waits.contains_edge(component[0], component[0]))
        .min_by_key(Vec::len)?
        .into_iter()
        .min()?;
    let (_, path) = astar(&waits, origin, |moment| waits.contains_edge(moment, origin), |_| 1, |_| 0)?;

    let mut items: Vec<i32> = path.into_iter().map(|(Start(item) | Finish(item))| item).collect();
    items.dedup();
    Some(first_loop(&items).to_vec())
}

fn waits(dependencies: &[(i32, i32)], parents: &[(i32, i32)]) -> Waits {
    let on_dependencies = dependencies.iter().map(|&(a, b)| (Start(a), Finish(b)));
    let in_families =
        parents.iter().flat_map(|&(child, parent)| [(Finish(parent), Finish(child)), (Start(child), Start(parent))]);
    let on_own_start = dependencies.iter().chain(parents).flat_map(|&(a, b)| [a, b]).map(|x| (Finish(x), Start(x)));
    Waits::from_edges(on_dependencies.chain(in_families).chain(on_own_start))
}

/// A path that passes an item's start and later its finish holds a shorter cycle between the two.
fn first_loop(items: &[i32]) -> &[i32] {
    let mut positions = HashMap::new();
    let repeat = items.iter().enumerate().find_map(|(again, item)| Some(positions.insert(item, again)?..again));
    repeat.map_or(items, |between| &items[between])
}
