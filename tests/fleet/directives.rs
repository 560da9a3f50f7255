//! How an agent hears of a change of role.

use super::steps::*;

#[tokio::test]
async fn a_directive_rides_on_the_next_accepted_reply_and_no_other() {
    let world = World::new().await;
    let (planner, agent) = (hinted(&world, "planner").await, hinted(&world, "worker").await);
    let order = json!({ "target_agent_id": agent.name, "role": "reviewer", "reason": "Reviews pile up" });
    assert_eq!(planner.call("assign_role", order).await.ok().get("directive"), None);

    let first = agent.call("search_items", json!({})).await.ok();

    assert_has(&first["directive"], json!({ "type": "role_change", "role": "reviewer", "reason": "Reviews pile up" }));
    assert_says(text(&first["directive"]["next"]), "claim_review");
    assert_eq!(pulse(&agent).await.get("directive"), None);
}

#[tokio::test]
async fn of_racing_calls_exactly_one_carries_it() {
    let (world, [agent]) = fleet().await;
    for role in ["worker", "reviewer", "planner"] {
        retask(&world, &agent, role).await;

        let replies = join_all((0..8).map(|_| pulse(&agent))).await;

        let heard: Vec<_> = replies.iter().filter_map(|reply| reply.get("directive")).collect();
        assert_eq!(heard.iter().map(|directive| &directive["role"]).collect::<Vec<_>>(), [role]);
    }
}

#[tokio::test]
async fn only_the_latest_of_several_changes_is_heard_and_over_rest_too() {
    let (world, [agent]) = fleet().await;
    retask(&world, &agent, "worker").await;
    retask(&world, &agent, "planner").await;

    let reply = agent.rest("POST", "/api/heartbeat", json!({ "agent_id": agent.agent_id })).await.ok();

    assert_eq!(reply["directive"]["role"], "planner");
    assert_eq!(pulse(&agent).await.get("directive"), None);
}

#[tokio::test]
async fn a_claim_that_the_new_role_forbids_is_empty_once_and_then_refused() {
    let (world, [builder]) = fleet().await;
    let (free, waiting) = (world.item(json!({})).await, built(&world, &builder, json!({})).await);
    for (tool, none) in [
        ("claim_next", json!(false)),
        ("claim_cluster", json!(false)),
        ("next_cluster", json!(0)),
        ("claim_review", json!(false)),
    ] {
        let agent = seated(&world, if tool == "claim_review" { "reviewer" } else { "worker" }).await;
        retask(&world, &agent, "planner").await;

        let reply = agent.call(tool, json!({ "wait_seconds": 25 })).await.ok();

        assert_eq!((&reply["claimed"], &reply["directive"]["role"]), (&none, &json!("planner")), "{tool}");
        assert_says(&agent.call(tool, json!({})).await.refused("unauthorized"), "planner");
    }
    for id in [free, waiting] {
        assert_has(&observe(&world, &id).await, json!({ "claimed_by": null }));
    }
}

#[tokio::test]
async fn a_heartbeat_for_work_just_taken_away_succeeds_once() {
    let (world, [agent]) = fleet().await;
    let id = world.item(json!({})).await;
    claim(&agent, &id).await;
    retask(&world, &agent, "reviewer").await;

    let reply = heartbeat(&agent, &id).await.ok();

    assert_has(&reply, json!({ "state": "idle", "holdings": [] }));
    assert_eq!(reply["directive"]["role"], "reviewer");
    heartbeat(&agent, &id).await.refused("conflict");
}

#[tokio::test]
async fn a_refusal_names_the_new_role_and_keeps_the_directive() {
    let (world, [agent]) = fleet().await;
    let id = world.item(json!({})).await;
    claim(&agent, &id).await;
    retask(&world, &agent, "reviewer").await;

    for (reply, code) in [
        (update(&agent, &id, json!({ "status": "review" })).await, "unauthorized"),
        (release(&agent, &id).await, "conflict"),
        (agent.call("get_item_details", json!({ "id": "APP-99" })).await, "not_found"),
        (agent.call("create_item", json!({})).await, "validation"),
    ] {
        assert_says(&reply.refused(code), "your role has changed to reviewer");
    }
    assert_eq!(pulse(&agent).await["directive"]["role"], "reviewer");
}

#[tokio::test]
async fn a_replay_does_not_repeat_a_directive() {
    let (world, [agent]) = fleet().await;
    retask(&world, &agent, "worker").await;
    let create = async || agent.call("create_item", json!({ "title": "Once", "idempotency_key": "one" })).await.ok();

    let (first, again) = (create().await, create().await);

    assert_eq!(first["directive"]["role"], "worker");
    assert_eq!((&again["id"], again.get("directive")), (&first["id"], None));
}

#[tokio::test]
async fn a_reply_at_its_limit_leaves_room_for_a_directive() {
    let (world, [agent]) = fleet().await;
    let id = world.item(json!({ "description": "x".repeat(100_000) })).await;
    let order = json!({ "role": "worker", "reason": "\u{1}".repeat(500) });
    world.person.rest("POST", &format!("/api/agents/{}/role", agent.name), order.clone()).await.ok();

    let reply = agent.call("get_item_details", json!({ "id": id })).await.ok();

    assert_has(&reply["directive"], order);
    assert!(reply.to_string().len() < 25_000, "{} bytes", reply.to_string().len());
}
