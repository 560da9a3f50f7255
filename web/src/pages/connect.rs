//! The first run: a key, something to paste, and a light that comes on when an agent calls.

use askama::Template;
use graphban_contract::{
    Page,
    accounts::{CreateApiKey, Scope},
    fleet::Agent,
    work::{Checklist, SetupProject, Step, StepStatus},
};
use serde_json::json;

use super::clients::{self, Client};
use crate::{problem::Reply, shell::Shell, visit::Visit};

#[derive(Template)]
#[template(path = "projects/connect.html")]
struct ConnectPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    /// Only in the reply to the form that made it.
    key: Option<String>,
    clients: [Client; 5],
    checklist: Checklist,
    agents: Page<Agent>,
}

impl ConnectPage<'_> {
    fn is_done(&self, step: Step) -> bool {
        self.checklist.steps.iter().any(|listed| listed.step == step && listed.status == StepStatus::Done)
    }
}

pub async fn page(visit: Visit) -> Reply {
    show(visit, None).await
}

async fn show(mut visit: Visit, key: Option<String>) -> Reply {
    let agents = super::tracker::agents(&visit);
    let (shell, checklist, agents) =
        tokio::try_join!(Shell::load(&visit, "connect"), visit.run(SetupProject {}), agents)?;
    visit.form.suggest("name", format!("{}-agent", shell.profile.handle));
    let clients = clients::all(&visit.kernel.settings().public_url, key.as_deref());
    visit.render(&ConnectPage { visit: &visit, shell, key, clients, checklist, agents })
}

/// The key is bound to the project that the address names.
pub async fn make_key(visit: Visit) -> Reply {
    let mut arguments = visit.form.arguments(&["name"], &[]);
    arguments.insert("scopes".to_owned(), json!([Scope::Read, Scope::Write]));
    match visit.submit::<CreateApiKey>(arguments).await {
        Ok(created) => show(visit, Some(created.plaintext)).await,
        Err(refusal) => page(visit.refused(refusal)).await,
    }
}
