//! Handing work over, and a person's verdict on it.

use super::steps::*;

#[tokio::test]
async fn a_builder_cannot_finish_its_own_work_and_is_told_where_a_person_can() {
    let (world, [builder]) = fleet().await;
    let id = world.item(json!({})).await;
    claim(&builder, &id).await;
    hand_over(&builder, &id).await;

    let refusal = update(&builder, &id, json!({ "status": "done" })).await.refused("unauthorized");

    assert_says(&refusal, &format!("/o/{}/items/{id}", world.person.handle));
    let accepted = json!({ "built_by": builder.name, "reviewed_by": world.person.handle, "independence": "human" });
    assert_has(&set_status(&world, &id, "done").await, accepted);
    assert_has(&set_status(&world, &id, "next").await, json!({ "reviewed_by": null, "independence": null }));
}

#[tokio::test]
async fn handing_over_records_the_branch_given_or_else_the_registered_one() {
    let world = World::new().await;
    let builder = world.key.register(json!({ "branch": "registered" })).await;
    let [plain, named] = items(&world, [json!({}), json!({})]).await;
    claim(&builder, &plain).await;

    assert_has(&hand_over(&builder, &plain).await, json!({ "branch": "registered", "built_by": builder.name }));
    let given = update(&builder, &named, json!({ "status": "review", "branch": "given" })).await.ok();
    assert_has(&given, json!({ "branch": "given", "built_by": builder.name }));
    assert_eq!(world.details(&named).await["builders"], json!([builder.name]));
}

#[tokio::test]
async fn a_bounce_returns_the_item_with_its_reason_until_it_is_done() {
    let (world, [builder]) = fleet().await;
    let id = world.item(json!({})).await;
    hand_over(&builder, &id).await;
    bounce(&world, &id, " ").await.refused("validation");

    assert_has(&bounce(&world, &id, "No test").await.ok(), json!({ "status": "next", "bounce_reason": "No test" }));

    assert_has(&world.details(&id).await["comments"][0], json!({ "text": "No test", "author": world.person.handle }));
    assert_eq!(claim(&builder, &id).await["item"]["bounce_reason"], "No test");
    bounce(&world, &id, "Too early").await.refused("conflict");
    assert_eq!(hand_over(&builder, &id).await["bounce_reason"], "No test");
    assert_has(&set_status(&world, &id, "done").await, json!({ "bounce_reason": null }));
}

#[tokio::test]
async fn of_racing_bounces_exactly_one_is_accepted() {
    let (world, [builder]) = fleet().await;
    let id = world.item(json!({})).await;
    hand_over(&builder, &id).await;

    let replies = join_all((0..6).map(|_| bounce(&world, &id, "No"))).await;

    assert_eq!(replies.iter().filter(|reply| reply.is_ok()).count(), 1);
    assert_eq!(each(&world.details(&id).await["comments"], "text"), json!(["No"]));
}

#[tokio::test]
async fn a_pin_lasts_one_lease_and_at_most_fifteen_minutes() {
    let (world, [builder]) = fleet().await;
    for (lease, pin) in [(120, 120), (3_600, 900)] {
        let id = world.item(json!({})).await;
        claim_for(&builder, &id, lease).await;
        hand_over(&builder, &id).await;

        let item = bounce(&world, &id, "No").await.ok();

        assert_eq!(item["reserved_for"], builder.name);
        assert_eq!(seconds_between(&item["updated_at"], &item["reserved_until"]), pin);
    }
}

#[tokio::test]
async fn a_pinned_item_comes_first_for_its_builder_and_is_closed_to_others() {
    let (world, [builder, other]) = fleet().await;
    let [pinned, urgent] = items(&world, [json!({ "priority": 4 }), json!({ "priority": 0 })]).await;
    hand_over(&builder, &pinned).await;
    bounce(&world, &pinned, "No").await.ok();

    assert_eq!(other.call("suggest_next", json!({})).await.ok()["item"]["id"], urgent);
    assert_eq!(try_claim(&other, &pinned).await["claimed"], false);
    assert_says(&update(&other, &pinned, json!({ "status": "review" })).await.refused("conflict"), "pinned");

    assert_eq!(builder.call("suggest_next", json!({})).await.ok()["item"]["id"], pinned);
    assert_has(
        &claim_next(&builder).await["item"],
        json!({ "id": pinned, "reserved_for": null, "reserved_until": null }),
    );
}

#[tokio::test]
async fn moving_a_pinned_item_within_the_queue_keeps_the_pin() {
    let (world, [builder, other]) = fleet().await;
    let id = world.item(json!({})).await;
    hand_over(&builder, &id).await;
    bounce(&world, &id, "No").await.ok();

    for status in ["backlog", "blocked", "next"] {
        assert_eq!(update(&other, &id, json!({ "status": status })).await.ok()["reserved_for"], builder.name);
        assert_eq!(try_claim(&other, &id).await["claimed"], false);
    }
    assert_has(&set_status(&world, &id, "cancelled").await, json!({ "reserved_for": null }));
}

#[tokio::test]
async fn a_pin_reserves_no_areas_and_opens_to_everyone_when_it_ends() {
    let (world, [builder, other]) = fleet().await;
    let [long, neighbour, short] = items(&world, [touching("src"), touching("src/a.rs"), json!({})]).await;
    claim_for(&builder, &short, 1).await;
    for id in [&long, &short] {
        hand_over(&builder, id).await;
        bounce(&world, id, "No").await.ok();
    }

    claim(&other, &neighbour).await;
    assert_eq!(try_claim(&builder, &long).await["held_by"], json!([other.name]));
    lapse().await;

    assert_has(&world.details(&short).await, json!({ "reserved_for": null, "reserved_until": null }));
    assert_eq!(claim_next(&other).await["item"]["id"], short);
    assert_eq!(world.details(&short).await["builders"], json!([builder.name, other.name]));
}

#[tokio::test]
async fn work_that_no_agent_built_is_bounced_without_a_pin() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    set_status(&world, &id, "review").await;

    assert_has(&bounce(&world, &id, "No").await.ok(), json!({ "status": "next", "reserved_for": null }));
}
