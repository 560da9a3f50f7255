//! A supervisor's report of a run, and what the tracker learns from its diff.

use super::steps::*;

#[tokio::test]
async fn a_report_shows_on_the_item_and_changes_no_status() {
    let (world, [agent]) = fleet().await;
    let id = world.item(touching("src")).await;
    claim(&agent, &id).await;
    let run = json!({
        "outcome": "crashed", "tier": "frontier", "harness_version": "1.2", "duration_seconds": 4.5,
        "resolution": { "dropped": { "policy": 2 }, "runner_up": "other", "explicit": false },
    });

    let named = json!({ "id": id, "target_agent_id": agent.name, "diff": { "error": "No worktree" } });
    let recorded = report(&world.key, with(run.clone(), named)).await.ok();

    let item = observe(&world, &id).await;
    assert_has(&item, json!({ "status": "in_progress", "claimed_by": agent.name }));
    let rest = json!({ "attempt_id": recorded["attempt_id"], "agent": agent.name, "role": "worker", "tokens": null });
    assert_has(&item["attempts"][0], with(run, rest));
    assert_has(&item["attempts"][0]["diff"], json!({ "error": "No worktree", "trunk_drift": null }));
}

#[tokio::test]
async fn a_bad_report_records_nothing_and_a_retry_records_once() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    for (bad, code) in [
        (json!({ "id": "APP-99" }), "not_found"),
        (json!({ "target_agent_id": "APP-A9" }), "not_found"),
        (json!({ "outcome": "won" }), "validation"),
        (json!({ "duration_seconds": -1 }), "validation"),
        (json!({ "diff": { "files_changed": ["../outside"] } }), "validation"),
    ] {
        report(&world.key, with(json!({ "id": id }), bad)).await.refused(code);
    }
    for _ in 0..2 {
        report(&world.key, json!({ "id": id, "idempotency_key": "run" })).await.ok();
    }

    assert_eq!(list(&observe(&world, &id).await["attempts"]).len(), 1);
}

#[tokio::test]
async fn changed_files_become_the_touchpoints_of_an_item_that_declared_none() {
    let world = World::new().await;
    let many: Vec<_> = (0..600).map(|index| format!("src/{}/{index}.rs", index % 2)).collect();
    for (declared, files, expected) in [
        (json!([]), json!(["src/a.rs"]), json!(["src/a.rs"])),
        (json!(["docs"]), json!(["src/a.rs"]), json!(["docs"])),
        (json!([]), json!(many), json!(["src/0/", "src/1/"])),
    ] {
        let id = world.item(json!({ "touchpoints": declared })).await;

        report(&world.key, json!({ "id": id, "diff": { "files_changed": files } })).await.ok();

        let item = world.details(&id).await;
        assert_has(&item, json!({ "touchpoints": expected, "predicted": false }));
        assert_eq!(item["attempts"][0]["shortened"], files == json!(many));
    }
}

#[tokio::test]
async fn an_overlap_is_a_collision_once_per_pair_and_live_while_both_are_held() {
    let (world, [ours, theirs]) = fleet().await;
    let [a, b] = items(&world, [touching("a.rs"), touching("b.rs")]).await;
    claim(&ours, &a).await;
    claim(&theirs, &b).await;
    let overlap = async |id: &str, agent: &Agent, other: &str| {
        let diff = json!({ "overlaps": [{ "agent": other, "files": ["Cargo.lock"] }] });
        report(&world.key, json!({ "id": id, "target_agent_id": agent.name, "diff": diff })).await.ok()["collisions"]
            .take()
    };

    let found = overlap(&a, &ours, &theirs.name).await;

    assert_has(&found[0], json!({ "items": [a, b], "agents": [ours.name, theirs.name], "area": "Cargo.lock" }));
    assert_eq!(each(&roster(&world).await["collisions"], "items"), json!([[a, b]]));
    assert_eq!(overlap(&a, &ours, "APP-A99").await, json!([]));

    hand_over(&ours, &a).await;
    assert_eq!(overlap(&b, &theirs, &ours.name.to_lowercase()).await, found);
    assert_eq!(roster(&world).await["collisions"], json!([]));
    for id in [&a, &b] {
        assert_eq!(observe(&world, id).await["collisions"], found);
    }
}
