//! Who is calling and what they may do. Decided here only, on every call, with nothing cached.

use std::str::FromStr;

use anyhow::Context;
use graphban_contract::{
    Access, AgentId, Audience, ItemId, KeyId, OrgId, PersonId, ProjectId, Right, Role, SessionId, Time, Toolset,
    accounts::{OrgRole, Scope},
};
use graphban_db::{Tenant, sql};
use sea_orm::FromQueryResult;
use uuid::Uuid;

use crate::{
    Agent, Caller, Credential, Declared, Error, Key, Project, Proof, Result, Unit, secrets,
    tokens::{Carrier, Claims},
};

/// What the arguments say about who is calling, and where.
#[derive(Default)]
pub(crate) struct Names {
    pub agent: Option<String>,
    /// An id or a tag.
    pub project: Option<String>,
    pub item: Option<ItemId>,
}

impl Names {
    /// The error for a call that needs a project and has none within reach.
    pub fn no_project(&self) -> Error {
        match (&self.project, &self.item) {
            (Some(_), _) => Error::no_such_project(),
            (None, Some(item)) => Error::no_such_item(item),
            (None, None) => Error::validation(
                "project_id",
                "is needed, because this credential reaches several projects or none",
                "pass one from list_projects, or make one with create_project",
            ),
        }
    }
}

pub(crate) struct Standing {
    pub caller: Caller,
    pub project: Option<Project>,
    pub has_leases_due: bool,
    agent_project: Option<ProjectId>,
}

/// A row of the `authenticate` SQL function.
#[derive(FromQueryResult)]
struct Facts {
    now: Time,
    person_id: Option<PersonId>,
    handle: Option<String>,
    org_id: Option<OrgId>,
    org_role: Option<OrgRole>,
    key_id: Option<KeyId>,
    key_name: Option<String>,
    key_project: Option<ProjectId>,
    scopes: Option<Vec<String>>,
    roles: Option<Vec<String>>,
    key_expired: Option<bool>,
    key_revoked: Option<bool>,
    agent_id: Option<AgentId>,
    agent_name: Option<String>,
    agent_project: Option<ProjectId>,
    agent_branch: Option<String>,
    project_id: Option<ProjectId>,
    project_tag: Option<String>,
    access: Option<Right>,
    has_leases_due: Option<bool>,
}

const KEY_HINT: &str = "send an API key from the web app's Keys page as `Authorization: Bearer gb_sk_…`";

enum Shown {
    Key { hash: Vec<u8> },
    Session { id: SessionId, org: String },
}

fn read(unit: &Unit, credential: &Credential) -> Result<Shown> {
    let session = |token: &str, carrier: Carrier, named_org: Option<&String>| {
        let Claims { sid, org, .. } = unit.kernel.tokens().verify(token, carrier).ok_or_else(|| {
            let hint = format!("sign in again, or {KEY_HINT}");
            Error::unauthenticated("the credential is neither an API key nor a current token", hint)
        })?;
        let named_org = named_org.map(|slug| slug.to_lowercase().replace('\0', " "));
        Ok(Shown::Session { id: sid, org: named_org.unwrap_or(org) })
    };
    match credential {
        Credential::Missing => Err(Error::unauthenticated("the request carries no credential", KEY_HINT)),
        Credential::Header(text) if text.starts_with(secrets::API_KEY_PREFIX) => {
            Ok(Shown::Key { hash: secrets::hash(text) })
        }
        Credential::Header(text) if text.starts_with('$') => Err(Error::unauthenticated(
            "the credential is a variable that the client did not expand",
            "set that variable where the client starts, or put the key in the client's own settings",
        )),
        Credential::Header(token) => session(token, Carrier::Header, None),
        Credential::Cookie { token, org } => session(token, Carrier::Cookie, org.as_ref()),
    }
}

/// Begins the transaction, and enters the caller's org.
pub(crate) async fn authenticate(unit: &Unit, credential: &Credential, names: &Names) -> Result<Standing> {
    let (key_hash, session, org_slug) = match read(unit, credential)? {
        Shown::Key { hash } => (Some(hash), None, None),
        Shown::Session { id, org } => (None, Some(id), Some(org)),
    };
    let project_id = names.project.as_deref().and_then(|text| Uuid::parse_str(text).ok());
    let tag = names.project.as_ref().or(names.item.as_ref().map(|item| &item.tag));
    let statement = sql!(
        "SELECT * FROM authenticate($1, $2, $3, $4, $5, $6)",
        key_hash,
        session,
        org_slug,
        names.agent.as_deref().map(secrets::hash),
        project_id,
        tag.map(|tag| tag.to_ascii_uppercase()),
    );
    let facts: Facts = unit.tx.row(statement).await?.context("authenticate returns one row")?;
    unit.set_now(facts.now);

    let (Some(person), Some(handle)) = (facts.person_id, facts.handle) else {
        return Err(match session {
            Some(_) => Error::unauthenticated("this session has ended", "sign in again"),
            None => Error::unauthenticated("this API key is not known here", KEY_HINT),
        });
    };
    let (Some(org), Some(org_role)) = (facts.org_id, facts.org_role) else {
        return Err(match credential {
            Credential::Cookie { org: Some(_), .. } => Error::not_found("there is no such org", "check the address"),
            _ => Error::unauthenticated("you are no longer a member of this org", "sign in again"),
        });
    };
    if facts.key_revoked == Some(true) {
        return Err(Error::unauthenticated("this API key was revoked", KEY_HINT));
    }
    if facts.key_expired == Some(true) {
        return Err(Error::unauthenticated("this API key has expired", KEY_HINT));
    }
    unit.tx.entered(Tenant { org, person: Some(person) }).await;

    let proof = match session {
        Some(session) => Proof::Session(session),
        None => Proof::Key(Key {
            id: facts.key_id.context("a known key has an id")?,
            name: facts.key_name.unwrap_or_default(),
            project: facts.key_project,
            scopes: words(facts.scopes),
            roles: words(facts.roles),
        }),
    };
    let agent = facts.agent_id.zip(facts.agent_name).map(|(id, name)| Agent { id, name, branch: facts.agent_branch });
    let project = (facts.project_id.zip(facts.project_tag).zip(facts.access))
        .map(|((id, tag), access)| Project { org, id, tag, access })
        .filter(|project| facts.key_project.is_none_or(|only| only == project.id));
    Ok(Standing {
        caller: Caller { org, org_role, person, handle, proof, agent },
        project,
        has_leases_due: facts.has_leases_due == Some(true),
        agent_project: facts.agent_project,
    })
}

fn words<T: FromStr>(stored: Option<Vec<String>>) -> Vec<T> {
    stored.into_iter().flatten().filter_map(|word| word.parse().ok()).collect()
}

/// The gates, in order: audience, scope, agent, role, membership.
pub(crate) fn authorise(operation: &Declared, standing: &Standing, names: &Names) -> Result<()> {
    let Standing { caller, project, .. } = standing;
    check_key(operation, caller)?;
    if names.agent.is_some() && caller.agent.is_none() {
        return Err(Error::unauthorized(
            "this agent_id was not issued to this key",
            "pass the secret agent_id that register_agent returned, not the public name, or register again",
        ));
    }
    if let (Some(home), Some(project), false) = (standing.agent_project, project, operation.access.is_read_only())
        && home != project.id
    {
        return Err(Error::unauthorized(
            format!("{} is registered in another project", caller.name()),
            format!("call register_agent with project_id {}", project.tag),
        ));
    }
    caller.require_role(operation.roles, operation.name)?;
    match (operation.access, project) {
        (Access::Org(Right::Admin), _) if caller.org_role < OrgRole::Admin => Err(needs_admin(operation)),
        (Access::Project(Right::Admin), Some(project)) if project.access < Right::Admin => Err(needs_admin(operation)),
        (Access::Project(Right::Write), Some(project)) if project.access < Right::Write => Err(Error::unauthorized(
            format!("{} may only read {}", caller.handle, project.tag),
            "ask an owner or admin of the org for write access",
        )),
        _ => Ok(()),
    }
}

fn needs_admin(operation: &Declared) -> Error {
    Error::unauthorized(format!("{} is for the org's owners and admins", operation.name), "ask one of them to do it")
}

fn check_key(operation: &Declared, caller: &Caller) -> Result<()> {
    let Some(key) = caller.key() else { return Ok(()) };
    if operation.audience == Audience::People {
        return Err(Error::unauthorized(
            format!("{} needs a signed-in person, not an API key", operation.name),
            "ask a person to do it in the web app",
        ));
    }
    let scope = if operation.access.is_read_only() { Scope::Read } else { Scope::Write };
    if !key.scopes.contains(&scope) {
        return Err(Error::unauthorized(
            format!("{} needs the {scope} scope, which this key lacks", operation.name),
            format!("use a key that has {scope}"),
        ));
    }
    if key.project.is_some() && operation.access == Access::Org(Right::Write) {
        return Err(Error::unauthorized(
            format!("{} reaches beyond the one project that this key is bound to", operation.name),
            "use a key that is not bound to a project, or do it in the web app",
        ));
    }
    Ok(())
}

impl Caller {
    /// Passes if the caller has one of `roles`, or none is listed. `deed` names what needs it.
    pub fn require_role(&self, roles: &[Role], deed: &str) -> Result<()> {
        if roles.is_empty() || roles.iter().any(|role| self.roles().contains(role)) {
            return Ok(());
        }
        let needed = roles.iter().map(Role::to_string).collect::<Vec<_>>().join(" or ");
        Err(Error::unauthorized(format!("{deed} needs the {needed} role"), "use a key that may hold that role"))
    }

    /// Whether this caller's tool list shows the operation. The list is a courtesy: the gates decide.
    pub fn is_offered(&self, operation: &Declared, toolset: Option<Toolset>) -> bool {
        operation.audience == Audience::Tool
            && toolset.is_none_or(|toolset| operation.is_in(toolset))
            && check_key(operation, self).is_ok()
            && self.require_role(operation.roles, operation.name).is_ok()
    }
}
