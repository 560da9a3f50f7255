//! Large work needs proof that its tests can fail.

use super::steps::*;

fn receipt(tests_failed: i32) -> Value {
    json!({ "evidence": [{ "kind": "sabotage", "claim": "It stops", "mutation": "No limit", "tests_failed": tests_failed }] })
}

async fn sign_off_with(reviewer: &Agent, id: &str, evidence: Value) -> Reply {
    reviewer.call("sign_off", with(json!({ "id": id }), evidence)).await
}

/// An item of effort 3 in review, with its builder and an independent reviewer.
async fn large() -> (World, String, Agent, Agent) {
    let (world, [builder]) = fleet().await;
    let (id, reviewer) = (built(&world, &builder, json!({ "effort": 3 })).await, outsider(&world).await);
    (world, id, builder, reviewer)
}

#[tokio::test]
async fn a_sign_off_needs_a_complete_receipt_with_a_failed_test() {
    let (world, id, _, reviewer) = large().await;
    assert_eq!(claim_review(&reviewer, json!({})).await["sabotage_required"], true);

    let other_kind = json!({ "evidence": [{ "kind": "test", "detail": "All pass", "tests_failed": 1 }] });
    for evidence in [json!({}), other_kind] {
        assert_says(&sign_off_with(&reviewer, &id, evidence).await.refused("conflict"), "needs a sabotage receipt");
    }
    assert_says(&sign_off_with(&reviewer, &id, receipt(0)).await.refused("conflict"), "bounce it");
    sign_off_with(&reviewer, &id, receipt(-1)).await.refused("validation");
    for field in ["claim", "mutation", "tests_failed"] {
        let mut incomplete = receipt(1);
        incomplete["evidence"][0][field].take();
        sign_off_with(&reviewer, &id, incomplete).await.refused("validation");
    }
    assert_has(&observe(&world, &id).await, json!({ "status": "review", "evidence": [] }));

    assert_eq!(sign_off_with(&reviewer, &id, receipt(1)).await.ok()["status"], "done");
}

#[tokio::test]
async fn status_done_meets_the_same_gate_and_cannot_lower_the_effort_past_it() {
    let (_world, id, _, reviewer) = large().await;

    update(&reviewer, &id, json!({ "status": "done", "effort": 0 })).await.refused("conflict");

    update(&reviewer, &id, with(json!({ "status": "done" }), receipt(2))).await.ok();
}

#[tokio::test]
async fn the_gate_follows_the_highest_effort_since_the_first_claim() {
    let (world, [builder]) = fleet().await;
    let reviewer = outsider(&world).await;
    // Before the claim, at the claim, while it is built, at the handover, and in review.
    for (efforts, code) in [
        ([2, 2, 2, 2, 2], "accepted"),
        ([8, 2, 2, 2, 2], "accepted"),
        ([0, 3, 0, 0, 0], "conflict"),
        ([0, 0, 3, 0, 0], "conflict"),
        ([0, 0, 0, 0, 3], "conflict"),
    ] {
        let id = world.item(json!({ "effort": efforts[0] })).await;
        let size = async |step: usize| update(&builder, &id, json!({ "effort": efforts[step] })).await.ok();
        size(1).await;
        claim(&builder, &id).await;
        size(2).await;
        size(3).await;
        hand_over(&builder, &id).await;
        size(4).await;

        assert_eq!(sign_off(&reviewer, &id).await.code(), code, "{efforts:?}");
    }
}

#[tokio::test]
async fn a_builders_receipt_never_counts_and_anyone_elses_does() {
    let (world, [builder, bystander]) = fleet().await;
    let (id, reviewer) = (world.item(json!({ "effort": 3 })).await, outsider(&world).await);
    update(&builder, &id, with(json!({ "status": "review" }), receipt(1))).await.ok();
    update(&builder, &id, receipt(1)).await.ok();
    sign_off(&reviewer, &id).await.refused("conflict");

    update(&bystander, &id, receipt(0)).await.ok();
    assert_says(&sign_off(&reviewer, &id).await.refused("conflict"), "bounce it");

    update(&bystander, &id, receipt(1)).await.ok();
    assert_eq!(claim_review(&reviewer, json!({})).await["sabotage_required"], false);
    sign_off(&reviewer, &id).await.ok();
}

#[tokio::test]
async fn a_receipt_from_before_the_last_handover_does_not_count() {
    let (_world, id, builder, reviewer) = large().await;
    reviewer.call("bounce", with(json!({ "id": id, "reason": "Rename it" }), receipt(1))).await.ok();
    hand_over(&builder, &id).await;
    sign_off(&reviewer, &id).await.refused("conflict");

    update(&reviewer, &id, receipt(1)).await.ok();
    update(&builder, &id, json!({ "status": "in_progress" })).await.ok();
    hand_over(&builder, &id).await;
    sign_off(&reviewer, &id).await.refused("conflict");
}

#[tokio::test]
async fn a_reviewer_whose_key_has_the_builders_name_can_bring_a_receipt() {
    let world = World::new().await;
    let id = built(&world, &world.key, json!({ "effort": 3 })).await;

    sign_off_with(&new_key(&world, json!({ "name": world.key.name })).await, &id, receipt(1)).await.ok();
}

#[tokio::test]
async fn a_person_needs_no_receipt() {
    let (world, id, ..) = large().await;

    assert_eq!(world.person.rest("POST", &format!("/api/items/{id}/sign-off"), json!({})).await.ok()["status"], "done");
}

#[tokio::test]
async fn a_builder_gives_no_receipt_by_leaving_out_its_agent_id_or_through_a_subagent() {
    let (world, id, builder, reviewer) = large().await;
    let subagent = world.key.register(json!({ "parent_agent_id": builder.name })).await;

    for author in [&world.key, &subagent] {
        update(author, &id, receipt(1)).await.ok();
        sign_off(&reviewer, &id).await.refused("conflict");
    }

    update(&world.agent().await, &id, receipt(1)).await.ok();
    sign_off(&reviewer, &id).await.ok();
}

#[tokio::test]
async fn work_that_a_person_put_in_review_keeps_its_gate_when_the_effort_is_lowered() {
    let world = World::new().await;
    let id = world.item(json!({ "effort": 5 })).await;
    world.patch(&id, json!({ "status": "review" })).await;

    update(&outsider(&world).await, &id, json!({ "status": "done", "effort": 0 })).await.refused("conflict");
}
