//! What surrounds every page of the app: the navigation, and who is looking.

use graphban_contract::{
    ApiError, Page, Paging, Right,
    accounts::{GetProfile, GetProject, ListProjects, OrgRole, Profile, Project, ProjectSummary},
    work::GetReviewQueue,
};

use crate::{form::Form, problem::Problem, visit::Visit};

/// The projects that the navigation lists. The org's own page has them all.
const LISTED_PROJECTS: u32 = 12;

pub struct Shell {
    /// The navigation entry that is marked as current.
    pub section: &'static str,
    pub profile: Profile,
    pub projects: Page<ProjectSummary>,
    /// The project that the address names.
    pub project: Option<Project>,
    /// Its items in review. The navigation counts nothing else, since counting every item is slow.
    pub in_review: i64,
}

impl Shell {
    pub async fn load(visit: &Visit, section: &'static str) -> Result<Self, ApiError> {
        let project = async {
            if !visit.is_in_project() {
                return Ok((None, 0));
            }
            let reviews = visit.run(GetReviewQueue { paging: Paging::first(1) });
            let (project, reviews) = tokio::try_join!(visit.run(GetProject {}), reviews)?;
            Ok((Some(project), reviews.total))
        };
        let projects = visit.run(ListProjects { paging: Paging::first(LISTED_PROJECTS) });
        let (profile, mut projects, (project, in_review)) =
            tokio::try_join!(visit.run(GetProfile {}), projects, project)?;
        if let Some(open) = project.as_ref().filter(|open| projects.results.iter().all(|listed| listed.id != open.id)) {
            projects.results.push(ProjectSummary { id: open.id, name: open.name.clone(), tag: open.tag.clone() });
        }
        Ok(Self { section, profile, projects, project, in_review })
    }

    /// For a page that is only a form which changes the project.
    pub async fn load_for_writing(visit: &Visit, section: &'static str) -> Result<Self, Problem> {
        let shell = Self::load(visit, section).await?;
        if shell.may_write() {
            Ok(shell)
        } else {
            Err(Problem::not_allowed("You may only read this project. Ask an owner or admin for write access."))
        }
    }

    pub async fn load_for_admin(visit: &Visit, section: &'static str) -> Result<Self, Problem> {
        let shell = Self::load(visit, section).await?;
        if shell.is_admin() {
            Ok(shell)
        } else {
            Err(Problem::not_allowed("This page is for the org's owners and admins."))
        }
    }

    /// Whether to show controls that change the project. The operations decide for themselves.
    pub fn may_write(&self) -> bool {
        self.project.as_ref().is_some_and(|project| project.access >= Right::Write)
    }

    pub fn is_admin(&self) -> bool {
        self.profile.org.role >= OrgRole::Admin
    }

    pub fn is_open(&self, listed: &ProjectSummary) -> bool {
        self.project.as_ref().is_some_and(|open| open.id == listed.id)
    }
}

/// A word on what a form did, for the page that it leads to. The address carries only its name.
#[derive(Clone, Copy)]
pub struct Notice {
    name: &'static str,
    pub text: &'static str,
}

impl Notice {
    pub const SAVED: Self = Self { name: "saved", text: "Saved." };
    pub const DELETED: Self = Self { name: "deleted", text: "Deleted." };
    pub const REVOKED: Self = Self { name: "revoked", text: "Revoked. It no longer works." };
    pub const REMOVED: Self = Self { name: "removed", text: "Removed from the org." };
    pub const NEW_PASSWORD: Self = Self { name: "password", text: "Password changed. Other sessions have ended." };
    pub const STILL_REVIEWED: Self =
        Self { name: "reviewed", text: "The project was made, but its work still needs review. Change that here." };
    const ALL: [Self; 6] =
        [Self::SAVED, Self::DELETED, Self::REVOKED, Self::REMOVED, Self::NEW_PASSWORD, Self::STILL_REVIEWED];

    /// The address of the page at `path` with this notice on it.
    pub fn on(self, path: &str) -> String {
        format!("{path}?done={}", self.name)
    }

    pub fn take(query: &mut Form) -> Option<Self> {
        let notice = Self::ALL.into_iter().find(|notice| query.has("done", notice.name));
        query.remove("done");
        notice
    }
}
