//! Steps that many of these tests take. Each one that returns a plain value must be accepted.

use std::time::Duration;

use chrono::{DateTime, Utc};

pub use crate::support::{Agent, Reply, Server, Value, World, eventually, ids, join_all, json};

pub const STATUSES: [&str; 7] = ["backlog", "next", "in_progress", "review", "blocked", "done", "cancelled"];
pub const NONE: [&str; 0] = [];

/// A new project with `N` registered agents.
pub async fn fleet<const N: usize>() -> (World, [Agent; N]) {
    let world = World::new().await;
    let mut agents = world.agents(N).await;
    agents.sort_by(|a, b| a.name.cmp(&b.name));
    (world, std::array::from_fn(|index| agents[index].clone()))
}

/// Creates an item for each entry, and returns their ids. An entry needs neither a ref nor a title.
pub async fn plan(world: &World, entries: impl IntoIterator<Item = Value>) -> Vec<String> {
    let entries = entries
        .into_iter()
        .enumerate()
        .map(|(index, entry)| with(json!({ "ref": index.to_string(), "title": "A task" }), entry));
    let mut created = Vec::new();
    for batch in entries.collect::<Vec<_>>().chunks(200) {
        created.extend(ids(&world.key.call("plan_items", json!({ "items": batch })).await.ok()["created"]));
    }
    created
}

/// Like [`plan`], for a list that is written out.
pub async fn items<const N: usize>(world: &World, entries: [Value; N]) -> [String; N] {
    plan(world, entries).await.try_into().unwrap()
}

pub fn touching(path: &str) -> Value {
    json!({ "touchpoints": [path] })
}

pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub async fn update(agent: &Agent, id: &str, fields: Value) -> Reply {
    agent.call("update_item", with(json!({ "id": id }), fields)).await
}

pub async fn set_status(world: &World, id: &str, status: &str) -> Value {
    world.patch(id, json!({ "status": status })).await
}

pub async fn comment(agent: &Agent, id: &str, text: &str) -> Value {
    agent.call("add_comment", json!({ "id": id, "text": text })).await.ok()
}

/// Makes `a` wait on `b`.
pub async fn depend(world: &World, a: &str, b: &str) -> Reply {
    world.key.call("link_items", json!({ "a": a, "b": b })).await
}

pub async fn link(world: &World, a: &str, b: &str, kind: &str) -> Value {
    world.key.call("link_items", json!({ "a": a, "b": b, "type": kind })).await.ok()
}

pub async fn unlink(world: &World, a: &str, b: &str) -> Value {
    world.key.call("unlink_items", json!({ "a": a, "b": b })).await.ok()
}

pub async fn claim_next(agent: &Agent) -> Value {
    agent.call("claim_next", json!({})).await.ok()
}

/// The reply to a claim of one item, which may be empty.
pub async fn try_claim(agent: &Agent, id: &str) -> Value {
    agent.call("claim_next", json!({ "id": id })).await.ok()
}

pub async fn claim(agent: &Agent, id: &str) -> Value {
    claim_for(agent, id, 3_600).await
}

pub async fn claim_for(agent: &Agent, id: &str, seconds: u32) -> Value {
    let reply = agent.call("claim_next", json!({ "id": id, "lease_seconds": seconds })).await.ok();
    assert_eq!(reply["claimed"], true, "{reply}");
    reply
}

/// Returns once every one-second lease or pin that has been granted is over.
pub async fn lapse() {
    tokio::time::sleep(Duration::from_millis(1_010)).await;
}

pub async fn heartbeat(agent: &Agent, id: &str) -> Reply {
    agent.call("heartbeat", json!({ "id": id })).await
}

pub async fn release(agent: &Agent, id: &str) -> Reply {
    agent.call("release_item", json!({ "id": id })).await
}

pub async fn hand_over(agent: &Agent, id: &str) -> Value {
    update(agent, id, json!({ "status": "review" })).await.ok()
}

pub async fn bounce(world: &World, id: &str, reason: &str) -> Reply {
    world.person.rest("POST", &format!("/api/items/{id}/bounce"), json!({ "reason": reason })).await
}

pub async fn delete(world: &World, id: &str) {
    world.person.rest("DELETE", &format!("/api/items/{id}?confirm=true"), Value::Null).await.ok();
}

/// An item's details over REST. A person's read renews no agent's lease, and is rarely shortened.
pub async fn observe(world: &World, id: &str) -> Value {
    world.person.rest("GET", &format!("/api/items/{id}"), Value::Null).await.ok()
}

pub async fn backlog(world: &World) -> Value {
    world.key.rest("GET", "/api/backlog?limit=200", Value::Null).await.ok()["results"].take()
}

pub async fn search(world: &World, arguments: Value) -> Value {
    world.key.call("search_items", arguments).await.ok()
}

pub async fn item_count(world: &World) -> Value {
    search(world, json!({})).await["total"].take()
}

/// An item's ledger rows, oldest first.
pub async fn history(world: &World, id: &str) -> Vec<Value> {
    let page = world.person.rest("GET", &format!("/api/activity?id={id}&limit=200"), Value::Null).await.ok();
    page["results"].as_array().unwrap().iter().rev().cloned().collect()
}

pub async fn actions(world: &World, id: &str) -> Value {
    each(&history(world, id).await.into(), "action")
}

/// One field of each row of a list.
#[track_caller]
pub fn each(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[track_caller]
pub fn time(value: &Value) -> DateTime<Utc> {
    value.as_str().unwrap().parse().unwrap()
}

#[track_caller]
pub fn seconds_between(earlier: &Value, later: &Value) -> i64 {
    (time(later) - time(earlier)).num_seconds()
}

/// Asserts that `actual` has each field of `expected`, with that value.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(field), Some(value), "`{field}` of {actual:.2000}", actual = actual.to_string());
    }
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
