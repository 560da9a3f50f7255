//! Who an agent is, and which role it starts with.

use std::collections::HashSet;

use super::steps::*;

#[tokio::test]
async fn an_agent_that_asks_for_nothing_is_all_in_one() {
    let world = World::new().await;

    let reply = world.key.rest("POST", "/api/agents", json!({})).await.ok();

    let expected = json!({
        "key": "APP-A1", "active_role": "all-in-one", "eligible_roles": ["worker", "reviewer", "planner"],
        "enrolled": false, "tools_off_limits": [], "heartbeat_interval_seconds": 50, "presence_ttl_seconds": 150,
    });
    assert_has(&reply, expected);
    assert_eq!((reply.get("assigned"), reply.get("directive")), (None, None));
    world.person.rest("POST", "/api/agents", json!({})).await.refused("unauthorized");
}

#[tokio::test]
async fn a_narrow_key_gives_its_first_role_and_refuses_a_hint_beyond_it() {
    let world = World::new().await;
    for (roles, default, beyond) in [
        (json!(["planner", "worker"]), "worker", "reviewer"),
        (json!(["planner", "reviewer"]), "reviewer", "worker"),
        (json!(["planner"]), "planner", "reviewer"),
    ] {
        let key = new_key(&world, json!({ "roles": roles })).await;
        for (hint, role) in [(Value::Null, default), (json!("planner"), "planner")] {
            assert_eq!(key.call("register_agent", json!({ "role_hint": hint })).await.ok()["active_role"], role);
        }
        for hint in [beyond, "all-in-one"] {
            key.call("register_agent", json!({ "role_hint": hint })).await.refused("unauthorized");
        }
    }
    assert_eq!(registered(&world).await, 6);
}

#[tokio::test]
async fn the_reply_names_the_tools_that_the_role_may_not_call() {
    let world = World::new().await;

    let reply = world.key.call("register_agent", json!({ "role_hint": "Reviewer" })).await.ok();

    let off_limits = list(&reply["tools_off_limits"]);
    for (tool, is_off) in [("claim_next", true), ("delegate", true), ("sign_off", false), ("release_item", false)] {
        assert_eq!(off_limits.contains(&json!(tool)), is_off, "{tool}");
    }
}

#[tokio::test]
async fn every_registration_without_a_seat_makes_a_new_agent() {
    let world = World::new().await;
    for code in [Value::Null, json!(""), json!(" ")] {
        let arguments = json!({ "idempotency_key": "start", "enrolment_code": code });

        let agents = join_all((0..4).map(|_| world.key.register(arguments.clone()))).await;

        assert_eq!(agents.iter().map(|agent| &agent.name).collect::<HashSet<_>>().len(), 4, "with the code {code}");
    }
}

#[tokio::test]
async fn an_agent_id_works_only_on_its_own_key_and_a_name_on_none() {
    let (world, [agent]) = fleet().await;
    let on_another_key = Agent { secret: new_key(&world, json!({})).await.secret, ..agent.clone() };
    let by_name = Agent { agent_id: Some(agent.name.clone()), ..agent.clone() };

    for tool in ["get_context", "heartbeat", "register_agent"] {
        agent.call(tool, json!({})).await.ok();
        on_another_key.call(tool, json!({})).await.refused("unauthorized");
        by_name.call(tool, json!({})).await.refused("unauthorized");
    }
}

#[tokio::test]
async fn an_agent_is_told_how_to_work_in_a_second_project() {
    let world = World::new().await;
    world.person.project("WEB").await;
    let key = world.person.key(json!({})).await;
    let agent = key.register(json!({ "project_id": "APP" })).await;
    let item = json!({ "project_id": "WEB", "title": "There" });

    let refusal = agent.call("create_item", item.clone()).await.refused("unauthorized");

    assert_says(&refusal, "register_agent with project_id WEB and no agent_id");
    key.register(json!({ "project_id": "WEB" })).await.call("create_item", item).await.ok();
}

#[tokio::test]
async fn a_parent_is_named_by_its_name_or_its_id() {
    let (world, [parent]) = fleet().await;
    let under = async |name: Value| world.key.call("register_agent", json!({ "parent_agent_id": name })).await;

    under(json!(parent.name.to_lowercase())).await.ok();
    under(json!(parent.agent_id)).await.ok();

    for unknown in ["APP-A99", "WEB-A1", "gb_ag_unknown"] {
        assert_says(&under(json!(unknown)).await.refused("not_found"), "parent_agent_id");
    }
    assert_eq!(registered(&world).await, 3);
}

#[tokio::test]
async fn oversized_capabilities_are_refused() {
    let world = World::new().await;

    let reply = world.key.call("register_agent", json!({ "capabilities": { "notes": "x".repeat(4_000) } })).await;

    assert_says(&reply.refused("validation"), "capabilities");
}

#[tokio::test]
async fn a_refusal_comes_from_the_role_then_the_arguments_then_the_target_then_its_state() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    let (worker, reviewer) = (hinted(&world, "worker").await, hinted(&world, "reviewer").await);
    let blank = json!({ "id": "APP-99", "reason": " " });
    let never_builds = new_key(&world, json!({ "roles": ["reviewer"] })).await;

    update(&never_builds, "APP-99", json!({ "status": "review" })).await.refused("unauthorized");
    worker.call("bounce", blank.clone()).await.refused("unauthorized");
    reviewer.call("bounce", blank).await.refused("validation");
    send_back(&reviewer, "APP-99").await.refused("not_found");
    send_back(&reviewer, &id).await.refused("conflict");
}
