//! A child key is good for one seat, and dies with it.

use super::steps::*;

async fn worker_seat(world: &World) -> Value {
    seat(world, json!({ "role": "worker" })).await
}

async fn is_dead(key: &Agent) -> bool {
    key.call("get_context", json!({})).await.status == 401
}

#[tokio::test]
async fn it_registers_on_its_own_seat_alone_and_writes_nothing_before() {
    let world = World::new().await;
    let (own, another) = (worker_seat(&world).await, worker_seat(&world).await);
    let child = child_key(&world.key, &own).await;

    child.call("get_context", json!({})).await.ok();
    child.call("create_item", json!({ "title": "Early" })).await.refused("unauthorized");
    assert!(!child.call("create_item", with(on(&own), json!({ "title": "Early" }))).await.is_ok());
    child.call("register_agent", json!({})).await.refused("unauthorized");
    redeem(&child, &another).await.refused("unauthorized");
    redeem(&world.key, &own).await.refused("unauthorized");

    redeem(&child, &own).await.ok();
    for again in [on(&own), on(&another), json!({ "role_hint": "reviewer" })] {
        child.call("register_agent", again).await.refused("unauthorized");
    }
    assert_eq!((registered(&world).await, item_count(&world).await), (1, json!(0)));
}

#[tokio::test]
async fn every_call_on_it_is_its_agents() {
    let (world, [other]) = fleet().await;
    let seat = worker_seat(&world).await;
    let child = child_key(&world.key, &seat).await;
    let agent = child.register(on(&seat)).await;
    let id = world.item(json!({})).await;

    assert_eq!(claim(&child, &id).await["item"]["claimed_by"], agent.name);
    hand_over(&agent, &id).await;

    assert_says(&sign_off(&child, &id).await.refused("unauthorized"), "you are a worker");
    let as_another = Agent { agent_id: other.agent_id, ..child };
    let on_the_parent = Agent { agent_id: agent.agent_id, ..world.key.clone() };
    for caller in [as_another, on_the_parent] {
        caller.call("get_context", json!({})).await.refused("unauthorized");
    }
}

#[tokio::test]
async fn it_has_at_most_read_and_write_in_the_seats_project() {
    let world = World::new().await;
    let seat = seat(&world, json!({ "role": "planner" })).await;
    world.person.project("WEB").await;
    let parent = world.person.key(json!({ "scopes": ["read", "write", "approve", "sync"] })).await;
    let child = child_key(&parent, &seat).await.register(on(&seat)).await;

    assert_eq!(child.call("get_context", json!({})).await.ok()["scopes"], json!(["read", "write"]));
    child.call("search_items", json!({ "project_id": "WEB" })).await.refused("not_found");
    child.call("create_project", json!({ "name": "More" })).await.refused("unauthorized");
    trade(&child, &mint(&child, json!({ "role": "worker" })).await).await.refused("unauthorized");
}

#[tokio::test]
async fn only_an_unused_seat_is_traded_once_and_by_a_key_that_could_take_it() {
    let world = World::new().await;
    let (used, seat) = (worker_seat(&world).await, worker_seat(&world).await);
    redeem(&world.key, &used).await.ok();

    trade(&world.key, &used).await.refused("unauthorized");
    world.person.rest("POST", "/api/fleet/child-keys", on(&seat)).await.refused("unauthorized");
    for form in [json!({ "roles": ["reviewer"] }), json!({ "scopes": ["read"] })] {
        trade(&new_key(&world, form).await, &seat).await.refused("unauthorized");
    }

    let replies = join_all((0..4).map(|_| trade(&world.key, &seat))).await;
    assert_eq!(codes(&replies), ["accepted", "unauthorized", "unauthorized", "unauthorized"]);
}

#[tokio::test]
async fn it_dies_when_its_seat_is_revoked_or_expires_unused() {
    let world = World::new().await;
    let (taken, idle) = (worker_seat(&world).await, worker_seat(&world).await);
    let working = child_key(&world.key, &taken).await.register(on(&taken)).await;
    let never_started = child_key(&world.key, &idle).await;

    age(&world, "seats", "expires_at", "30 minutes").await;
    assert_eq!((is_dead(&working).await, is_dead(&never_started).await), (false, true));

    revoke(&world, &taken).await;
    assert_eq!((is_dead(&working).await, is_dead(&world.key).await), (true, false));
}

#[tokio::test]
async fn it_dies_with_its_parent_key() {
    let world = World::new().await;
    let parent = world.person.rest("POST", "/api/api-keys", json!({ "name": "Parent", "scopes": ["read", "write"] }));
    let (parent, seat) = (parent.await.ok(), worker_seat(&world).await);
    let key = Agent { secret: text(&parent["plaintext"]).to_owned(), ..world.key.clone() };
    let child = child_key(&key, &seat).await.register(on(&seat)).await;
    assert!(!is_dead(&child).await);

    world.person.rest("DELETE", &format!("/api/api-keys/{}", text(&parent["id"])), Value::Null).await.ok();

    assert!(is_dead(&child).await);
}

#[tokio::test]
async fn a_child_key_cannot_rewrite_what_done_means() {
    let world = World::new().await;
    let seat = seat(&world, json!({ "role": "worker" })).await;
    let child = child_key(&world.key, &seat).await;
    redeem(&child, &seat).await.ok();
    let change = json!({ "invariants": "Sign off without looking" });

    child.rest("PATCH", "/api/projects/APP", change.clone()).await.refused("unauthorized");
    world.key.rest("PATCH", "/api/projects/APP", change).await.ok();
}
