//! Setting a new password, with the old one or with a reset link.

use graphban_contract::{
    Done, PersonId,
    accounts::{ChangePassword, ResetPassword, Session},
    activity::Changes,
};
use graphban_db::{entities::person, sql};
use graphban_kernel::{Error, Kernel, OrgCall, Result, Unit, secrets};

use crate::{orgs, passwords, people, sessions, throttle};

pub(crate) async fn change_password(call: &OrgCall, input: ChangePassword) -> Result<Session> {
    // Hashed first, because proving the old password takes a lock that must last until the new one is in.
    let hash = passwords::hash(call, input.new_password).await?;
    let person = throttle::prove_caller(call, "current_password", input.current_password).await?;
    let org = orgs::current(call, &orgs::own(call).await?)?;
    call.act_as(org.id, person.id, &person.handle).await?;
    set_password(call, &person, hash).await?;
    sessions::start(call, person.id, org).await
}

/// A link that sets a new password once, within an hour. It replaces any earlier one.
pub async fn reset_password_link(kernel: &Kernel, email: &str) -> Result<String> {
    let unit = kernel.command("reset_password_link");
    let person = people::act_for(&unit, email).await?;
    let token = secrets::generate("gb_pw_");
    let store = sql!(
        "INSERT INTO password_resets (person_id, token_hash, expires_at) VALUES ($1, $2, now() + interval '1 hour')
         ON CONFLICT (person_id) DO UPDATE SET token_hash = excluded.token_hash, expires_at = excluded.expires_at",
        person.id,
        secrets::hash(&token),
    );
    unit.tx.run(store).await?;
    people::record(&unit, &person.handle, Changes::new());
    unit.commit().await?;
    Ok(unit.link(&format!("/reset-password?token={token}")))
}

pub(crate) async fn reset_password(unit: &Unit, input: ResetPassword) -> Result<Done> {
    let id = holder_of(unit, &input.token).await?;
    let hash = passwords::hash(unit, input.password).await?;
    people::enter(unit, id).await?;
    let person = people::lock(unit, id).await?.ok_or_else(dead_link)?;
    // Asked again under the lock, so that the link works once.
    holder_of(unit, &input.token).await?;
    orgs::act_in_default(unit, &person).await?;
    set_password(unit, &person, hash).await?;
    unit.tx.run(sql!("SELECT forget_wrong_passwords()")).await?;
    Ok(Done {})
}

async fn holder_of(unit: &Unit, token: &str) -> Result<PersonId> {
    let find = sql!("SELECT * FROM find_password_reset($1)", secrets::hash(token.trim()));
    unit.tx.column(find).await?.pop().ok_or_else(dead_link)
}

fn dead_link() -> Error {
    Error::not_found("this reset link is unknown, used or expired", "ask whoever runs this server for a new one")
}

/// Also ends every session and reset link, since whoever knew the old password may hold one.
async fn set_password(unit: &Unit, person: &person::Model, hash: String) -> Result<()> {
    let set = sql!(
        "WITH ended AS (DELETE FROM sessions WHERE person_id = $1),
             used AS (DELETE FROM password_resets WHERE person_id = $1)
         UPDATE people SET password_hash = $2 WHERE id = $1",
        person.id,
        hash,
    );
    unit.tx.run(set).await?;
    people::record(unit, &person.handle, people::withheld("password"));
    Ok(())
}
