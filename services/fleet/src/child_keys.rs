//! A supervisor gives each process a child key, so that it never hands out its own.

use graphban_contract::fleet::{ChildKey, CreateChildKey};
use graphban_db::sql;
use graphban_kernel::{Call, Error, Result, ledger, secrets};

use crate::{agents, seats};

pub async fn create_child_key(call: &Call, input: CreateChildKey) -> Result<ChildKey> {
    let Some(parent) = call.caller.key().filter(|key| key.seat.is_none()) else {
        return Err(Error::unauthorized(
            "a child key comes from an ordinary API key",
            "make this call with the supervisor's key",
        ));
    };
    call.lock_project().await?;
    let seat = seats::unused(call, &input.enrolment_code).await?;
    agents::require_within(seat.role.into(), &parent.roles, "this")?;

    let plaintext = secrets::generate(secrets::CHILD_KEY_PREFIX);
    let update = sql!(
        "UPDATE seats SET child_key_hash = $2, parent_key_id = $3 WHERE id = $1",
        seat.id,
        secrets::hash(&plaintext),
        parent.id
    );
    call.tx.run(update).await?;
    call.record(seats::target(seat.id), ledger::change("has_child_key", false, true));
    Ok(ChildKey { plaintext, seat_id: seat.id, role: seat.role })
}
