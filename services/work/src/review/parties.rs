//! Reviewers and builders, as the independence ladder sees them.

use std::collections::HashMap;

use graphban_contract::work::Independence;
use graphban_db::{
    entities::{agent, item::Builder},
    sql,
};
use graphban_domain::independence::{self, Ground, Party, Registration, Tie};
use graphban_kernel::{Call, Result};
use uuid::Uuid;

/// The caller, and the builders of the items that it might review.
pub struct Parties {
    reviewer: Party<Uuid>,
    agents: HashMap<Uuid, agent::Model>,
}

/// Why the caller may not review something, and what would fix that.
pub struct Tied {
    pub cause: String,
    pub fix: &'static str,
}

impl Parties {
    pub async fn load<'a>(call: &Call, builders: impl Iterator<Item = &'a Builder>) -> Result<Self> {
        let ids: Vec<Uuid> = builders.map(|builder| builder.id).chain([call.caller.id()]).collect();
        let agents: Vec<agent::Model> = call.tx.rows(sql!("SELECT * FROM agents WHERE id = ANY ($1)", ids)).await?;
        let agents: HashMap<_, _> = agents.into_iter().map(|agent| (agent.id.0, agent)).collect();
        let reviewer = Party {
            id: call.caller.id(),
            key: call.caller.key().map(|key| key.id.0),
            registration: agents.get(&call.caller.id()).map(registration),
        };
        Ok(Self { reviewer, agents })
    }

    pub fn independence(&self, builders: &[Builder]) -> Result<Independence, Tied> {
        let parties: Vec<_> = builders.iter().map(|builder| self.party(builder.id)).collect();
        match independence::of_all(&self.reviewer, &parties) {
            Ok(None) if self.reviewer.key.is_some() => Ok(Independence::NoBuilder),
            Ok(None | Some(Ground::Human)) => Ok(Independence::Human),
            Ok(Some(Ground::Credential)) => Ok(Independence::Credential),
            Ok(Some(Ground::Seat)) => Ok(Independence::Seat),
            Ok(Some(Ground::Declared)) => Ok(Independence::Declared),
            Err((tied, tie)) => {
                let name = builders.iter().find(|builder| builder.id == tied.id).map_or("", |builder| &builder.name);
                Err(explain(tie, name))
            }
        }
    }

    /// Whether the caller is one of these builders, a subagent of one, or one's key with the `agent_id` left out.
    pub fn is_among(&self, builders: &[Builder]) -> bool {
        builders.iter().any(|builder| match independence::between(&self.reviewer, &self.party(builder.id)) {
            Ok(_) => false,
            Err(Tie::IsTheBuilder | Tie::SameCallTree) => true,
            Err(_) => self.reviewer.registration.is_none(),
        })
    }

    /// Whether the caller and this builder both declared a vendor, and not the same one.
    pub fn is_of_another_vendor(&self, builder: &Builder) -> bool {
        let vendor = |id| self.agents.get(id)?.declared("vendor");
        vendor(&self.reviewer.id).zip(vendor(&builder.id)).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// A builder that never registered goes by its key.
    fn party(&self, id: Uuid) -> Party<Uuid> {
        let agent = self.agents.get(&id);
        Party { id, key: Some(agent.map_or(id, |agent| agent.key_id.0)), registration: agent.map(registration) }
    }
}

fn registration(agent: &agent::Model) -> Registration<Uuid> {
    let worktree = agent.worktree.as_ref().map(|path| path.trim().trim_end_matches(['/', '\\']).to_owned());
    Registration {
        call_tree: agent.call_tree,
        sponsors: agent.sponsors.clone(),
        has_seat: agent.seat_id.is_some(),
        declared: [agent.declared("instance"), worktree, agent.declared("host"), agent.declared("vendor")],
    }
}

/// No fix tells a builder how to pass for someone else.
fn explain(tie: Tie, builder: &str) -> Tied {
    const ANOTHER_AGENT: &str = "leave it to an agent that had no part in it";
    const OWN_STANDING: &str = "a reviewer needs a seat from a planner or a person, or an API key of its own";
    let (cause, fix) = match tie {
        Tie::IsTheBuilder => ("you built it".to_owned(), ANOTHER_AGENT),
        Tie::SameCallTree => (format!("you are in the call tree of its builder, {builder}"), ANOTHER_AGENT),
        Tie::SeatFromTheBuilder => (format!("your seat traces back to its builder, {builder}"), ANOTHER_AGENT),
        Tie::NoSeatOfItsOwn => {
            (format!("you share a key with its builder, {builder}, and only it has a seat"), OWN_STANDING)
        }
        Tie::Unregistered => {
            (format!("you share a key with its builder, {builder}, and one of you is unregistered"), OWN_STANDING)
        }
        Tie::NoDifference => {
            (format!("you share a key with its builder, {builder}, and nothing tells you apart"), OWN_STANDING)
        }
    };
    Tied { cause, fix }
}
