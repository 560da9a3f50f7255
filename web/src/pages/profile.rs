//! The signed-in person's own settings.

use askama::Template;
use graphban_contract::accounts::{ChangePassword, UpdateProfile};

use super::sessions::enter;
use crate::{
    problem::Reply,
    shell::{Notice, Shell},
    visit::{Visit, redirect},
};

#[derive(Template)]
#[template(path = "settings/profile.html")]
struct ProfilePage<'a> {
    visit: &'a Visit,
    shell: Shell,
}

pub fn profile_path(visit: &Visit) -> String {
    format!("{}/profile", visit.org_path())
}

pub async fn page(mut visit: Visit) -> Reply {
    visit.path = profile_path(&visit);
    let shell = Shell::load(&visit, "profile").await?;
    visit.form.suggest("name", &shell.profile.name);
    visit.render(&ProfilePage { visit: &visit, shell })
}

pub async fn rename(visit: Visit) -> Reply {
    match visit.submit::<UpdateProfile>(visit.form.arguments(&["name"], &[])).await {
        Ok(_) => redirect(&Notice::SAVED.on(&profile_path(&visit))),
        Err(refusal) => page(visit.refused(refusal)).await,
    }
}

pub async fn change_password(visit: Visit) -> Reply {
    match visit.submit::<ChangePassword>(visit.form.arguments(&["current_password", "new_password"], &[])).await {
        Ok(session) => enter(&visit, &session, &Notice::NEW_PASSWORD.on(&profile_path(&visit))),
        Err(refusal) => page(visit.refused(refusal)).await,
    }
}
