//! A seat grants one role for one run. Its code is safe in a prompt, since it is useless without a key.

use chrono::TimeDelta;
use graphban_contract::{
    Role, SeatId,
    fleet::{Enrolment, MintEnrolment, Seat, SeatState},
};
use graphban_db::{entities::seat, sql};
use graphban_kernel::{Call, Error, Result, ledger, secrets};
use rand::seq::IndexedRandom;
use sea_orm::{EntityTrait, IntoActiveModel};

use crate::agents::{self, Agent};

const REDEEM_WITHIN: TimeDelta = TimeDelta::minutes(30);
/// Without the letters that are mistaken for digits.
const CODE_ALPHABET: &[u8] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_LENGTH: usize = 12;
/// How many agents may stand between a seat and the person or agent that it first came from.
const LONGEST_LINEAGE: usize = 100;

/// How the ledger names a seat.
pub fn target(id: SeatId) -> String {
    format!("seat:{id}")
}

pub async fn mint_enrolment(call: &Call, input: MintEnrolment) -> Result<Enrolment> {
    require_minter(call, input.role)?;
    call.lock_project().await?;
    mint(call, input.role, input.wave, None).await
}

/// A seat must trace back to someone, or a builder could seat its own reviewer unnoticed.
pub fn require_minter(call: &Call, role: Role) -> Result<()> {
    if call.caller.agent.is_none() && !call.caller.is_person() {
        return Err(Error::unauthorized(
            "only a registered planner or a person can issue seats",
            "call register_agent with role_hint planner, and pass its agent_id",
        ));
    }
    agents::require_within(role.into(), call.caller.ceiling(), "your")
}

pub async fn mint(call: &Call, role: Role, wave: Option<String>, bound_item: Option<i32>) -> Result<Enrolment> {
    let minter = agents::load(call, vec![call.caller.id()]).await?;
    // So that retiring a wave also reaches the agents that its planners seated.
    let wave = wave.or_else(|| minter.first()?.wave.clone());
    let sponsors: Vec<_> = minter.iter().flat_map(agents::lineage).collect();
    if sponsors.len() > LONGEST_LINEAGE {
        let message = format!("your seat has come down through more than {LONGEST_LINEAGE} agents");
        return Err(Error::conflict(message, "ask a person or the first planner for the seat"));
    }
    let random: String = CODE_ALPHABET
        .choose_iter(&mut rand::rng())
        .into_iter()
        .flatten()
        .take(CODE_LENGTH)
        .map(|&byte| char::from(byte))
        .collect();
    let code = format!("{}-{random}", role.to_string().to_uppercase());
    let seat = seat::Model {
        org_id: call.project.org,
        id: SeatId::generate(),
        project_id: call.project.id,
        code_hash: secrets::hash_seat_code(&code),
        role,
        wave: wave.clone(),
        bound_item,
        minter_id: call.caller.id(),
        minter_key_id: call.caller.key().map(|key| key.id),
        minted_by: call.caller.name().to_owned(),
        sponsors,
        child_key_hash: None,
        parent_key_id: None,
        agent_id: None,
        agent_name: None,
        expires_at: call.now() + REDEEM_WITHIN,
        revoked_at: None,
    };
    let enrolment = Enrolment { enrolment_code: code, seat_id: seat.id, role, wave, expires_at: seat.expires_at };
    call.record(target(seat.id), ledger::change("role", (), role.to_string()));
    seat::Entity::insert(seat.into_active_model()).exec_without_returning(&call.tx).await?;
    Ok(enrolment)
}

/// The seat that `code` names, if this caller can still redeem it.
pub async fn unused(call: &Call, code: &str) -> Result<seat::Model> {
    let select = sql!(
        "SELECT * FROM seats WHERE code_hash = $1 AND project_id = $2",
        secrets::hash_seat_code(code),
        call.project.id
    );
    let own_seat = call.caller.key().and_then(|key| key.seat);
    // A seat that was traded for a child key is that key's alone, and a child key has no other.
    let is_redeemable = |seat: &seat::Model| {
        state(call, seat) == SeatState::Unused && own_seat == seat.child_key_hash.as_ref().map(|_| seat.id)
    };
    call.tx.row(select).await?.filter(is_redeemable).ok_or_else(Error::no_such_seat)
}

pub async fn consume(call: &Call, seat: &seat::Model, agent: &Agent) -> Result<()> {
    let update = sql!(
        "WITH delegation AS (UPDATE delegations SET agent_name = $3 WHERE project_id = $4 AND number = $5 AND seat_id = $1)
         UPDATE seats SET agent_id = $2, agent_name = $3 WHERE id = $1",
        seat.id,
        agent.id,
        &agent.name,
        call.project.id,
        seat.bound_item,
    );
    call.tx.run(update).await?;
    call.record(target(seat.id), ledger::change("agent", (), agent.name.as_str()));
    Ok(())
}

fn state(call: &Call, seat: &seat::Model) -> SeatState {
    match (seat.revoked_at, seat.agent_id) {
        (Some(_), _) => SeatState::Revoked,
        (None, Some(_)) => SeatState::Consumed,
        (None, None) if seat.expires_at <= call.now() => SeatState::Expired,
        (None, None) => SeatState::Unused,
    }
}

/// The newest seats that the caller minted. A person sees everyone's.
pub async fn visible(call: &Call, most: i64) -> Result<Vec<Seat>> {
    let select = match call.caller.is_person() {
        true => sql!("SELECT * FROM seats WHERE project_id = $1 ORDER BY id DESC LIMIT $2", call.project.id, most),
        false => sql!(
            "SELECT * FROM (SELECT * FROM seats WHERE minter_id = $3 ORDER BY id DESC OFFSET 0) own WHERE project_id = $1 LIMIT $2",
            call.project.id,
            most,
            call.caller.id(),
        ),
    };
    let view = |seat: seat::Model| Seat {
        state: state(call, &seat),
        seat_id: seat.id,
        role: seat.role,
        wave: seat.wave,
        minted_by: seat.minted_by,
        item: seat.bound_item.map(|number| call.project.item_id(number)),
        agent: seat.agent_name,
        expires_at: seat.expires_at,
    };
    Ok(call.tx.rows(select).await?.into_iter().map(view).collect())
}
