use std::collections::BTreeSet;

use super::steps::*;

#[tokio::test]
async fn refs_work_in_any_order_beside_existing_ids() {
    let world = World::new().await;
    let old = world.item(json!({})).await;
    let entries = json!([
        { "ref": "ui", "title": "UI", "parent": "epic", "depends_on": ["step-2", "step-2", old.to_lowercase()] },
        { "ref": "step-2", "title": "API", "parent": "epic", "description": "Routes" },
        { "ref": "epic", "title": "Epic" },
    ]);

    let created = world.key.rest("POST", "/api/plans", json!({ "items": entries })).await.ok();

    let expected =
        json!([{ "ref": "ui", "id": "APP-2" }, { "ref": "step-2", "id": "APP-3" }, { "ref": "epic", "id": "APP-4" }]);
    assert_eq!(created["created"], expected);
    assert_has(&world.details("APP-2").await, json!({ "parent": "APP-4", "blocked_by": [old, "APP-3"] }));
    assert_has(&world.details("APP-3").await, json!({ "description": "Routes", "ready": true }));
    assert_eq!(world.details("APP-4").await["blocked_by"], json!(["APP-2", "APP-3"]));
    assert_eq!(each(&backlog(&world).await, "unblocks"), json!([1, 1, 0, 0]));
    let rows = world.key.call("get_activity", json!({ "action": "plan_items" })).await.ok();
    assert_eq!(each(&rows["results"], "targets"), json!([["APP-2", "APP-3", "APP-4"]]));
}

#[tokio::test]
async fn a_bad_entry_is_named_and_nothing_is_created() {
    let world = World::new().await;
    let old = world.item(json!({ "external_ref": "taken" })).await;
    let before = backlog(&world).await;
    let good = json!({ "ref": "good", "title": "Good", "depends_on": [old], "external_ref": "mine" });

    for (flaw, code, named) in [
        (json!({ "depends_on": ["missing"] }), "validation", "\"bad\""),
        (json!({ "parent": "step-9" }), "validation", "\"bad\""),
        (json!({ "depends_on": ["APP-99"] }), "not_found", "\"bad\""),
        (json!({ "depends_on": ["bad"] }), "conflict", "\"bad\""),
        (json!({ "parent": "bad" }), "conflict", "\"bad\""),
        (json!({ "parent": "good", "depends_on": ["good"] }), "conflict", "\"bad\""),
        (json!({ "status": "done" }), "unauthorized", "\"bad\""),
        (touching(".."), "validation", "\"bad\""),
        (json!({ "ref": "good" }), "validation", "items[1].ref"),
        (json!({ "title": "" }), "validation", "items[1].title"),
        (json!({ "external_ref": "mine" }), "validation", "items[1].external_ref"),
        (json!({ "external_ref": "taken" }), "conflict", "\"taken\""),
    ] {
        let entries = json!([good, with(json!({ "ref": "bad", "title": "Bad" }), flaw)]);
        assert_says(&world.key.call("plan_items", json!({ "items": entries })).await.refused(code), named);
    }

    assert_eq!(backlog(&world).await, before);
    assert_eq!(world.item(json!({})).await, "APP-2");
}

#[tokio::test]
async fn a_plan_has_one_to_two_hundred_entries() {
    let world = World::new().await;
    for (count, code) in [(0, "validation"), (201, "validation"), (200, "accepted")] {
        let entries: Value = (0..count).map(|n| json!({ "ref": n.to_string(), "title": "Task" })).collect();
        assert_eq!(world.key.call("plan_items", json!({ "items": entries })).await.code(), code, "{count}");
    }
    assert_eq!(item_count(&world).await, 200);
}

#[tokio::test]
async fn racing_plans_and_creates_get_distinct_numbers() {
    let world = World::new().await;
    let epic = world.item(json!({})).await;
    let write = async |n: usize| match n % 4 {
        0 => plan(&world, vec![json!({}); 5]).await,
        1 => plan(&world, [json!({ "parent": epic }), json!({ "depends_on": ["0"] })]).await,
        2 => vec![world.item(json!({ "parent": epic })).await],
        _ => join_all((0..4).map(|_| world.item(json!({})))).await,
    };

    let created = join_all((0..32).map(write)).await.concat();

    let expected: BTreeSet<String> = (2..=97).map(|number| format!("APP-{number}")).collect();
    assert_eq!(created.len(), expected.len());
    assert_eq!(BTreeSet::from_iter(created), expected);
}
