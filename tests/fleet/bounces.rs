//! A reviewer's bounce, and when its pin drops.

use super::steps::*;

#[tokio::test]
async fn a_bounce_ends_the_review_and_pins_the_item_to_its_last_builder() {
    let (world, [early, last]) = fleet().await;
    let (id, reviewer) = (world.item(json!({})).await, outsider(&world).await);
    claim(&early, &id).await;
    release(&early, &id).await.ok();
    claim_for(&last, &id, 300).await;
    hand_over(&last, &id).await;
    claim_review(&reviewer, json!({ "lease_seconds": 60 })).await;

    let item = send_back(&reviewer, &id).await.ok();

    let expected =
        json!({ "status": "next", "claimed_by": null, "bounce_reason": "No test", "reserved_for": last.name });
    assert_has(&item, expected);
    assert_eq!(seconds_between(&item["updated_at"], &item["reserved_until"]), 300);
    assert_has(&observe(&world, &id).await["comments"][0], json!({ "text": "No test", "author": reviewer.name }));
    assert_eq!(each(&claim_next(&early).await["reserved"], "reserved_for"), json!([last.name]));

    assert_eq!(claim_next(&last).await["brief"]["items"][0]["bounce_reason"], "No test");
    hand_over(&last, &id).await;
    assert_has(&sign_off(&reviewer, &id).await.ok(), json!({ "bounce_reason": null }));
}

#[tokio::test]
async fn a_pin_is_only_for_a_builder_that_can_still_build() {
    let world = World::new().await;
    for (becomes, keeps_it) in [("all-in-one", true), ("reviewer", false), ("planner", false), ("retired", false)] {
        let seat = seat(&world, json!({ "role": "worker" })).await;
        let builder = world.key.register(on(&seat)).await;
        let (before, after) = (built(&world, &builder, json!({})).await, built(&world, &builder, json!({})).await);

        bounce(&world, &before, "No").await.ok();
        match becomes {
            "retired" => revoke(&world, &seat).await,
            role => retask(&world, &builder, role).await,
        };
        bounce(&world, &after, "No").await.ok();

        for id in [before, after] {
            assert_eq!(
                observe(&world, &id).await["reserved_for"],
                json!(keeps_it.then_some(&builder.name)),
                "{becomes}"
            );
        }
    }
}

#[tokio::test]
async fn nothing_is_pinned_to_a_builder_whose_key_was_revoked() {
    let (world, [builder]) = fleet().await;
    let id = built(&world, &builder, json!({})).await;
    let key = text(&world.person.rest("GET", "/api/api-keys", Value::Null).await.ok()["results"][0]["id"]).to_owned();
    world.person.rest("DELETE", &format!("/api/api-keys/{key}"), Value::Null).await.ok();

    let bounced = send_back(&outsider(&world).await, &id).await.ok();

    assert_eq!(bounced["reserved_for"], Value::Null);
}
