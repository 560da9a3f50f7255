//! What running a fleet does to items. Each change here needs the project's lock.

use std::collections::BTreeSet;

use graphban_contract::{
    ItemId,
    fleet::{Assignment, AssignmentState, Overlap},
    limits,
    work::{Collision, Status},
};
use graphban_db::sql;
use graphban_kernel::{Call, Error, Result};
use uuid::Uuid;

pub use crate::reports::clusters::unreserved as unreserved_clusters;
use crate::{
    areas::collisions,
    claims::{brief, claimable, grant, lease},
    items::{Stored, comments, edit::Edit, fields, moves, store},
};

#[derive(Default)]
pub struct Released {
    pub items: Vec<ItemId>,
    /// How many areas were reserved for them.
    pub areas: usize,
}

/// Ends these agents' leases: what they were building returns to `next`, and their reviews go back to waiting.
pub async fn release_all(call: &Call, agents: &[Uuid]) -> Result<Released> {
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND holder_id = ANY ($2) FOR NO KEY UPDATE",
        call.project.id,
        agents.to_vec(),
    );
    let mut held: Vec<Stored> = call.tx.rows(select).await?;
    held.sort_by_key(|item| item.number);
    let mut released = Released::default();
    for item in held {
        released.items.push(call.project.item_id(item.number));
        if item.is_being_built() && item.live_holder(call.now()).is_some() {
            released.areas += item.areas.len();
        }
        let mut edit = Edit::of(item);
        lease::give_back(&mut edit.item, Status::Next, call.now());
        edit.save(call).await?;
    }
    Ok(released)
}

/// Opens to everyone what is pinned to these agents, who can no longer build it.
pub async fn drop_pins(call: &Call, agents: &[Uuid]) -> Result<()> {
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND reserved_for_id = ANY ($2) FOR NO KEY UPDATE",
        call.project.id,
        agents.to_vec(),
    );
    for item in call.tx.rows::<Stored>(select).await? {
        let mut edit = Edit::of(item);
        moves::unpin(&mut edit.item);
        edit.save(call).await?;
        call.wake_claims();
    }
    Ok(())
}

/// Marks the item as one whose details have a delegation or attempts to show. That is no change to it.
async fn lock_for_a_run(call: &Call, id: &ItemId) -> Result<Stored> {
    let update = sql!(
        "UPDATE items SET has_runs = true WHERE project_id = $1 AND number = $2 RETURNING *",
        call.project.id,
        call.project.number_of(id)?
    );
    call.tx.row(update).await?.ok_or_else(|| Error::no_such_item(id))
}

/// Readies an item to be built elsewhere: the caller lets go of it, and `note` becomes a comment. Returns its number.
pub async fn hand_off(call: &Call, id: &ItemId, note: Option<String>) -> Result<i32> {
    let mut edit = Edit::of(lock_for_a_run(call, id).await?);
    let item = &mut edit.item;
    let is_own = |holder: Option<Uuid>| holder == Some(call.caller.id());
    let problem = if !item.status.is_unstarted() && !item.is_being_built() {
        Some(format!("is {}", item.status))
    } else if item.live_holder(call.now()).is_some() && !is_own(item.holder_id) {
        Some(format!("is held by {}", item.claimed_by.as_deref().unwrap_or_default()))
    } else {
        (!item.is_ready()).then(|| "is waiting on dependencies or blockers".to_owned())
    };
    if let Some(problem) = problem {
        return Err(Error::conflict(
            format!("{id} can't be delegated: it {problem}"),
            "get_backlog(ready=true) lists what can",
        ));
    }
    if is_own(item.holder_id) {
        lease::give_back(item, Status::Next, call.now());
    }
    if is_own(item.reserved_for_id) {
        moves::unpin(item);
    }
    if let Some(note) = note.filter(|note| !fields::is_blank(note)) {
        comments::append(call, item.number, note).await?;
    }
    Ok(edit.save(call).await?.item.number)
}

/// Claims the item of a bound seat for the agent that has just registered on it, under the usual rules.
pub async fn claim_assigned(call: &Call, number: i32) -> Result<Assignment> {
    let id = call.project.item_id(number);
    let refused = |state, held_by, reason| Assignment {
        id: id.clone(),
        state,
        item: None,
        brief: None,
        held_by,
        reason: Some(reason),
    };
    let Some(item) = store::find_all(call, &[number]).await?.pop() else {
        return Ok(refused(AssignmentState::Unavailable, Vec::new(), format!("{id} was deleted")));
    };
    if let Some(mut obstacle) = claimable::check(call, &item).await? {
        obstacle.held_by.extend(obstacle.reserved.into_iter().map(|pin| pin.reserved_for));
        let state = if obstacle.held_by.is_empty() { AssignmentState::Unavailable } else { AssignmentState::Taken };
        return Ok(refused(state, obstacle.held_by, obstacle.reason));
    }
    // The brief is read before the commit here, because it is stored with the reply that a retry gets.
    let held = grant::lease_all(call, vec![item], None).await?;
    let (mut items, granted) = grant::describe(call, &held, brief::read(call, &held).await?);
    Ok(Assignment {
        id,
        state: AssignmentState::Claimed,
        item: items.pop(),
        brief: Some(granted.brief),
        held_by: Vec::new(),
        reason: None,
    })
}

/// Learns from a run's diff: the files become the touchpoints of an item that declared none, and overlaps with
/// other agents' work become collisions. Returns the item as it was, with those collisions.
pub async fn learn_from_diff(
    call: &Call,
    id: &ItemId,
    agent: Option<&str>,
    files_changed: &[String],
    overlaps: &[Overlap],
) -> Result<(Stored, Vec<Collision>)> {
    let item = lock_for_a_run(call, id).await?;
    let mut edit = Edit::of(item.clone());
    if item.is_predicted() && !files_changed.is_empty() {
        fields::set_touchpoints(&mut edit.item, "diff.files_changed", within_the_limit(files_changed))?;
    }
    let mut found = edit.save(call).await?.collisions;

    let ours = agent.or(item.last_builder().map(|builder| builder.name.as_str())).unwrap_or(call.caller.name());
    for overlap in overlaps {
        let (Some((other, theirs)), Some(file)) =
            (work_of(call, &overlap.agent, item.number).await?, overlap.files.first())
        else {
            continue;
        };
        let collision =
            collisions::insert(call, [(item.number, ours), (other, &theirs)], file, item.created_at).await?;
        if found.iter().all(|known| known.items != collision.items) {
            found.push(collision);
        }
    }
    Ok((item, found))
}

/// Too many files stand for their directories, as far up as it takes.
fn within_the_limit(files: &[String]) -> Vec<String> {
    let mut paths = files.to_vec();
    while paths.len() > limits::TOUCHPOINTS {
        let parent = |path: &String| {
            path.trim_end_matches('/').rfind('/').map_or("**".to_owned(), |slash| path[..=slash].to_owned())
        };
        paths = paths.iter().map(parent).collect::<BTreeSet<_>>().into_iter().collect();
    }
    paths
}

/// The item that the agent with this name is building or, failing that, handed over last. Also its exact name.
async fn work_of(call: &Call, agent: &str, but: i32) -> Result<Option<(i32, String)>> {
    let select = sql!(
        "(SELECT * FROM items
          WHERE project_id = $1 AND holder_id IS NOT NULL AND status = 'in_progress' AND upper(claimed_by) = upper($2) AND number <> $3)
         UNION ALL
         (SELECT * FROM items WHERE project_id = $1 AND status = 'review' AND upper(built_by) = upper($2) AND number <> $3
          ORDER BY status_since DESC)
         UNION ALL
         (SELECT * FROM (SELECT * FROM items WHERE project_id = $1 AND status = 'done' ORDER BY status_since DESC LIMIT 200) recent
          WHERE upper(built_by) = upper($2) AND number <> $3)
         LIMIT 1",
        call.project.id,
        agent,
        but,
    );
    let item: Option<Stored> = call.tx.row(select).await?;
    Ok(item.and_then(|item| Some((item.number, item.last_builder()?.name.clone()))))
}
