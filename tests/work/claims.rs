//! What every claim tool promises.

use std::collections::BTreeSet;

use super::steps::*;

/// Each tool, its route, and where its reply has the first item.
const TOOLS: [(&str, &str, &str); 3] = [
    ("claim_next", "/api/claims/next", "/item"),
    ("claim_cluster", "/api/claims/cluster", "/items/0"),
    ("next_cluster", "/api/claims/neighbourhood", "/cluster/0"),
];

#[tokio::test]
async fn a_claim_starts_leases_and_reserves_in_one_write() {
    let (world, [agent, other]) = fleet().await;
    for (tool, _, item) in TOOLS {
        let id = world.item(json!({ "priority": 0, "touchpoints": [format!("./{tool}/")] })).await;

        let reply = agent.call(tool, json!({ "lease_seconds": 600 })).await.ok();

        let item = reply.pointer(item).unwrap();
        assert_has(item, json!({ "id": id, "status": "in_progress", "claimed_by": agent.name, "version": 2 }));
        assert_eq!(seconds_between(&item["updated_at"], &item["lease_expires_at"]), 600);
        assert_has(&reply, json!({ "areas": [tool], "predicted": false, "areas_unknown": false }));
        assert_eq!(ids(&reply["brief"]["items"]), [&*id]);
        assert_eq!(actions(&world, &id).await, json!(["create_item", tool]));
        let inside = world.item(touching(&format!("{tool}/a.rs"))).await;
        assert_eq!(try_claim(&other, &inside).await["held_by"], json!([agent.name]));
    }
}

#[tokio::test]
async fn an_unregistered_caller_claims_over_rest_for_an_hour_under_its_keys_name() {
    let world = World::new().await;
    for (_, route, item) in TOOLS {
        let id = world.item(json!({})).await;

        let reply = world.key.rest("POST", route, json!({})).await.ok();

        let item = reply.pointer(item).unwrap();
        assert_has(item, json!({ "id": id, "claimed_by": world.key.name }));
        assert_eq!(seconds_between(&item["updated_at"], &item["lease_expires_at"]), 3_600);
        for seconds in [0, 86_401] {
            world.key.rest("POST", route, json!({ "lease_seconds": seconds })).await.refused("validation");
        }
    }
}

#[tokio::test]
async fn skip_passes_over_items_in_every_tool() {
    let (world, [agent]) = fleet().await;
    let skipped = plan(&world, vec![touching("src/a.rs"); 6]).await;
    let skip = [&skipped[..], &["WEB-7".to_owned(), "APP-999".to_owned()]].concat();
    for (tool, _, _) in TOOLS {
        let id = world.item(touching("src/a.rs")).await;

        assert_eq!(ids(&agent.call(tool, json!({ "skip": skip })).await.ok()["brief"]["items"]), [id]);
        assert_says(agent.call(tool, json!({ "skip": skip })).await.ok()["reason"].as_str().unwrap(), "skip");
    }
}

#[tokio::test]
async fn a_named_item_is_claimed_out_of_order_and_returned_again_to_its_holder() {
    let (world, [agent]) = fleet().await;
    let [_, id] = items(&world, [json!({ "priority": 0 }), touching("src")]).await;

    let first = claim(&agent, &id).await;

    assert_eq!(claim(&agent, &id).await, first);
    assert_eq!(actions(&world, &id).await, json!(["plan_items", "claim_next"]));
    agent.call("claim_next", json!({ "id": "APP-99" })).await.refused("not_found");
}

#[tokio::test]
async fn only_an_unregistered_caller_is_stopped_by_its_own_reservations() {
    let (world, [agent]) = fleet().await;
    let [first, second] = items(&world, [touching("src"), touching("src/a.rs")]).await;

    claim(&world.key, &first).await;
    assert_has(&claim_next(&world.key).await, json!({ "claimed": false, "held_by": [world.key.name] }));
    release(&world.key, &first).await.ok();

    claim(&agent, &first).await;
    assert_eq!(claim_next(&agent).await["item"]["id"], second);
}

#[tokio::test]
async fn a_suggestion_depends_on_the_caller_and_claims_nothing() {
    let (world, [holder, other]) = fleet().await;
    let [held, colliding, free] = items(&world, [touching("src"), touching("src/a.rs"), touching("docs")]).await;
    claim(&holder, &held).await;

    for (agent, expected) in [(&holder, &colliding), (&other, &free)] {
        let suggestion = agent.call("suggest_next", json!({})).await.ok();
        assert_has(&suggestion["item"], json!({ "id": expected, "status": "backlog", "version": 1 }));
        assert_eq!(actions(&world, expected).await, json!(["plan_items"]));
    }
}

#[tokio::test]
async fn sixteen_racing_agents_get_sixteen_items() {
    let (world, agents) = fleet::<16>().await;
    let created = plan(&world, (0..16).map(|n| touching(&format!("dir{n}/a.rs")))).await;

    let claims = agents
        .iter()
        .zip(TOOLS.iter().cycle())
        .map(async |(agent, (tool, _, _))| ids(&agent.call(tool, json!({})).await.ok()["brief"]["items"]).remove(0));

    assert_eq!(BTreeSet::from_iter(join_all(claims).await), BTreeSet::from_iter(created));
}

#[tokio::test]
async fn racing_agents_never_reserve_conflicting_areas() {
    let (world, agents) = fleet::<16>().await;
    let spellings = ["", "/**", "/a.rs", "/*.rs"];
    plan(&world, (0..24).map(|n| touching(&format!("{}{}", n / 4, spellings[n % 4])))).await;

    let replies = join_all(agents.iter().map(claim_next)).await;

    let mut directories: Vec<&str> = replies.iter().filter_map(|reply| reply["areas"][0].as_str()?.get(..1)).collect();
    directories.sort_unstable();
    assert_eq!(directories, ["0", "1", "2", "3", "4", "5"]);
}

#[tokio::test]
async fn of_racing_claims_to_different_items_in_one_area_exactly_one_succeeds() {
    let (world, agents) = fleet::<8>().await;
    let mut all = Vec::new();
    for tool in ["claim_next", "claim_cluster", "next_cluster", "by id", "by status"].repeat(2) {
        let created = plan(&world, vec![touching(&format!("dir{}", all.len())); 8]).await;
        all.extend(created.clone());
        let claims = agents.iter().zip(&created).map(async |(agent, id)| match tool {
            "by id" => try_claim(agent, id).await["claimed"] == true,
            "by status" => update(agent, id, json!({ "status": "in_progress" })).await.is_ok(),
            _ => {
                let skip = Vec::from_iter(all.iter().filter(|&other| other != id));
                agent.call(tool, json!({ "skip": skip })).await.ok()["brief"].is_object()
            }
        });

        assert_eq!(join_all(claims).await.into_iter().filter(|&won| won).count(), 1, "{tool}");
    }
}

#[tokio::test]
async fn a_claim_and_an_edit_that_race_both_take_effect() {
    let (world, [agent]) = fleet().await;
    for id in plan(&world, vec![json!({}); 12]).await {
        tokio::join!(claim(&agent, &id), world.patch(&id, json!({ "title": "Renamed" })));

        assert_has(&observe(&world, &id).await, json!({ "title": "Renamed", "claimed_by": agent.name, "version": 3 }));
    }
}

#[tokio::test]
async fn thousands_of_top_items_behind_one_reservation_hide_nothing_below_them() {
    let (world, [holder, late, others @ ..]) = fleet::<6>().await;
    claim(&holder, &world.item(touching("src/**")).await).await;
    let crowd = (0..3_000).map(|n| json!({ "title": "x", "priority": 0, "touchpoints": [format!("src/{n}.rs")] }));
    let top = plan(&world, crowd).await.remove(0);
    let below = plan(&world, (0..4).map(|n| touching(&format!("docs{n}")))).await;

    assert_eq!(late.call("suggest_next", json!({})).await.ok()["item"]["id"], below[0]);
    let claimed = join_all(others.iter().map(async |agent| ids(&claim_next(agent).await["brief"]["items"]))).await;

    assert_eq!(BTreeSet::from_iter(claimed.concat()), BTreeSet::from_iter(below));
    assert_has(&claim_next(&late).await, json!({ "claimed": false, "held_by": [holder.name] }));
    let clusters = late.call("collision_clusters", json!({ "limit": 1 })).await.ok();
    assert_has(&clusters, json!({ "total": 2_000, "has_more": true, "truncated": true }));
    assert_eq!(claim_next(&holder).await["item"]["id"], top);
}
