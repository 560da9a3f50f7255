use graphban_contract::{
    DelegationId, Role,
    fleet::{Delegate, Delegated},
};
use graphban_db::{entities::seat::Column, sql};
use graphban_kernel::{Call, Result, ledger};
use graphban_work::for_fleet;
use sea_orm::{ColumnTrait, Condition};

use crate::{retire, seats};

/// Holds nothing: the item is claimed when the child registers on the seat.
pub async fn delegate(call: &Call, input: Delegate) -> Result<Delegated> {
    let Delegate { id, lane, tier, seat, note, wave } = input;
    seats::require_minter(call, Role::Worker)?;
    call.lock_project().await?;
    call.record(&id, ledger::change("delegated", (), format!("{lane}, {tier}")));
    let number = for_fleet::hand_off(call, &id, note).await?;

    retire::revoke(call, Condition::all().add(Column::BoundItem.eq(number)).add(Column::AgentId.is_null())).await?;
    let seat =
        if seat.unwrap_or(true) { Some(seats::mint(call, Role::Worker, wave, Some(number)).await?) } else { None };
    let delegation_id = DelegationId::generate();
    let upsert = sql!(
        "INSERT INTO delegations (org_id, project_id, number, id, lane, tier, delegated_by, at, seat_id)
         VALUES (current_org(), $1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (org_id, project_id, number) DO UPDATE
         SET id = $3, lane = $4, tier = $5, delegated_by = $6, at = $7, seat_id = $8, agent_name = NULL",
        call.project.id,
        number,
        delegation_id,
        &lane,
        tier,
        call.caller.name(),
        call.now(),
        seat.as_ref().map(|seat| seat.seat_id),
    );
    call.tx.run(upsert).await?;
    let (enrolment_code, expires_at) = seat.map(|seat| (seat.enrolment_code, seat.expires_at)).unzip();
    Ok(Delegated { delegation_id, id, lane, tier, enrolment_code, expires_at })
}
