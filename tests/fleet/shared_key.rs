//! A call with no `agent_id`, on a key that agents with roles are using.

use super::steps::*;

async fn may_claim(key: &Agent) -> bool {
    key.call("claim_next", json!({})).await.is_ok()
}

#[tokio::test]
async fn it_gets_only_the_tools_of_every_role_and_record_attempt() {
    for role in ["planner", "worker", "reviewer"] {
        let world = World::new().await;
        hinted(&world, role).await;
        let id = world.item(json!({})).await;

        for (tool, arguments) in [
            ("claim_cluster", json!({})),
            ("claim_review", json!({})),
            ("retire_wave", json!({})),
            ("release_item", json!({ "id": id })),
            ("update_item", json!({ "id": id, "status": "in_progress" })),
            ("update_item", json!({ "id": id, "status": "review" })),
            ("update_item", json!({ "id": id, "status": "done" })),
            ("update_item", json!({ "id": id, "status": "cancelled" })),
        ] {
            assert_says(&world.key.call(tool, arguments).await.refused("unauthorized"), "pass your agent_id");
        }
        update(&world.key, &id, json!({ "status": "next" })).await.ok();
        report(&world.key, json!({})).await.ok();
    }
}

#[tokio::test]
async fn all_in_one_agents_other_keys_and_child_keys_do_not_narrow_a_key() {
    let (world, [_]) = fleet().await;
    outsider(&world).await;
    let seat = seat(&world, json!({ "role": "worker" })).await;
    child_key(&world.key, &seat).await.register(on(&seat)).await;

    assert!(may_claim(&world.key).await);
}

#[tokio::test]
async fn the_key_has_its_roles_back_once_its_agents_fall_silent() {
    let world = World::new().await;
    let worker = hinted(&world, "worker").await;

    age(&world, "agents", "last_call_at", "9 minutes").await;
    assert!(!may_claim(&world.key).await);
    age(&world, "agents", "last_call_at", "2 minutes").await;
    assert!(may_claim(&world.key).await);

    worker.call("get_context", json!({})).await.ok();
    assert!(!may_claim(&world.key).await);
}

#[tokio::test]
async fn it_can_still_hand_over_or_release_what_it_holds() {
    let world = World::new().await;
    let [kept, dropped] = items(&world, [json!({}), json!({})]).await;
    claim(&world.key, &kept).await;
    claim(&world.key, &dropped).await;
    hinted(&world, "reviewer").await;

    heartbeat(&world.key, &kept).await.ok();
    assert_eq!(hand_over(&world.key, &kept).await["built_by"], world.key.name);
    assert_eq!(release(&world.key, &dropped).await.ok()["status"], "next");
}

#[tokio::test]
async fn record_attempt_still_needs_a_key_that_may_plan() {
    let world = World::new().await;
    let key = new_key(&world, json!({ "roles": ["worker"] })).await;
    key.register(json!({})).await;

    report(&key, json!({})).await.refused("unauthorized");
    report(&hinted(&world, "worker").await, json!({})).await.refused("unauthorized");
}
