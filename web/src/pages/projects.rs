//! An org's projects, a new one, and a project's settings.

use askama::Template;
use graphban_contract::accounts::{CreateProject, GetProfile, ListProjects, ProjectSummary, UpdateProject};
use graphban_kernel::Arguments;

use crate::{
    paging::Listing,
    problem::{Problem, Reply},
    shell::{Notice, Shell},
    visit::{Visit, redirect},
};

pub async fn home(visit: Visit) -> Reply {
    redirect(&format!("/o/{}", visit.run(GetProfile {}).await?.org.slug))
}

#[derive(Template)]
#[template(path = "projects/list.html")]
struct ProjectsPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    projects: Listing<ProjectSummary>,
}

/// With nothing to choose from, it goes straight on.
pub async fn list(mut visit: Visit) -> Reply {
    let shell = Shell::load(&visit, "projects").await?;
    let projects = Listing::load::<ListProjects>(&mut visit, Arguments::new()).await?;
    let onward = |path: String| redirect(&visit.notice.map(|notice| notice.on(&path)).unwrap_or(path));
    match (projects.total, projects.rows.first()) {
        (0, _) if shell.is_admin() => onward(format!("{}/new-project", visit.org_path())),
        (1, Some(only)) => onward(visit.path_of_project(&only.tag)),
        _ => visit.render(&ProjectsPage { visit: &visit, shell, projects }),
    }
}

#[derive(Template)]
#[template(path = "projects/new.html")]
struct NewProjectPage<'a> {
    visit: &'a Visit,
    shell: Shell,
}

pub async fn new_page(visit: Visit) -> Reply {
    let shell = Shell::load(&visit, "new-project").await?;
    visit.render(&NewProjectPage { visit: &visit, shell })
}

pub async fn create(visit: Visit) -> Reply {
    match visit.create::<CreateProject>(visit.form.arguments(&["name"], &["tag"])).await {
        Ok(project) => redirect(&format!("{}/connect", visit.path_of_project(&project.tag))),
        Err(refusal) => new_page(visit.refused(refusal)).await,
    }
}

#[derive(Template)]
#[template(path = "projects/settings.html")]
struct SettingsPage<'a> {
    visit: &'a Visit,
    shell: &'a Shell,
}

const SETTINGS: [&str; 3] = ["name", "description", "invariants"];

pub async fn settings_page(mut visit: Visit) -> Reply {
    let shell = Shell::load(&visit, "settings").await?;
    let project = shell.project.as_ref().ok_or_else(Problem::not_found)?;
    for (name, stored) in SETTINGS.into_iter().zip([&project.name, &project.description, &project.invariants]) {
        visit.form.offer(name, stored);
    }
    visit.render(&SettingsPage { visit: &visit, shell: &shell })
}

/// Sends only what was edited, so that invariants which an agent wrote meanwhile survive a change of name.
pub async fn update(visit: Visit) -> Reply {
    let edited: Vec<_> = SETTINGS.into_iter().filter(|name| visit.form.is_edited(name)).collect();
    match visit.submit::<UpdateProject>(visit.form.arguments(&edited, &[])).await {
        Ok(_) => redirect(&Notice::SAVED.on(&visit.path)),
        Err(refusal) => settings_page(visit.refused(refusal)).await,
    }
}
