//! Creating, reading and editing one item.

use super::steps::*;

#[tokio::test]
async fn a_new_item_has_the_defaults_and_nulls_for_what_is_unset() {
    let world = World::new().await;
    let item = world.key.call("create_item", json!({ "title": "Retry", "description": "Long" })).await.ok();

    assert_has(&item, json!({ "id": "APP-1", "project_id": world.project, "title": "Retry", "version": 1 }));
    assert_has(&item, json!({ "status": "backlog", "priority": 2, "effort": 0, "fidelity": "low" }));
    assert_has(&item, json!({ "tags": [], "touchpoints": [], "evidence": [], "updated_at": item["created_at"] }));
    let unset = "assignee blocker parent branch pr github_url external_ref claimed_by lease_expires_at built_by \
        reviewed_by independence bounce_reason reserved_for reserved_until";
    for field in unset.split(' ') {
        assert_has(&item, json!({ field: null }));
    }
    assert_eq!(item.get("description"), None);
    assert_eq!(
        search(&world, json!({})).await["results"],
        json!([{ "id": "APP-1", "title": "Retry", "status": "backlog" }])
    );
}

#[tokio::test]
async fn fields_come_back_as_they_were_sent_over_mcp_and_rest() {
    let world = World::new().await;
    let fields = json!({
        "title": " <b>Größe</b> \"x\" \\ 🦀 ", "description": "a\r\n\tb'; --", "status": "next", "priority": 0,
        "effort": 1000, "fidelity": "high", "tags": ["UI", "a,b", "{NULL}"], "assignee": "anyone",
        "touchpoints": ["./SRC\\a.rs::run", "/docs//{en,de}/"], "blocker": "why", "branch": "fix/ü",
        "github_url": "https://example.com/o/r/issues/3", "external_ref": "JIRA-9",
    });
    let created = world.key.rest("POST", "/api/items", fields.clone()).await.ok();
    let updated = world.item(json!({})).await;
    let other_fields = with(fields.clone(), json!({ "external_ref": "JIRA-10" }));
    update(&world.key, &updated, other_fields.clone()).await.ok();

    let details = world.details("app-1").await;
    assert_has(&details, fields);
    assert_has(&details, json!({ "id": created["id"], "areas": ["src/a.rs", "docs/en", "docs/de"] }));
    assert_eq!(observe(&world, "APP-1").await, details);
    assert_has(&world.details(&updated).await, other_fields);
}

#[tokio::test]
async fn an_update_replaces_lists_clears_on_blank_and_leaves_the_rest() {
    let world = World::new().await;
    let url = "https://example.com/o/r/pull/12/files";
    let optional =
        json!({ "assignee": "a", "blocker": "b", "branch": "c", "external_ref": "d", "pr": url, "github_url": url });
    let id =
        world.item(with(optional.clone(), json!({ "tags": ["a", "b"], "effort": 4, "description": "Kept" }))).await;
    assert_eq!(world.details(&id).await["pr"], json!({ "url": url, "number": 12 }));

    for field in optional.as_object().unwrap().keys() {
        assert_has(&update(&world.key, &id, json!({ field: "" })).await.ok(), json!({ field: null }));
    }
    update(&world.key, &id, json!({ "tags": ["c"], "effort": null })).await.ok();

    assert_has(&world.details(&id).await, json!({ "tags": ["c"], "effort": 4, "description": "Kept" }));
}

#[tokio::test]
async fn each_change_is_one_version_and_one_ledger_row_with_the_earlier_values() {
    let world = World::new().await;
    let id = world.item(json!({ "title": "Old", "description": "Before" })).await;
    let change = json!({ "title": "New", "description": "After" });

    assert_eq!(update(&world.key, &id, change.clone()).await.ok()["version"], 2);
    assert_eq!(update(&world.key, &id, change).await.ok()["version"], 2, "nothing differed");

    assert_eq!(actions(&world, &id).await, json!(["create_item", "update_item"]));
    let changes =
        json!({ "title": { "from": "Old", "to": "New" }, "description": { "from": "Before", "to": "After" } });
    assert_has(&history(&world, &id).await[1], json!({ "changes": changes, "agent": world.key.name, "origin": "mcp" }));
}

#[tokio::test]
async fn of_racing_updates_to_one_version_exactly_one_is_accepted() {
    let world = World::new().await;
    let id = world.item(json!({})).await;

    let replies =
        join_all((1..=8).map(|effort| update(&world.key, &id, json!({ "effort": effort, "version": 1 })))).await;

    let (won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(Reply::is_ok);
    assert_eq!(won.len(), 1);
    lost.iter().for_each(|reply| assert_says(&reply.refused("conflict"), "version 2"));
    assert_has(&world.details(&id).await, json!({ "effort": won[0].body["effort"], "version": 2 }));
}

#[tokio::test]
async fn a_refused_update_changes_none_of_its_fields() {
    let world = World::new().await;
    let [epic, id, _] = items(&world, [json!({}), json!({}), json!({ "external_ref": "taken" })]).await;
    let before = (world.details(&epic).await, world.details(&id).await);
    let fine = json!({ "title": "Changed", "description": "Changed", "parent": epic });

    for (flaw, code) in [
        (json!({ "status": "done" }), "conflict"),
        (json!({ "status": "in_progress", "blocker": "stop" }), "conflict"),
        (json!({ "external_ref": "taken" }), "conflict"),
        (json!({ "parent": "APP-99" }), "not_found"),
        (touching("../outside"), "validation"),
    ] {
        update(&world.key, &id, with(fine.clone(), flaw)).await.refused(code);
    }

    assert_eq!((world.details(&epic).await, world.details(&id).await), before);
    assert_eq!(actions(&world, &id).await, json!(["plan_items"]));
}

#[tokio::test]
async fn a_value_past_its_limit_is_refused_by_name() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    let past_the_limit = [
        ("title", json!("é".repeat(501))),
        ("title", json!(" \n")),
        ("description", json!("x".repeat(100_001))),
        ("description", json!("a\0b")),
        ("priority", json!(5)),
        ("effort", json!(1_001)),
        ("fidelity", json!("medium")),
        ("tags", json!(vec!["a"; 51])),
        ("tags", json!(["x".repeat(65)])),
        ("touchpoints", json!(vec!["a"; 501])),
        ("touchpoints", json!(["x".repeat(1_025)])),
        ("touchpoints", json!(["{a,b}".repeat(9)])),
        ("touchpoints", json!([" "])),
        ("touchpoints", json!(["src/../../etc"])),
        ("pr", json!("javascript:alert(1)")),
        ("github_url", json!("example.com")),
        ("parent", json!("the big one")),
    ];
    for (field, value) in past_the_limit {
        let create = world.key.call("create_item", with(json!({ "title": "Fine" }), json!({ field: value }))).await;
        assert_says(&create.refused("validation"), field);
        assert_says(&update(&world.key, &id, json!({ field: value })).await.refused("validation"), field);
    }
    assert_eq!(item_count(&world).await, 1);
    assert_eq!(world.details(&id).await["version"], 1);
}

#[tokio::test]
async fn an_external_ref_is_unique_in_its_project_even_in_a_race() {
    let world = World::new().await;
    let arguments = json!({ "title": "Imported", "external_ref": "gh#7" });

    let replies = join_all((0..8).map(|_| world.key.call("create_item", arguments.clone()))).await;

    let (won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(Reply::is_ok);
    assert_eq!(won.len(), 1);
    lost.iter().for_each(|reply| assert_says(&reply.refused("conflict"), won[0].body["id"].as_str().unwrap()));
    let elsewhere = json!({ "project_id": world.person.project("WEB").await });
    assert_eq!(world.person.rest("POST", "/api/items", with(arguments, elsewhere)).await.ok()["id"], "WEB-1");
}

#[tokio::test]
async fn a_repeated_create_or_comment_returns_the_first_result() {
    let world = World::new().await;
    let creates = [
        ("create_item", json!({ "title": "Once" })),
        ("plan_items", json!({ "items": [{ "ref": "a", "title": "Once" }] })),
        ("add_comment", json!({ "id": "APP-1", "text": "Once" })),
    ];
    for (tool, arguments) in creates {
        let arguments = with(arguments, json!({ "idempotency_key": "the same for each tool" }));
        let replies = join_all((0..4).map(|_| world.key.call(tool, arguments.clone()))).await;
        assert!(replies.iter().all(|reply| reply.is_ok() && reply.body == replies[0].body), "{replies:?}");
    }
    assert_eq!(item_count(&world).await, 2);
    assert_eq!(actions(&world, "APP-1").await, json!(["create_item", "add_comment"]));
}

#[tokio::test]
async fn comments_are_appended_in_any_status_and_read_oldest_first() {
    let (world, [agent]) = fleet().await;
    let id = world.item(json!({})).await;

    for status in STATUSES {
        set_status(&world, &id, status).await;
        assert_has(&comment(&agent, &id, status).await, json!({ "item_id": id, "author": agent.name }));
    }

    assert_eq!(each(&world.details(&id).await["comments"], "text"), json!(STATUSES));
    agent.call("add_comment", json!({ "id": id, "text": " " })).await.refused("validation");
    agent.call("add_comment", json!({ "id": id, "text": "x".repeat(65_537) })).await.refused("validation");
    agent.call("add_comment", json!({ "id": "APP-2", "text": "Hello" })).await.refused("not_found");
}
