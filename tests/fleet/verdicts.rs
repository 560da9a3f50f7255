//! The gates that a sign-off and a bounce pass, in their order.

use super::steps::*;

#[tokio::test]
async fn each_gate_is_reached_only_past_the_ones_before() {
    let (world, [builder]) = fleet().await;
    let (worker, holder, other) = (hinted(&world, "worker").await, outsider(&world).await, outsider(&world).await);
    let id = world.item(json!({ "effort": 3 })).await;
    let refused = async |agent: &Agent, code: &str, cause: &str| {
        let done = update(agent, &id, json!({ "status": "done" })).await;
        for reply in [sign_off(agent, &id).await, send_back(agent, &id).await, done] {
            assert_says(&reply.refused(code), cause);
        }
    };

    claim(&builder, &id).await;
    refused(&worker, "unauthorized", "reviewer role").await;
    refused(&builder, "conflict", "not in review").await;

    hand_over(&builder, &id).await;
    claim_review(&holder, json!({})).await;
    refused(&builder, "unauthorized", "you built it").await;
    refused(&other, "conflict", &format!("{} is reviewing", holder.name)).await;

    assert_says(&sign_off(&holder, &id).await.refused("conflict"), "sabotage");
    send_back(&holder, &id).await.ok();
}

#[tokio::test]
async fn a_sign_off_needs_no_lease_and_keeps_its_evidence() {
    let (world, [builder]) = fleet().await;
    let (reviewer, id) = (outsider(&world).await, built(&world, &builder, json!({})).await);
    let after = world.item(json!({ "depends_on": [id] })).await;
    let body = json!({ "agent_id": reviewer.agent_id, "evidence": [{ "kind": "test", "detail": "12 pass" }] });

    let item = reviewer.rest("POST", &format!("/api/items/{id}/sign-off"), body).await.ok();

    assert_has(&item, json!({ "status": "done", "built_by": builder.name, "reviewed_by": reviewer.name }));
    assert_has(&item["evidence"][0], json!({ "detail": "12 pass", "by": reviewer.name }));
    claim(&builder, &after).await;
}

#[tokio::test]
async fn of_racing_verdicts_exactly_one_wins() {
    let (world, [builder]) = fleet().await;
    let reviewers = join_all((0..6).map(|_| seated(&world, "reviewer"))).await;
    for round in 0..2 {
        let id = built(&world, &builder, json!({})).await;
        let signs = |index: usize| index % 2 == round;

        let replies = join_all(reviewers.iter().enumerate().map(async |(index, reviewer)| match signs(index) {
            true => sign_off(reviewer, &id).await,
            false => send_back(reviewer, &id).await,
        }))
        .await;

        assert_eq!(codes(&replies), [vec!["accepted"], vec!["conflict"; 5]].concat());
        let winner = replies.iter().position(Reply::is_ok).unwrap();
        assert_eq!(observe(&world, &id).await["status"], if signs(winner) { "done" } else { "next" });
    }
}

#[tokio::test]
async fn a_person_overrules_a_review_lease() {
    let (world, [builder]) = fleet().await;
    let (reviewer, id) = (outsider(&world).await, built(&world, &builder, json!({})).await);
    claim_review(&reviewer, json!({})).await;

    assert_has(&bounce(&world, &id, "No").await.ok(), json!({ "status": "next", "claimed_by": null }));

    sign_off(&reviewer, &id).await.refused("conflict");
}

#[tokio::test]
async fn the_branch_that_was_handed_over_is_the_one_that_is_done() {
    let (world, [builder]) = fleet().await;
    let (id, reviewer) = (built(&world, &builder, json!({})).await, outsider(&world).await);
    update(&builder, &id, json!({ "branch": "forgotten" })).await.ok();

    update(&builder, &id, json!({ "branch": "swapped" })).await.refused("conflict");
    update(&reviewer, &id, json!({ "status": "done", "branch": "reviewers-own" })).await.refused("conflict");
    sign_off(&reviewer, &id).await.ok();
    update(&builder, &id, json!({ "branch": "swapped" })).await.refused("conflict");

    assert_eq!(world.details(&id).await["branch"], "forgotten");
}
