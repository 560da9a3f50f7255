//! Steps that many of these tests take. Each one that returns a plain value must be accepted.

use sqlx::{AssertSqlSafe, PgConnection};

pub use crate::{support::Database, work::steps::*};

/// An agent with no seat, on the world's key.
pub async fn hinted(world: &World, role: &str) -> Agent {
    world.key.register(json!({ "role_hint": role })).await
}

/// Another key for the project.
pub async fn new_key(world: &World, form: Value) -> Agent {
    world.person.key(with(json!({ "project_id": world.project }), form)).await
}

/// A reviewer on a key of its own, and so independent of every builder.
pub async fn outsider(world: &World) -> Agent {
    new_key(world, json!({})).await.register(json!({ "role_hint": "reviewer" })).await
}

/// A seat that the person mints.
pub async fn seat(world: &World, form: Value) -> Value {
    world.person.rest("POST", "/api/fleet/seats", with(json!({ "project_id": world.project }), form)).await.ok()
}

pub async fn mint(planner: &Agent, form: Value) -> Value {
    planner.call("mint_enrolment", form).await.ok()
}

/// The arguments that redeem a seat or a delegation.
pub fn on(seat: &Value) -> Value {
    json!({ "enrolment_code": seat["enrolment_code"] })
}

pub async fn redeem(key: &Agent, seat: &Value) -> Reply {
    key.call("register_agent", on(seat)).await
}

/// An agent on the world's key, with a seat from the person.
pub async fn seated(world: &World, role: &str) -> Agent {
    world.key.register(on(&seat(world, json!({ "role": role })).await)).await
}

pub async fn revoke(world: &World, seat: &Value) -> Value {
    world.person.rest("DELETE", &format!("/api/fleet/seats/{}", text(&seat["seat_id"])), Value::Null).await.ok()
}

pub async fn trade(key: &Agent, seat: &Value) -> Reply {
    key.rest("POST", "/api/fleet/child-keys", on(seat)).await
}

pub async fn child_key(parent: &Agent, seat: &Value) -> Agent {
    let secret = text(&trade(parent, seat).await.ok()["plaintext"]).to_owned();
    Agent { secret, agent_id: None, ..parent.clone() }
}

pub async fn assign(planner: &Agent, target: &Agent, role: &str) -> Reply {
    planner.call("assign_role", json!({ "target_agent_id": target.name, "role": role })).await
}

/// Changes an agent's role as the person.
pub async fn retask(world: &World, agent: &Agent, role: &str) -> Value {
    world.person.rest("POST", &format!("/api/agents/{}/role", agent.name), json!({ "role": role })).await.ok()
}

pub async fn delegate(planner: &Agent, id: &str, more: Value) -> Reply {
    planner.call("delegate", with(json!({ "id": id, "lane": "backend", "tier": "cheap" }), more)).await
}

/// A new item that `builder` has handed over.
pub async fn built(world: &World, builder: &Agent, fields: Value) -> String {
    let id = world.item(fields).await;
    hand_over(builder, &id).await;
    id
}

pub async fn claim_review(reviewer: &Agent, arguments: Value) -> Value {
    reviewer.call("claim_review", arguments).await.ok()
}

pub async fn sign_off(reviewer: &Agent, id: &str) -> Reply {
    reviewer.call("sign_off", json!({ "id": id })).await
}

pub async fn send_back(reviewer: &Agent, id: &str) -> Reply {
    reviewer.call("bounce", json!({ "id": id, "reason": "No test" })).await
}

pub async fn pulse(agent: &Agent) -> Value {
    agent.call("heartbeat", json!({})).await.ok()
}

/// Reports a finished run of one harness and model, unless `more` says otherwise.
pub async fn report(supervisor: &Agent, more: Value) -> Reply {
    let run = json!({ "harness": "cli", "model": "small", "lane": "backend", "outcome": "finished" });
    supervisor.call("record_attempt", with(run, more)).await
}

/// The fleet as the person sees it, which counts as no agent's call.
pub async fn roster(world: &World) -> Value {
    let path = format!("/api/fleet?limit=200&project_id={}", world.project);
    world.person.rest("GET", &path, Value::Null).await.ok()
}

pub async fn row_of(world: &World, agent: &Agent) -> Value {
    let mut rows = list(&roster(world).await["agents"]).into_iter();
    rows.find(|row| row["key"] == agent.name).unwrap_or_else(|| panic!("{} is not listed", agent.name))
}

pub async fn registered(world: &World) -> usize {
    list(&roster(world).await["agents"]).iter().filter(|row| row["registered"] == true).count()
}

/// Returns once each of `agents`, none of which has had an empty claim before, has had one.
pub async fn until_parked(world: &World, agents: &[Agent]) {
    eventually("the claims were parked", async || {
        let rows = list(&roster(world).await["agents"]);
        let found_nothing = |row: &Value| row["why"].as_str().is_some_and(|why| why.starts_with("Found nothing"));
        agents.iter().all(|agent| rows.iter().any(|row| row["key"] == agent.name && found_nothing(row)))
    })
    .await;
}

/// A superuser's connection to the shared server's database.
pub async fn connect() -> PgConnection {
    Server::shared().await.database().connect().await
}

/// Moves a time in the project's rows of `table` into the past, as if `span` had gone by.
pub async fn age(world: &World, table: &str, column: &str, span: &str) {
    age_in(Server::shared().await.database(), world, table, column, span).await;
}

pub async fn age_in(database: &Database, world: &World, table: &str, column: &str, span: &str) {
    let update = format!("UPDATE graphban.{table} SET {column} = {column} - $1::interval WHERE project_id = $2::uuid");
    let query = sqlx::query(AssertSqlSafe(update)).bind(span).bind(&world.project);
    assert!(query.execute(&mut database.connect().await).await.unwrap().rows_affected() > 0);
}

/// Makes every lease of the usual length lapse.
pub async fn lapse_leases(world: &World) {
    age(world, "items", "lease_expires_at", "1 hour").await;
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub fn list(value: &Value) -> Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list")).clone()
}

/// The sorted codes of racing calls.
pub fn codes(replies: &[Reply]) -> Vec<&str> {
    let mut codes: Vec<_> = replies.iter().map(Reply::code).collect();
    codes.sort_unstable();
    codes
}
