//! People, orgs, projects, keys and the ledger's readers.
//!
//! Locks are taken in one order: the person, their orgs by id, then other rows.

mod activity;
mod delete_account;
mod grants;
mod invitations;
mod join;
mod keys;
mod members;
mod names;
mod operators;
mod orgs;
mod password_changes;
mod passwords;
mod people;
mod profile;
mod projects;
mod sessions;
mod signup;
mod tags;
mod throttle;

use graphban_kernel::Registry;
pub use operators::{first_account_link, grant_operator};
pub use password_changes::reset_password_link;

pub fn register(registry: &mut Registry) {
    registry.add(signup::get_signup).add(signup::register);
    registry.add(sessions::login).add(sessions::refresh).add(sessions::logout);
    registry.add(password_changes::change_password).add(password_changes::reset_password);
    registry.add(profile::get_profile).add(profile::update_profile).add(delete_account::delete_account);
    registry.add(members::list_members).add(members::update_member).add(members::remove_member);
    registry.add(invitations::create_invitation).add(invitations::list_invitations).add(invitations::revoke_invitation);
    registry.add(join::accept_invitation);
    registry.add(projects::list_projects).add(projects::create_project).add(projects::get_project);
    registry.add(projects::update_project).add(projects::delete_project);
    registry.add(keys::create_api_key).add(keys::list_api_keys).add(keys::revoke_api_key);
    registry.add(activity::get_activity).add(activity::get_activity_entry);
}
