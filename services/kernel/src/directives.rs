//! The server can't wake a terminal, so news for an agent rides on its next accepted reply.

use chrono::TimeDelta;
use graphban_contract::{
    fleet::{Directive, DirectiveType},
    limits,
};
use graphban_db::sql;
use serde_json::Value;

use crate::{Agent, Error, Result, Unit};

/// The most that a directive's reason takes as JSON, where a character may need six bytes.
pub(crate) const REASON_BYTES: usize = 6 * limits::TITLE;

/// Whether [`take`] has anything to write.
pub(crate) fn is_due(unit: &Unit, agent: &Agent) -> bool {
    agent.has_directive || unit.now() - agent.last_call_at >= TimeDelta::minutes(1)
}

/// Notes the agent's call in Postgres, at most once a minute, and takes the directive that it is due.
/// This comes last in a call, because the agent's row must be locked after the project and its items.
pub(crate) async fn take(unit: &Unit, agent: &Agent) -> Result<Option<Value>> {
    if agent.is_retired {
        let next = "your seat was revoked and your work released: stop, and exit".to_owned();
        let expired = Directive { r#type: DirectiveType::SessionExpired, role: agent.role, reason: None, next };
        return Ok(Some(serde_json::to_value(expired)?));
    }
    if !is_due(unit, agent) {
        return Ok(None);
    }
    // The lock makes a racing call of the same agent read the directive as already gone.
    let update = sql!(
        "UPDATE agents SET last_call_at = now(), directive = NULL
         FROM (SELECT directive FROM agents WHERE id = $1 FOR NO KEY UPDATE) unheard
         WHERE id = $1 RETURNING unheard.directive",
        agent.id,
    );
    Ok(unit.tx.column::<Option<Value>>(update).await?.pop().flatten())
}

/// A refusal can't carry the directive, so its hint names the new role.
pub(crate) fn mention(error: Error, agent: &Agent) -> Error {
    match error {
        Error::Refused(mut refusal) if agent.has_directive && !agent.is_retired => {
            refusal.hint = format!("your role has changed to {}; {}", agent.role, refusal.hint);
            Error::Refused(refusal)
        }
        other => other,
    }
}
