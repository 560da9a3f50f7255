//! What a supervisor may launch, and what the key's owner would rather it did. The server launches nothing itself.

use graphban_contract::{
    PersonId,
    fleet::{FleetPolicy, GetFleetPolicy, GetHarnessPreferences, HarnessPreferences, SetHarnessPreferences},
};
use graphban_db::sql;
use graphban_kernel::{Call, OrgCall, Result, Unit, ledger};

pub async fn get_fleet_policy(call: &Call, _: GetFleetPolicy) -> Result<FleetPolicy> {
    Ok(FleetPolicy {
        policy: call.tx.value(sql!("SELECT harness_policy FROM projects WHERE id = $1", call.project.id)).await?,
        preferences: preferences(call, call.caller.person).await?,
    })
}

pub async fn get_harness_preferences(call: &OrgCall, _: GetHarnessPreferences) -> Result<HarnessPreferences> {
    preferences(call, call.caller.person).await
}

pub async fn set_harness_preferences(call: &OrgCall, input: SetHarnessPreferences) -> Result<HarnessPreferences> {
    let after = HarnessPreferences { excluded: input.excluded, order: input.order };
    let changes = ledger::diff(&preferences(call, call.caller.person).await?, &after)?;
    if !changes.is_empty() {
        let upsert = sql!(
            "INSERT INTO harness_preferences (org_id, person_id, excluded, preferred) VALUES (current_org(), $1, $2, $3)
             ON CONFLICT (org_id, person_id) DO UPDATE SET excluded = $2, preferred = $3",
            call.caller.person,
            after.excluded.clone(),
            after.order.clone(),
        );
        call.tx.run(upsert).await?;
        call.record(format_args!("person:{}", call.caller.handle), changes);
    }
    Ok(after)
}

async fn preferences(unit: &Unit, person: PersonId) -> Result<HarnessPreferences> {
    let select = sql!(
        "SELECT json_build_object('excluded', excluded, 'order', preferred)::text FROM harness_preferences WHERE person_id = $1",
        person,
    );
    Ok(unit.tx.json(select).await?.pop().unwrap_or_default())
}
