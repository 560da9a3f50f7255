//! Renewal, lapse, revival, fencing and release.

use super::steps::*;

async fn expiry(world: &World, id: &str) -> Value {
    observe(world, id).await["lease_expires_at"].take()
}

#[tokio::test]
async fn any_accepted_call_of_a_registered_agent_renews_all_its_leases_quietly() {
    let (world, [agent]) = fleet().await;
    let [a, b, fresh] = items(&world, [json!({}), json!({}), json!({})]).await;
    claim(&agent, &fresh).await;
    claim_for(&agent, &a, 5).await;
    claim_for(&agent, &b, 8).await;
    let before = join_all([&a, &b, &fresh].map(|id| observe(&world, id))).await;
    lapse().await;

    agent.call("get_item_details", json!({ "id": "APP-99" })).await.refused("not_found");
    assert_eq!(expiry(&world, &a).await, before[0]["lease_expires_at"], "a refused call renewed it");
    agent.call("get_context", json!({})).await.ok();

    let after = join_all([&a, &b, &fresh].map(|id| observe(&world, id))).await;
    assert!(seconds_between(&before[0]["lease_expires_at"], &after[0]["lease_expires_at"]) >= 1);
    assert_eq!(
        seconds_between(&after[0]["lease_expires_at"], &after[1]["lease_expires_at"]),
        3,
        "each has its own length"
    );
    assert_eq!(after[2], before[2], "it is within its first tenth");
    assert_has(&after[0], json!({ "version": 2, "updated_at": before[0]["updated_at"] }));
    assert_eq!(actions(&world, &a).await, json!(["plan_items", "claim_next"]));
}

#[tokio::test]
async fn an_unregistered_caller_renews_only_the_item_that_it_names() {
    let world = World::new().await;
    let [beaten, commented, forgotten] = items(&world, [json!({}), json!({}), json!({})]).await;
    for id in [&beaten, &commented, &forgotten] {
        claim_for(&world.key, id, 1).await;
    }
    let before = expiry(&world, &forgotten).await;
    lapse().await;

    assert_has(&world.key.call("heartbeat", json!({})).await.ok(), json!({ "holdings": [], "state": "idle" }));
    assert_eq!(heartbeat(&world.key, &beaten).await.ok()["holdings"], json!([beaten]));
    comment(&world.key, &commented, "Still here").await;

    assert!(time(&expiry(&world, &commented).await) > time(&before));
    assert_eq!(expiry(&world, &forgotten).await, before);
}

#[tokio::test]
async fn a_heartbeat_reports_what_the_caller_holds() {
    let (world, [holder, other]) = fleet().await;
    let [held, free] = items(&world, [json!({}), json!({})]).await;
    claim(&holder, &held).await;

    let pulse = heartbeat(&holder, &held).await.ok();

    assert_has(&pulse, json!({ "state": "working", "holdings": [held] }));
    assert_has(&pulse, json!({ "heartbeat_interval_seconds": 50, "presence_ttl_seconds": 150 }));
    assert_eq!(pulse["item"]["claimed_by"], holder.name);
    assert_has(&other.call("heartbeat", json!({})).await.ok(), json!({ "state": "idle", "holdings": [] }));
    assert_says(&heartbeat(&other, &held).await.refused("conflict"), &holder.name);
    heartbeat(&holder, &free).await.refused("conflict");
    heartbeat(&world.key, &held).await.refused("conflict");
}

#[tokio::test]
async fn a_lapse_frees_the_item_and_its_areas_with_no_write() {
    let (world, [gone, other]) = fleet().await;
    let [item, wide, inside] = items(&world, [json!({}), touching("src"), touching("src/a.rs")]).await;
    claim_for(&gone, &item, 1).await;
    claim_for(&gone, &wide, 1).await;
    lapse().await;

    assert_eq!(ids(&backlog(&world).await), [&*item, &wide, &inside]);
    claim(&other, &inside).await;
    assert_has(&observe(&world, &wide).await, json!({ "status": "in_progress", "version": 2 }));
    assert_eq!(actions(&world, &wide).await, json!(["plan_items", "claim_next"]));
    assert_has(&claim_next(&other).await["item"], json!({ "id": item, "claimed_by": other.name }));
}

#[tokio::test]
async fn the_holders_next_call_revives_every_lapsed_lease_of_a_cluster() {
    let (world, [agent]) = fleet().await;
    let [a, b, c, d] = items(&world, ["src", "src", "docs", "docs"].map(touching)).await;
    for (caller, skip) in [(&agent, [&c, &d]), (&world.key, [&a, &b])] {
        caller.call("claim_cluster", json!({ "lease_seconds": 1, "skip": skip })).await.ok();
    }
    lapse().await;

    assert_eq!(agent.call("heartbeat", json!({})).await.ok()["holdings"], json!([a, b]));
    for id in [&c, &d] {
        assert_has(
            &heartbeat(&world.key, id).await.ok()["item"],
            json!({ "claimed_by": world.key.name, "version": 2 }),
        );
    }
}

#[tokio::test]
async fn a_lease_stays_lapsed_once_its_areas_are_taken_but_can_still_be_ended() {
    let (world, [slow, other]) = fleet().await;
    let [built, dropped, untouched, wide] = items(&world, ["src/a.rs", "src/b.rs", "docs", "src"].map(touching)).await;
    for id in [&built, &dropped, &untouched] {
        claim_for(&slow, id, 1).await;
    }
    lapse().await;
    claim(&other, &wide).await;

    assert_says(&heartbeat(&slow, &built).await.refused("conflict"), "lapsed");
    assert_eq!(slow.call("heartbeat", json!({})).await.ok()["holdings"], json!([untouched]));
    assert_eq!(try_claim(&slow, &built).await["held_by"], json!([other.name]));
    update(&slow, &built, json!({ "status": "in_progress" })).await.refused("conflict");

    assert_has(&hand_over(&slow, &built).await, json!({ "status": "review", "built_by": slow.name }));
    assert_eq!(release(&slow, &dropped).await.ok()["status"], "next");
}

#[tokio::test]
async fn a_revival_and_a_rival_claim_never_both_succeed() {
    let (world, agents) = fleet::<16>().await;
    let (holders, rivals) = agents.split_at(8);
    let created = plan(&world, (0..16).map(|n| touching(&format!("dir{}", n % 8)))).await;
    join_all(holders.iter().zip(&created).map(|(holder, id)| claim_for(holder, id, 1))).await;
    lapse().await;

    let races = (0..8).map(async |n| {
        // Half of the rivals want the item itself, and half only its area.
        let wanted = &created[n + 8 * (n % 2)];
        tokio::join!(heartbeat(&holders[n], &created[n]), try_claim(&rivals[n], wanted))
    });

    for (revival, rival) in join_all(races).await {
        if !revival.is_ok() {
            assert_eq!((revival.code(), &rival["claimed"]), ("conflict", &json!(true)));
        } else if rival["claimed"] == true {
            assert!(time(&rival["item"]["updated_at"]) >= time(&revival.body["item"]["lease_expires_at"]));
        }
    }
}

#[tokio::test]
async fn an_earlier_holder_is_fenced_off_until_the_later_claim_is_over() {
    let (world, [earlier, later]) = fleet().await;
    let id = world.item(json!({})).await;
    claim_for(&earlier, &id, 1).await;
    lapse().await;
    claim(&later, &id).await;

    for status in ["in_progress", "review"] {
        update(&later, &id, json!({ "status": status })).await.ok();
        for refused in [
            heartbeat(&earlier, &id).await,
            release(&earlier, &id).await,
            update(&earlier, &id, json!({ "title": "Stale" })).await,
            update(&earlier, &id, json!({ "status": "in_progress" })).await,
            update(&earlier, &id, json!({ "status": "review" })).await,
        ] {
            assert_says(&refused.refused("conflict"), &later.name);
        }
        comment(&earlier, &id, "What I learned").await;
    }

    set_status(&world, &id, "next").await;
    update(&earlier, &id, json!({ "title": "Fresh" })).await.ok();
    claim(&earlier, &id).await;
    update(&later, &id, json!({ "title": "Stale" })).await.refused("conflict");
    assert_eq!(world.details(&id).await["builders"], json!([later.name, earlier.name]));
}

#[tokio::test]
async fn others_may_edit_a_held_item_but_not_what_its_holder_works_from() {
    let (world, [holder, other]) = fleet().await;
    let id = world.item(json!({})).await;
    claim(&holder, &id).await;

    for fields in [touching("src"), json!({ "branch": "b" }), json!({ "evidence": [{ "detail": "Ran" }] })] {
        assert_says(&update(&other, &id, fields.clone()).await.refused("conflict"), &holder.name);
        update(&world.key, &id, fields.clone()).await.refused("conflict");
        update(&holder, &id, fields).await.ok();
    }
    let open_to_all = json!({ "title": "Clearer", "priority": 0, "tags": ["ui"], "blocker": "Wait" });
    let item = update(&other, &id, open_to_all.clone()).await.ok();
    assert_has(&item, with(open_to_all, json!({ "claimed_by": holder.name })));
}

#[tokio::test]
async fn a_release_ends_the_lease_and_keeps_its_reason() {
    let (world, [holder, other]) = fleet().await;
    for (to, status, blocker) in
        [(None, "next", None), (Some("backlog"), "backlog", None), (Some("blocked"), "blocked", Some("Stuck"))]
    {
        let [id, rival] = items(&world, [touching(status), touching(status)]).await;
        claim(&holder, &id).await;

        let item = holder.call("release_item", json!({ "id": id, "to_status": to, "reason": "Stuck" })).await.ok();

        assert_has(
            &item,
            json!({ "status": status, "blocker": blocker, "claimed_by": null, "lease_expires_at": null }),
        );
        assert_has(&world.details(&id).await["comments"][0], json!({ "text": "Stuck", "author": holder.name }));
        assert_eq!(actions(&world, &id).await, json!(["plan_items", "claim_next", "release_item"]));
        claim(&other, &rival).await;
    }
}

#[tokio::test]
async fn only_the_holder_releases_and_only_back_into_the_queue() {
    let (world, [holder, other]) = fleet().await;
    let id = world.item(json!({})).await;
    claim(&holder, &id).await;

    release(&other, &id).await.refused("conflict");
    for status in ["in_progress", "review", "done", "cancelled"] {
        holder.call("release_item", json!({ "id": id, "to_status": status })).await.refused("validation");
    }
    holder.rest("POST", &format!("/api/items/{id}/release"), json!({ "agent_id": holder.agent_id })).await.ok();
    release(&holder, &id).await.refused("conflict");
    assert_eq!(world.details(&id).await["comments"], json!([]));
}
