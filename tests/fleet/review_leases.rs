//! `claim_review`: which item a reviewer gets, and for how long.

use super::steps::*;

async fn next_review(reviewer: &Agent) -> Value {
    claim_review(reviewer, json!({})).await["item"]["id"].take()
}

async fn why_none(reviewer: &Agent, arguments: Value) -> String {
    let reply = claim_review(reviewer, arguments).await;
    assert_has(&reply, json!({ "claimed": false, "item": null }));
    text(&reply["reason"]).to_owned()
}

#[tokio::test]
async fn a_reviewer_gets_what_has_waited_longest_with_what_it_needs() {
    let world = World::new().await;
    let (builder, reviewer) = (world.key.register(json!({ "branch": "work" })).await, outsider(&world).await);
    let [urgent, first] = items(&world, [json!({ "priority": 0 }), json!({ "description": "Retry" })]).await;
    hand_over(&builder, &first).await;
    hand_over(&builder, &urgent).await;

    let reply = claim_review(&reviewer, json!({ "lease_seconds": 600 })).await;

    let expected =
        json!({ "claimed": true, "branch": "work", "worker_agent": builder.name, "sabotage_required": false });
    assert_has(&reply, expected);
    assert_has(&reply["item"], json!({ "id": first, "status": "review", "claimed_by": reviewer.name }));
    assert_eq!(seconds_between(&reply["item"]["updated_at"], &reply["item"]["lease_expires_at"]), 600);
    assert_eq!(reply["brief"]["items"][0]["description"], "Retry");
    assert_has(&heartbeat(&reviewer, &first).await.ok(), json!({ "state": "reviewing", "holdings": [first] }));
    assert_eq!(observe(&world, &first).await["builders"], json!([builder.name]));
}

#[tokio::test]
async fn a_reviewer_holds_one_at_a_time() {
    let (world, [builder]) = fleet().await;
    let reviewer = outsider(&world).await;
    let (first, second) = (built(&world, &builder, json!({})).await, built(&world, &builder, json!({})).await);

    assert_eq!(join_all((0..4).map(|_| next_review(&reviewer))).await, [first.as_str(); 4]);

    for (arguments, holdings) in [
        (json!({ "skip": [first] }), json!([second])),
        (json!({}), json!([second])),
        (json!({ "id": first }), json!([first])),
        (json!({ "skip": [first, second] }), json!([])),
    ] {
        claim_review(&reviewer, arguments.clone()).await;
        assert_eq!(pulse(&reviewer).await["holdings"], holdings, "after {arguments}");
    }
}

#[tokio::test]
async fn racing_reviewers_get_different_items() {
    let (world, [builder]) = fleet().await;
    let mut waiting = join_all((0..8).map(|_| built(&world, &builder, json!({})))).await;
    let reviewers = join_all((0..8).map(|_| seated(&world, "reviewer"))).await;

    let mut taken = join_all(reviewers.iter().map(next_review)).await;

    taken.sort_by_key(Value::to_string);
    waiting.sort();
    assert_eq!(taken, waiting);
}

#[tokio::test]
async fn an_empty_claim_says_which_case_it_is() {
    let (world, [builder, twin]) = fleet().await;
    let (reviewer, late) = (outsider(&world).await, outsider(&world).await);
    let id = world.item(json!({})).await;
    let named = json!({ "id": id });
    assert_says(&why_none(&reviewer, json!({})).await, "nothing waits");
    assert_says(&why_none(&reviewer, named.clone()).await, "not in review");

    hand_over(&builder, &id).await;
    for arguments in [json!({}), named.clone()] {
        assert_says(&why_none(&builder, arguments.clone()).await, "you built it");
        assert_says(&why_none(&twin, arguments).await, "needs a seat");
    }
    assert_says(&why_none(&reviewer, json!({ "skip": [id] })).await, "skip");

    next_review(&reviewer).await;
    assert_says(&why_none(&late, json!({})).await, "other reviewers hold");
    assert_says(&why_none(&late, named).await, &reviewer.name);
    late.call("claim_review", json!({ "id": "APP-99" })).await.refused("not_found");
}

#[tokio::test]
async fn a_lapsed_review_revives_until_another_reviewer_takes_it() {
    let (world, [builder]) = fleet().await;
    let (slow, other) = (outsider(&world).await, outsider(&world).await);
    let id = built(&world, &builder, json!({})).await;
    next_review(&slow).await;

    lapse_leases(&world).await;
    assert_eq!(pulse(&slow).await["holdings"], json!([id]));
    assert_eq!(next_review(&other).await, Value::Null);

    lapse_leases(&world).await;
    assert_eq!(next_review(&other).await, id);
    for reply in [heartbeat(&slow, &id).await, release(&slow, &id).await, sign_off(&slow, &id).await] {
        assert_says(&reply.refused("conflict"), &other.name);
    }
}

#[tokio::test]
async fn any_call_renews_a_review() {
    let (world, [builder]) = fleet().await;
    let (reviewer, id) = (outsider(&world).await, built(&world, &builder, json!({})).await);
    let granted = claim_review(&reviewer, json!({})).await["item"].take();
    age(&world, "items", "lease_expires_at", "30 minutes").await;

    reviewer.call("search_items", json!({})).await.ok();

    assert!(time(&observe(&world, &id).await["lease_expires_at"]) > time(&granted["lease_expires_at"]));
}

#[tokio::test]
async fn a_reviewers_release_leaves_the_item_in_review() {
    let (world, [builder]) = fleet().await;
    let (reviewer, other) = (outsider(&world).await, outsider(&world).await);
    let id = built(&world, &builder, json!({})).await;
    next_review(&reviewer).await;

    let item = reviewer.call("release_item", json!({ "id": id, "to_status": "blocked", "reason": "No time" })).await;

    assert_has(
        &item.ok(),
        json!({ "status": "review", "claimed_by": null, "blocker": null, "built_by": builder.name }),
    );
    assert_eq!(next_review(&other).await, id);
}

#[tokio::test]
async fn a_review_reserves_no_areas_and_keeps_the_builder_from_taking_it_back() {
    let (world, [builder, other]) = fleet().await;
    let id = built(&world, &builder, touching("src")).await;
    next_review(&outsider(&world).await).await;

    update(&builder, &id, json!({ "status": "in_progress" })).await.refused("conflict");
    let neighbour = world.item(touching("src/a.rs")).await;
    claim(&other, &neighbour).await;

    release(&other, &neighbour).await.ok();
    lapse_leases(&world).await;
    assert_eq!(update(&builder, &id, json!({ "status": "in_progress" })).await.ok()["claimed_by"], builder.name);
}

async fn of_vendor(key: &Agent, vendor: &str) -> Agent {
    key.register(json!({ "capabilities": { "vendor": vendor } })).await
}

#[tokio::test]
async fn another_vendors_work_goes_first_and_the_same_vendors_is_not_refused() {
    let (world, [undeclared]) = fleet().await;
    let reviewer = of_vendor(&new_key(&world, json!({})).await, "acme").await;
    let mut waiting = Vec::new();
    for builder in [of_vendor(&world.key, " ACME").await, undeclared, of_vendor(&world.key, "other").await] {
        waiting.push(built(&world, &builder, json!({})).await);
    }

    for index in [2, 0, 1] {
        assert_eq!(next_review(&reviewer).await, waiting[index]);
        sign_off(&reviewer, &waiting[index]).await.ok();
    }
}

#[tokio::test]
async fn past_the_oldest_200_only_a_reviewer_who_can_take_none_of_them_reads_on() {
    let world = World::new().await;
    let (prolific, other) = (of_vendor(&world.key, "acme").await, of_vendor(&world.key, "other").await);
    let many = plan(&world, vec![json!({}); 200]).await;
    for id in &many {
        hand_over(&prolific, id).await;
    }
    let newest = built(&world, &other, json!({})).await;

    assert_eq!(next_review(&of_vendor(&new_key(&world, json!({})).await, "acme").await).await, many[0]);
    assert_eq!(next_review(&prolific).await, newest);
}
