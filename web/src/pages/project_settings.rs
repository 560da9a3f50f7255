//! A project's settings. Agents may write the invariants too, so the form can go stale.

use askama::Template;
use graphban_contract::{
    ApiError, ErrorCode,
    accounts::{GetProject, Project, UpdateProject},
};

use crate::{
    form::TheirChange,
    problem::{Problem, Reply},
    shell::{Notice, Shell},
    visit::{Visit, redirect},
};

#[derive(Template)]
#[template(path = "projects/settings.html")]
struct SettingsPage<'a> {
    visit: &'a Visit,
    shell: &'a Shell,
    their_changes: Vec<TheirChange>,
}

fn fields(project: &Project) -> [(&'static str, &str); 3] {
    [("name", &project.name), ("description", &project.description), ("invariants", &project.invariants)]
}

pub async fn page(mut visit: Visit) -> Reply {
    let shell = Shell::load(&visit, "settings").await?;
    let stored = fields(shell.project.as_ref().ok_or_else(Problem::not_found)?);
    let their_changes = stored.into_iter().filter_map(|(name, value)| visit.form.offer(name, value)).collect();
    visit.render(&SettingsPage { visit: &visit, shell: &shell, their_changes })
}

/// Sends only what was edited. A project has no version to send, so this looks for a conflict first.
pub async fn save(visit: Visit) -> Reply {
    let project = visit.run(GetProject {}).await?;
    let edited: Vec<_> = fields(&project).into_iter().filter(|(name, _)| visit.form.is_edited(name)).collect();
    if edited.iter().any(|(name, stored)| !visit.form.was_offered(name, stored)) {
        let message = "not saved: the settings changed while you were editing them";
        return page(visit.refused(ApiError::new(ErrorCode::Conflict, message, ""))).await;
    }
    let names: Vec<_> = edited.iter().map(|&(name, _)| name).collect();
    match visit.submit::<UpdateProject>(visit.form.arguments(&names, &[])).await {
        Ok(_) => redirect(&Notice::SAVED.on(&visit.path)),
        Err(refusal) => page(visit.refused(refusal)).await,
    }
}
