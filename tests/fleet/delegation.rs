//! Having an item built elsewhere, on a seat that is bound to it.

use super::steps::*;

/// A project with a planner, and an item that it has delegated.
async fn delegated() -> (World, Agent, String, Value) {
    let (world, [planner]) = fleet().await;
    let id = world.item(touching("src")).await;
    let seat = delegate(&planner, &id, json!({ "note": "Mind the cache", "wave": "one" })).await.ok();
    (world, planner, id, seat)
}

#[tokio::test]
async fn nothing_is_held_until_the_child_registers_and_so_claims() {
    let (world, planner, id, seat) = delegated().await;
    assert_has(&seat, json!({ "id": id, "lane": "backend", "tier": "cheap" }));
    let waiting = observe(&world, &id).await;
    assert_has(&waiting, json!({ "status": "backlog", "claimed_by": null }));
    assert_has(
        &waiting["delegation"],
        json!({ "delegation_id": seat["delegation_id"], "by": planner.name, "agent": null }),
    );

    let child = redeem(&world.key, &seat).await.ok();

    assert_has(&child, json!({ "active_role": "worker", "enrolled": true }));
    assert_has(&child["assigned"], json!({ "id": id, "state": "claimed" }));
    assert_has(&child["assigned"]["item"], json!({ "status": "in_progress", "claimed_by": child["key"] }));
    assert_says(&child["assigned"]["brief"].to_string(), "Mind the cache");
    assert_eq!(observe(&world, &id).await["delegation"]["agent"], child["key"]);
    assert_has(
        history(&world, &id).await.last().unwrap(),
        json!({ "action": "register_agent", "agent": child["key"] }),
    );
    assert_eq!(try_claim(&planner, &world.item(touching("src/a.rs")).await).await["held_by"], json!([child["key"]]));
    assert_eq!(planner.call("retire_wave", json!({ "wave": "one" })).await.ok()["leases_released"], 1);
}

#[tokio::test]
async fn it_is_taken_if_another_agent_has_the_item_its_pin_or_its_areas() {
    for has in ["item", "pin", "areas"] {
        let (world, _, id, seat) = delegated().await;
        let other = world.agent().await;
        match has {
            "item" => claim(&other, &id).await,
            "areas" => claim(&other, &world.item(touching("src/a.rs")).await).await,
            _ => {
                hand_over(&other, &id).await;
                bounce(&world, &id, "No").await.ok()
            }
        };

        let assigned = redeem(&world.key, &seat).await.ok()["assigned"].take();

        assert_has(&assigned, json!({ "id": id, "state": "taken", "held_by": [other.name] }));
        assert_eq!((assigned.get("item"), assigned.get("brief")), (None, None));
        redeem(&world.key, &seat).await.refused("unauthorized");
    }
}

#[tokio::test]
async fn it_is_unavailable_if_closed_in_review_no_longer_ready_or_deleted() {
    let (world, [planner]) = fleet().await;
    for reason in ["done", "cancelled", "review", "waiting", "deleted"] {
        let id = world.item(json!({})).await;
        let seat = delegate(&planner, &id, json!({})).await.ok();
        match reason {
            "deleted" => delete(&world, &id).await,
            "waiting" => drop(world.patch(&id, json!({ "blocker": "Later" })).await),
            status => drop(set_status(&world, &id, status).await),
        }

        let assigned = redeem(&world.key, &seat).await.ok()["assigned"].take();

        assert_has(&assigned, json!({ "state": "unavailable", "held_by": [] }));
        assert_says(text(&assigned["reason"]), reason);
    }
}

#[tokio::test]
async fn a_child_and_a_claim_that_race_never_both_win() {
    let (world, planner, id, seat) = delegated().await;

    let (child, rival) = tokio::join!(redeem(&world.key, &seat), try_claim(&planner, &id));

    assert_eq!(child.ok()["assigned"]["state"], if rival["claimed"] == true { "taken" } else { "claimed" });
}

#[tokio::test]
async fn a_bound_agent_claims_only_its_item_and_again_after_a_bounce() {
    let (world, _, id, seat) = delegated().await;
    let child = world.key.register(on(&seat)).await;
    let other = world.item(json!({ "touchpoints": ["src/a.rs"], "priority": 0 })).await;
    hand_over(&child, &id).await;

    assert_eq!(claim_next(&child).await["claimed"], false);
    assert_says(text(&try_claim(&child, &other).await["reason"]), "your seat is for");
    update(&child, &other, json!({ "status": "review" })).await.refused("conflict");

    bounce(&world, &id, "No").await.ok();
    assert_eq!(child.call("claim_next", json!({ "skip": [id] })).await.ok()["claimed"], false);
    for (tool, taken) in [("claim_cluster", "items"), ("next_cluster", "cluster")] {
        assert_eq!(ids(&child.call(tool, json!({})).await.ok()[taken]), [id.as_str()]);
        release(&child, &id).await.ok();
    }
}

#[tokio::test]
async fn delegating_again_revokes_the_unused_seat_and_its_child_key() {
    let (world, planner, id, first) = delegated().await;
    let child = child_key(&world.key, &first).await;
    let unrelated = delegate(&planner, &world.item(json!({})).await, json!({})).await.ok();

    let second = delegate(&planner, &id, json!({ "seat": false, "tier": "frontier" })).await.ok();

    assert_eq!((second.get("enrolment_code"), second.get("expires_at")), (None, None));
    assert_eq!(redeem(&child, &first).await.status, 401);
    assert_eq!(observe(&world, &id).await["delegation"]["tier"], "frontier");
    redeem(&world.key, &unrelated).await.ok();
}

#[tokio::test]
async fn the_callers_own_lease_or_pin_does_not_stop_its_child() {
    let (world, [parent]) = fleet().await;
    let (held, pinned) = (world.item(json!({})).await, built(&world, &parent, json!({})).await);
    claim(&parent, &held).await;
    bounce(&world, &pinned, "No").await.ok();

    for id in [held, pinned] {
        let seat = delegate(&parent, &id, json!({})).await.ok();
        assert_has(&observe(&world, &id).await, json!({ "status": "next", "claimed_by": null, "reserved_for": null }));
        assert_eq!(redeem(&world.key, &seat).await.ok()["assigned"]["state"], "claimed");
    }
}

#[tokio::test]
async fn only_ready_work_that_nobody_else_holds_can_be_delegated() {
    let (world, [planner, other]) = fleet().await;
    let [held, waiting, blocked, closed] =
        items(&world, [json!({}), json!({ "depends_on": ["0"] }), json!({ "status": "blocked" }), json!({})]).await;
    claim(&other, &held).await;
    set_status(&world, &closed, "done").await;

    for id in [&held, &waiting, &blocked, &closed, &built(&world, &other, json!({})).await] {
        delegate(&planner, id, json!({ "note": "Lost" })).await.refused("conflict");
        assert_has(&observe(&world, id).await, json!({ "delegation": null, "comments": [] }));
    }
    lapse_leases(&world).await;
    delegate(&planner, &held, json!({})).await.ok();
}

#[tokio::test]
async fn delegating_needs_what_minting_a_worker_seat_needs() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    let only_plans = new_key(&world, json!({ "roles": ["planner"] })).await.register(json!({})).await;

    for caller in [&world.key, &only_plans] {
        delegate(caller, &id, json!({})).await.refused("unauthorized");
    }
}

#[tokio::test]
async fn a_deleted_note_is_not_served_again_to_a_retry() {
    let world = World::new().await;
    let (planner, id) = (hinted(&world, "planner").await, world.item(json!({})).await);
    let seat = delegate(&planner, &id, json!({ "note": "Pasted by mistake" })).await.ok();
    let registration = with(on(&seat), json!({ "idempotency_key": "once" }));
    let first = world.key.call("register_agent", registration.clone()).await.ok();
    let comment = text(&first["assigned"]["brief"]["items"][0]["comments"][0]["id"]);

    world.person.rest("DELETE", &format!("/api/items/{id}/comments/{comment}"), json!({ "confirm": true })).await.ok();

    world.key.call("register_agent", registration).await.refused("conflict");
}
