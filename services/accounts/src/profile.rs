//! The signed-in person's own details.

use graphban_contract::accounts::{GetProfile, Profile, UpdateProfile};
use graphban_db::{entities::person, sql};
use graphban_kernel::{OrgCall, Result};

use crate::{orgs, people};

pub(crate) async fn get_profile(call: &OrgCall, _: GetProfile) -> Result<Profile> {
    let person::Model { id, name, email, handle, is_operator, .. } = people::caller(call).await?;
    let orgs = orgs::own(call).await?;
    Ok(Profile { id, name, email, handle, is_operator, org: orgs::current(call, &orgs)?, orgs })
}

pub(crate) async fn update_profile(call: &OrgCall, UpdateProfile { name }: UpdateProfile) -> Result<Profile> {
    let rename = sql!("UPDATE people SET name = $2 WHERE id = $1 AND name <> $2", call.caller.person, name);
    if call.tx.run(rename).await? > 0 {
        people::record(call, &call.caller.handle, people::withheld("name"));
    }
    get_profile(call, GetProfile {}).await
}
