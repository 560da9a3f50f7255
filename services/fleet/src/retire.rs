//! Revoking seats retires their agents and child keys, and releases what they hold, in one step.

use graphban_contract::fleet::{RetireWave, Retired, RevokeSeat};
use graphban_db::{
    entities::seat::{Column, Entity, Model},
    sql,
};
use graphban_kernel::{Call, Error, Presence, Result, fit::Part, ledger};
use graphban_work::for_fleet;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, sea_query::Expr};

use crate::{agents::Agent, seats};

pub async fn retire_wave(call: &Call, input: RetireWave) -> Result<Retired> {
    let minted_by_caller = Column::MinterId.eq(call.caller.id());
    let whose = match (&input.wave, call.caller.key()) {
        (None, _) => Some(minted_by_caller),
        // A child key's agent reaches no further than what it minted, though its seats name the parent key.
        (Some(_), Some(key)) if key.seat.is_some() => Some(minted_by_caller),
        (Some(_), key) => key.map(|key| Column::MinterKeyId.eq(key.id)),
    };
    retire(call, Condition::all().add_option(whose).add_option(input.wave.map(|wave| Column::Wave.eq(wave)))).await
}

pub async fn revoke_seat(call: &Call, RevokeSeat { seat_id }: RevokeSeat) -> Result<Retired> {
    let exists = sql!("SELECT EXISTS (SELECT FROM seats WHERE id = $1 AND project_id = $2)", seat_id, call.project.id);
    if !call.tx.value::<bool>(exists).await? {
        return Err(Error::not_found("there is no such seat in this project", "fleet_status lists the seats"));
    }
    retire(call, Condition::all().add(Column::Id.eq(seat_id))).await
}

async fn retire(call: &Call, which: Condition) -> Result<Retired> {
    let last_seen = call.last_seen().await?;
    call.lock_project().await?;
    let revoked = revoke(call, which).await?;
    let ids: Vec<_> = revoked.iter().filter_map(|seat| seat.agent_id.map(|agent| agent.0)).collect();
    // Items before the agents' rows, as in the agents' own calls, so that the two can't deadlock.
    let released = for_fleet::release_all(call, &ids).await?;
    for_fleet::drop_pins(call, &ids).await?;

    let update = sql!(
        "UPDATE agents SET retired_at = $2, directive = NULL, version = version + 1 WHERE id = ANY ($1) RETURNING *",
        ids.clone(),
        call.now(),
    );
    let mut retired: Vec<Agent> = call.tx.rows(update).await?;
    retired.sort_by_key(|agent| agent.number);
    for agent in &retired {
        call.record(&agent.name, ledger::change("retired", false, true));
        call.wake_agent(agent.id);
    }

    let is_online = |agent: &Agent| {
        Presence::is_online(
            last_seen.get(&agent.id.0).copied().unwrap_or_default().at.max(agent.last_call_at),
            call.now(),
        )
    };
    let mut agents_still_running: Vec<String> = retired.into_iter().filter(is_online).map(|agent| agent.name).collect();
    agents_still_running.keep_within(call.reply_bytes());
    Ok(Retired {
        seats_revoked: revoked.len(),
        agents: ids.len(),
        leases_released: released.items.len(),
        reservations_released: released.areas,
        agents_still_running,
    })
}

/// Revokes those of the project's standing seats that meet the condition. Needs the project's lock.
pub async fn revoke(call: &Call, which: Condition) -> Result<Vec<Model>> {
    let update = Entity::update_many()
        .col_expr(Column::RevokedAt, Expr::value(call.now()))
        .filter(Column::ProjectId.eq(call.project.id))
        .filter(Column::RevokedAt.is_null())
        .filter(which);
    let revoked = update.exec_with_returning(&call.tx).await?;
    for seat in &revoked {
        call.record(seats::target(seat.id), ledger::change("revoked", false, true));
    }
    Ok(revoked)
}
