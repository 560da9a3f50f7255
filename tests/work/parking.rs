//! Claims that wait for work.

use std::time::Duration;

use super::steps::*;

/// A parked claim first looks again by itself after five seconds, so one that waits no longer must have been woken.
const WAIT_SECONDS: u32 = 5;

/// Parks a claim, lets `cause` happen, and returns the id of what the claim got.
async fn woken_by<T>(agent: &Agent, tool: &str, cause: impl Future<Output = T>) -> Value {
    assert_eq!(claim_next(agent).await["claimed"], false, "there was work already");
    let (reply, _) = tokio::join!(agent.call(tool, json!({ "wait_seconds": WAIT_SECONDS })), async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        cause.await
    });
    reply.ok()["brief"]["items"][0]["id"].take()
}

async fn wait_for_work(agent: &Agent) -> Value {
    agent.call("claim_next", json!({ "wait_seconds": WAIT_SECONDS })).await.ok()["item"]["id"].take()
}

#[tokio::test]
async fn new_work_wakes_every_claim_tool() {
    let (world, [agent]) = fleet().await;

    assert_eq!(woken_by(&agent, "claim_next", world.item(json!({}))).await, "APP-1");
    assert_eq!(woken_by(&agent, "claim_cluster", plan(&world, [json!({})])).await, "APP-2");
    assert_eq!(woken_by(&agent, "next_cluster", world.item(json!({}))).await, "APP-3");
}

#[tokio::test]
async fn an_edit_that_makes_its_item_claimable_wakes_a_claim() {
    let (world, [agent]) = fleet().await;
    let epic = world.item(json!({ "blocker": "Later" })).await;
    for (stuck, freed) in [
        (json!({ "blocker": "Later" }), json!({ "blocker": "" })),
        (json!({ "status": "blocked" }), json!({ "status": "backlog" })),
        (json!({ "status": "done" }), json!({ "status": "next" })),
        (json!({ "parent": epic }), json!({ "parent": "" })),
    ] {
        let id = world.item(json!({})).await;
        world.patch(&id, stuck).await;
        assert_eq!(woken_by(&agent, "claim_next", world.patch(&id, freed.clone())).await, id, "{freed}");
    }
}

#[tokio::test]
async fn the_end_of_a_dependency_wakes_a_claim() {
    let (world, [agent]) = fleet().await;
    let [closed, unlinked, deleted] = items(&world, [(); 3].map(|()| json!({ "status": "blocked" }))).await;
    let [a, b, c] = items(&world, [&closed, &unlinked, &deleted].map(|id| json!({ "depends_on": [id] }))).await;

    assert_eq!(woken_by(&agent, "claim_next", set_status(&world, &closed, "done")).await, a);
    assert_eq!(woken_by(&agent, "claim_next", unlink(&world, &b, &unlinked)).await, b);
    assert_eq!(woken_by(&agent, "claim_next", delete(&world, &deleted)).await, c);
}

#[tokio::test]
async fn a_freed_lease_or_reservation_wakes_a_claim() {
    let (world, [holder, agent]) = fleet().await;
    let held = plan(&world, ["a", "b", "c", "d"].map(touching)).await;
    for id in &held {
        claim(&holder, id).await;
    }
    let [behind_b, behind_c, behind_d] = items(&world, ["b", "c", "d"].map(touching)).await;

    assert_eq!(woken_by(&agent, "claim_next", release(&holder, &held[0])).await, held[0]);
    assert_eq!(woken_by(&agent, "claim_next", hand_over(&holder, &held[1])).await, behind_b);
    assert_eq!(woken_by(&agent, "claim_next", update(&holder, &held[2], touching("e"))).await, behind_c);
    assert_eq!(woken_by(&agent, "claim_next", delete(&world, &held[3])).await, behind_d);
}

#[tokio::test]
async fn a_bounce_wakes_the_builder_and_the_end_of_its_pin_wakes_others() {
    let (world, [builder, other]) = fleet().await;
    let [first, second] = items(&world, [json!({}), json!({})]).await;
    claim_for(&builder, &second, 1).await;
    hand_over(&builder, &second).await;
    hand_over(&builder, &first).await;

    assert_eq!(woken_by(&builder, "claim_next", bounce(&world, &first, "No")).await, first);

    bounce(&world, &second, "No").await.ok();
    assert_eq!(wait_for_work(&other).await, second);
}

#[tokio::test]
async fn a_lapse_wakes_a_claim_whatever_else_is_in_the_way() {
    let (world, [steady, gone, agent]) = fleet().await;
    let [wide, _, abandoned] = items(&world, [touching("src"), touching("src/a.rs"), touching("docs")]).await;
    claim(&steady, &wide).await;
    claim_for(&gone, &abandoned, 1).await;

    assert_eq!(wait_for_work(&agent).await, abandoned);
}

#[tokio::test]
async fn a_claim_of_a_named_item_waits_for_that_item() {
    let (world, [gone, agent]) = fleet().await;
    let [_, wanted] = items(&world, [json!({}), json!({})]).await;
    claim_for(&gone, &wanted, 1).await;

    let reply = agent.call("claim_next", json!({ "id": wanted, "wait_seconds": 1_000 })).await.ok();

    assert_has(&reply["item"], json!({ "id": wanted, "claimed_by": agent.name }));
}

#[tokio::test]
async fn a_wait_that_runs_out_is_an_empty_claim() {
    let (_world, [agent]) = fleet().await;

    let reply = agent.call("claim_next", json!({ "wait_seconds": 1 })).await.ok();

    assert_has(&reply, json!({ "claimed": false, "reason": "there is no open work" }));
}

#[tokio::test]
async fn a_crowd_of_parked_claims_shares_out_new_work() {
    let (world, agents) = fleet::<24>().await;
    let claims = agents.iter().map(|agent| agent.call("claim_next", json!({ "wait_seconds": 25 })));

    let (replies, mut created) = tokio::join!(join_all(claims), plan(&world, vec![json!({}); 24]));

    let mut claimed = ids(&replies.into_iter().map(|reply| reply.ok()["item"].take()).collect());
    claimed.sort();
    created.sort();
    assert_eq!(claimed, created);
}
