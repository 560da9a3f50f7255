//! API keys.

use askama::Template;
use chrono::{TimeDelta, Utc};
use graphban_contract::{
    ProjectId, Role,
    accounts::{ApiKey, CreateApiKey, CreatedApiKey, ListApiKeys, ListProjects, ProjectSummary, RevokeApiKey, Scope},
};
use graphban_kernel::Arguments;
use serde_json::json;

use super::clients::{self, Client};
use crate::{
    paging::{self, Listing},
    problem::Reply,
    shell::{Notice, Shell},
    visit::{Visit, redirect},
};

#[derive(Template)]
#[template(path = "settings/keys.html")]
struct KeysPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    keys: Listing<ApiKey>,
    projects: Vec<ProjectSummary>,
    /// Only in the reply to the form that made it.
    created: Option<(CreatedApiKey, [Client; 5])>,
}

impl KeysPage<'_> {
    fn reach(&self, only: &Option<ProjectId>) -> &str {
        let Some(only) = only else { return "All projects" };
        self.projects
            .iter()
            .find(|project| project.id == *only)
            .map_or("A project out of reach", |project| &project.name)
    }
}

pub async fn page(visit: Visit) -> Reply {
    show(visit, None).await
}

async fn show(mut visit: Visit, created: Option<CreatedApiKey>) -> Reply {
    visit.path = format!("{}/keys", visit.org_path());
    let shell = Shell::load(&visit, "keys").await?;
    let keys = Listing::fetch::<ListApiKeys>(&visit, Arguments::new()).await?;
    let projects = paging::all::<ListProjects, _>(&visit).await?;
    if visit.form.find("name").is_none() {
        Role::ALL.iter().for_each(|role| visit.form.add("roles", role));
    }
    let created = created.map(|key| {
        let clients = clients::all(&visit.kernel.settings().public_url, Some(&key.plaintext));
        (key, clients)
    });
    visit.render(&KeysPage { visit: &visit, shell, keys, projects, created })
}

pub async fn create(mut visit: Visit) -> Reply {
    let form = &visit.form;
    let scopes: &[Scope] = if form.has("access", Scope::Read) { &[Scope::Read] } else { &[Scope::Read, Scope::Write] };
    let expires_at = form.get("days").parse::<u16>().ok().map(|days| Utc::now() + TimeDelta::days(days.into()));
    let mut arguments = form.arguments(&["name"], &["project_id"]);
    arguments.insert("scopes".to_owned(), json!(scopes));
    arguments.insert("roles".to_owned(), json!(form.all("roles")));
    arguments.insert("expires_at".to_owned(), json!(expires_at));
    match visit.submit::<CreateApiKey>(arguments).await {
        Ok(created) => {
            visit.form.clear();
            show(visit, Some(created)).await
        }
        Err(refusal) => page(visit.refused(refusal)).await,
    }
}

pub async fn revoke(visit: Visit) -> Reply {
    match visit.submit::<RevokeApiKey>(visit.param_as("key", "id")).await {
        Ok(_) => redirect(&Notice::REVOKED.on(&format!("{}/keys", visit.org_path()))),
        Err(refusal) => page(visit.refused(refusal)).await,
    }
}
