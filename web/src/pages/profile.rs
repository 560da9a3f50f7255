//! The signed-in person's own settings.

use askama::Template;
use graphban_contract::{
    accounts::{ChangePassword, UpdateProfile},
    fleet::{GetHarnessPreferences, SetHarnessPreferences},
};
use serde_json::json;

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
    let (shell, harnesses) = tokio::try_join!(Shell::load(&visit, "profile"), visit.run(GetHarnessPreferences {}))?;
    visit.form.suggest("order", harnesses.order.join("\n"));
    visit.form.suggest("excluded", harnesses.excluded.join("\n"));
    visit.form.suggest("name", &shell.profile.name);
    visit.render(&ProfilePage { visit: &visit, shell })
}

pub async fn rename(visit: Visit) -> Reply {
    match visit.submit::<UpdateProfile>(visit.form.arguments(&["name"], &[])).await {
        Ok(_) => redirect(&Notice::SAVED.on(&profile_path(&visit))),
        Err(refusal) => page(visit.refused(refusal)).await,
    }
}

pub async fn set_harnesses(visit: Visit) -> Reply {
    let lists = ["order", "excluded"].map(|name| (name.to_owned(), json!(visit.form.list(name, '\n'))));
    match visit.submit::<SetHarnessPreferences>(lists.into_iter().collect()).await {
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
