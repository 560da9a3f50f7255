//! An empty claim is an answer that says what was in the way.

use super::steps::*;

/// Every claim tool, and a suggestion, must give this reason and these details.
async fn assert_empty(agent: &Agent, reason: &str, details: Value) {
    let details = with(json!({ "held_by": [], "frees_at": null, "reserved": [] }), details);
    for (tool, shape) in [
        ("claim_next", json!({ "claimed": false, "item": null })),
        ("claim_cluster", json!({ "claimed": false, "items": [] })),
        ("next_cluster", json!({ "claimed": 0, "cluster": [] })),
    ] {
        assert_has(
            &agent.call(tool, json!({})).await.ok(),
            with(with(shape, details.clone()), json!({ "reason": reason })),
        );
    }
    assert_eq!(agent.call("suggest_next", json!({})).await.ok(), json!({ "item": null, "reason": reason }));
}

#[tokio::test]
async fn there_is_no_open_work_and_no_ledger_row() {
    let (world, [agent]) = fleet().await;
    set_status(&world, &world.item(json!({})).await, "done").await;
    let ledger = agent.call("get_activity", json!({})).await.ok();

    assert_empty(&agent, "there is no open work", json!({})).await;

    assert_eq!(agent.call("get_activity", json!({})).await.ok(), ledger);
}

#[tokio::test]
async fn the_work_is_waiting_or_out_of_agents_hands() {
    let (world, [agent]) = fleet().await;
    let id = world.item(json!({})).await;
    for (fields, reason) in [
        (json!({ "status": "in_progress" }), "all open work is already in progress or in review"),
        (json!({ "status": "review" }), "all open work is already in progress or in review"),
        (json!({ "status": "blocked" }), "work is waiting on dependencies or blockers"),
        (json!({ "status": "next", "blocker": "Later" }), "work is waiting on dependencies or blockers"),
    ] {
        world.patch(&id, fields).await;
        assert_empty(&agent, reason, json!({})).await;
        assert_has(&try_claim(&agent, &id).await, json!({ "claimed": false, "item": null, "held_by": [] }));
    }
}

#[tokio::test]
async fn all_of_it_is_held_and_the_first_lease_says_when_it_frees() {
    let (world, [first, second, late]) = fleet().await;
    let [a, b, c] = items(&world, [json!({}), json!({}), json!({})]).await;
    let long = claim(&second, &a).await;
    let short = claim_for(&second, &b, 1_800).await;
    claim(&first, &c).await;

    let details = json!({ "held_by": [first.name, second.name], "frees_at": short["item"]["lease_expires_at"] });
    assert_empty(&late, "all ready work is held by APP-A1, APP-A2", details).await;

    let named = json!({ "claimed": false, "held_by": [second.name], "frees_at": long["item"]["lease_expires_at"] });
    assert_has(&try_claim(&late, &a).await, named);
}

#[tokio::test]
async fn its_areas_are_reserved() {
    let (world, [in_the_way, elsewhere, late]) = fleet().await;
    let [wide, unrelated, _] = items(&world, [touching("src"), touching("docs"), touching("src/a.rs")]).await;
    let lease = claim(&in_the_way, &wide).await;
    claim_for(&elsewhere, &unrelated, 1_800).await;

    let details = json!({ "held_by": [in_the_way.name], "frees_at": lease["item"]["lease_expires_at"] });
    assert_empty(&late, "the ready work touches areas reserved by APP-A1", details).await;
}

#[tokio::test]
async fn it_is_pinned_to_its_builder() {
    let (world, [builder, late]) = fleet().await;
    let id = world.item(json!({})).await;
    hand_over(&builder, &id).await;
    let until = bounce(&world, &id, "No").await.ok()["reserved_until"].take();

    let details = json!({ "reserved": [{ "id": id, "reserved_for": builder.name, "reserved_until": until }] });
    assert_empty(&late, "bounced work is pinned to its builder for now", details.clone()).await;
    assert_has(&try_claim(&late, &id).await, details);
}
