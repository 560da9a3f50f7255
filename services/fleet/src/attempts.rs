//! A supervisor's report of one run.

use graphban_contract::{
    AttemptId, Role,
    fleet::{Attempt, Diff, RecordAttempt, RecordedAttempt},
};
use graphban_db::{entities::item, sql};
use graphban_kernel::{
    Call, Error, Result,
    fit::{self, Part},
    ledger,
};
use graphban_work::for_fleet;

use crate::{
    agents::{self, Agent},
    measurements::{self, Cell},
};

const RESOLUTION_BYTES: usize = 3_000;
/// What is kept of each list in a diff, so that a report fits in a reply. The branch has the rest.
const LIST_BYTES: usize = 3_000;

pub async fn record_attempt(call: &Call, input: RecordAttempt) -> Result<RecordedAttempt> {
    let RecordAttempt { id, target_agent_id, mut run } = input;
    if fit::json_bytes(&run.resolution) > RESOLUTION_BYTES {
        let problem = format!("takes more than {RESOLUTION_BYTES} bytes");
        return Err(Error::validation("resolution", problem, "give one count for each step"));
    }
    let agent = match target_agent_id {
        Some(name) => Some(agents::find(call, &name).await?),
        None => None,
    };
    let (attempt_id, role) = (AttemptId::generate(), *run.role.get_or_insert(Role::Worker));
    let target = id.as_ref().map_or_else(|| format!("attempt:{attempt_id}"), ToString::to_string);
    call.record(target, ledger::change("attempt", (), format!("{} with {}: {}", run.harness, run.model, run.outcome)));

    let (mut collisions, mut bounces_before) = (Vec::new(), None);
    if let Some(id) = &id {
        call.lock_project().await?;
        let files = run.diff.iter().find_map(|diff| diff.files_changed.as_deref()).unwrap_or_default();
        let overlaps = run.diff.iter().find_map(|diff| diff.overlaps.as_deref()).unwrap_or_default();
        let name = agent.as_ref().map(|agent| agent.name.as_str());
        let item;
        (item, collisions) = for_fleet::learn_from_diff(call, id, name, files, overlaps).await?;
        bounces_before = bounces_when_it_began(call, &item, agent.as_ref()).await?;
    }

    let shortened = run.diff.as_mut().is_some_and(shorten);
    let attempt = Attempt { attempt_id, agent: agent.map(|agent| agent.name), at: call.now(), run, shortened };
    let run = &attempt.run;
    let insert = sql!(
        "INSERT INTO attempts
             (org_id, project_id, id, number, lane, role, harness, model, outcome, duration_seconds, bounces_before, report)
         VALUES (current_org(), $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        call.project.id,
        attempt_id,
        id.map(|id| id.number),
        &run.lane,
        role,
        &run.harness,
        &run.model,
        run.outcome,
        run.duration_seconds,
        bounces_before,
        serde_json::to_value(&attempt)?,
    );
    call.tx.run(insert).await?;

    collisions.keep_within(call.reply_bytes() / 2);
    let cell = Cell { lane: attempt.run.lane, role, harness: attempt.run.harness, model: attempt.run.model };
    Ok(RecordedAttempt { attempt_id, measurement: measurements::of(call, cell).await?, collisions })
}

/// A report may come before or after the verdict, so the count is taken from when the run's agent first claimed.
/// One agent that is run again on the same item starts after the bounce that its last run is charged with.
/// `None` if the agent never held the item.
async fn bounces_when_it_began(call: &Call, item: &item::Model, agent: Option<&Agent>) -> Result<Option<i32>> {
    let builder = match agent {
        Some(agent) => item.builders.0.iter().find(|builder| builder.id == agent.id.0),
        None => item.last_builder(),
    };
    if agent.is_some() && builder.is_none() {
        return Ok(None);
    }
    let select = sql!(
        "SELECT max(bounces_before) FROM attempts
         WHERE project_id = $1 AND number = $2 AND role = 'worker' AND outcome = 'finished'
             AND report ->> 'agent' IS NOT DISTINCT FROM $3",
        call.project.id,
        item.number,
        agent.map(|agent| agent.name.clone()),
    );
    let after_its_last_run =
        call.tx.value::<Option<i32>>(select).await?.map_or(0, |earlier| item.bounces.min(earlier + 1));
    Ok(Some(builder.map_or(item.bounces, |builder| builder.bounces_before).max(after_its_last_run)))
}

/// Returns whether anything was cut.
fn shorten(diff: &mut Diff) -> bool {
    let before = fit::json_bytes(diff);
    let overlapping = diff.overlaps.iter_mut().flatten().map(|overlap| (&mut overlap.files, LIST_BYTES / 2));
    let own = diff.files_changed.iter_mut().chain(&mut diff.undeclared_files).map(|files| (files, LIST_BYTES));
    own.chain(overlapping).for_each(|(files, bytes)| _ = files.keep_within(bytes));
    diff.overlaps.iter_mut().for_each(|overlaps| _ = overlaps.keep_within(LIST_BYTES));
    fit::json_bytes(diff) < before
}
