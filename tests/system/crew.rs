//! Agents on seats and child keys.

use crate::support::{Agent, Reply, Value, World, json};

/// Tries again for as long as the server says that it is too busy.
async fn patiently(request: impl AsyncFn() -> Reply) -> Reply {
    loop {
        let reply = request().await;
        if reply.code() != "unavailable" {
            return reply;
        }
    }
}

/// A tool call that outwaits a busy server.
pub async fn call(agent: &Agent, tool: &str, arguments: Value) -> Reply {
    patiently(async || agent.call(tool, arguments.clone()).await).await
}

/// A seat that the person issues.
pub async fn seat(world: &World, role: &str) -> Value {
    world.person.rest("POST", "/api/fleet/seats", json!({ "role": role, "project_id": world.project })).await.ok()
}

pub async fn seated(key: &Agent, seat: &Value) -> Agent {
    key.registered_as(&call(&bare(key), "register_agent", redeeming(seat)).await.ok())
}

/// Trades the seat for a child key of `parent`.
pub async fn child_key(parent: &Agent, seat: &Value) -> Agent {
    let child = patiently(async || parent.rest("POST", "/api/fleet/child-keys", redeeming(seat)).await).await.ok();
    Agent { secret: child["plaintext"].as_str().unwrap().to_owned(), ..bare(parent) }
}

pub async fn on_child_key(parent: &Agent, seat: &Value) -> Agent {
    seated(&child_key(parent, seat).await, seat).await
}

/// The same key, with no `agent_id`.
pub fn bare(agent: &Agent) -> Agent {
    Agent { agent_id: None, ..agent.clone() }
}

pub fn redeeming(seat: &Value) -> Value {
    json!({ "enrolment_code": seat["enrolment_code"] })
}

/// The person gives the agent another role, and it hears of that.
pub async fn retask(world: &World, agent: &Agent, role: &str) {
    let form = json!({ "role": role, "project_id": world.project });
    world.person.rest("POST", &format!("/api/agents/{}/role", agent.name), form).await.ok();
    agent.call("heartbeat", json!({})).await.ok();
}
