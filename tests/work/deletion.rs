//! Deleting items and comments, and the purge that goes with it.

use sqlx::AssertSqlSafe;

use super::steps::*;
use crate::support::unique;

/// The tables in which a row of the project has `text`.
async fn tables_with(world: &World, text: &str) -> Vec<String> {
    let mut database = Server::shared().await.database().connect().await;
    let list = "SELECT table_name::text FROM information_schema.columns
                WHERE table_schema = 'graphban' AND column_name = 'project_id' ORDER BY 1";
    let mut found = Vec::new();
    for table in sqlx::query_scalar::<_, String>(list).fetch_all(&mut database).await.unwrap() {
        let look = AssertSqlSafe(format!(
            "SELECT EXISTS (SELECT FROM graphban.{table} t WHERE project_id = $1::uuid AND strpos(t::text, $2) > 0)"
        ));
        if sqlx::query_scalar(look).bind(&world.project).bind(text).fetch_one(&mut database).await.unwrap() {
            found.push(table);
        }
    }
    found
}

async fn delete_comment(world: &World, id: &str, position: usize, confirm: bool) -> Reply {
    let comment = ids(&observe(world, id).await["comments"]).remove(position);
    world.person.rest("DELETE", &format!("/api/items/{id}/comments/{comment}?confirm={confirm}"), Value::Null).await
}

#[tokio::test]
async fn only_a_person_deletes_and_only_after_being_told_what_goes() {
    let world = World::new().await;
    let entries =
        [json!({ "evidence": [{ "detail": "Ran" }] }), json!({ "parent": "0" }), json!({ "depends_on": ["0"] })];
    let [id, ..] = items(&world, entries).await;
    let note = comment(&world.key, &id, "A note").await;
    let (item, note) =
        (format!("/api/items/{id}"), format!("/api/items/{id}/comments/{}", note["id"].as_str().unwrap()));
    let before = world.details(&id).await;

    let warning = world.person.rest("DELETE", &item, Value::Null).await.refused("validation");
    for part in ["comments (1)", "links (1)", "evidence (1)", "children (1)", "confirm"] {
        assert_says(&warning, part);
    }
    assert_says(&delete_comment(&world, &id, 0, false).await.refused("validation"), &world.key.name);
    for path in [&note, &item] {
        world.key.rest("DELETE", path, json!({ "confirm": true })).await.refused("unauthorized");
    }
    assert_eq!(world.details(&id).await, before);

    for path in [&note, &item] {
        world.person.rest("DELETE", path, json!({ "confirm": true })).await.ok();
        world.person.rest("DELETE", path, json!({ "confirm": true })).await.refused("not_found");
    }
}

#[tokio::test]
async fn a_deleted_item_leaves_its_text_nowhere_and_the_ledger_keeps_who_did_what() {
    let (world, [agent]) = fleet().await;
    let secret = unique("secret");
    let create = json!({
        "title": format!("Rotate the leaked production token {secret}"), "touchpoints": [secret],
        "idempotency_key": "a",
    });
    let id = agent.call("create_item", create.clone()).await.ok()["id"].as_str().unwrap().to_owned();
    let twin = json!({ "title": "Rotate the leaked production token", "depends_on": [id], "idempotency_key": "b" });
    assert_eq!(ids(&agent.call("create_item", twin).await.ok()["possible_duplicates"]), [&*id]);
    let unrelated = json!({ "title": "Kept", "idempotency_key": "c" });
    let kept = agent.call("create_item", unrelated.clone()).await.ok();
    let edit =
        json!({ "status": "review", "description": secret, "tags": [secret], "evidence": [{ "detail": secret }] });
    update(&agent, &id, edit).await.ok();
    bounce(&world, &id, &secret).await.ok();
    let before: Value = history(&world, &id).await.into();
    assert_eq!(
        tables_with(&world, &secret).await,
        ["comments", "item_keys", "item_texts", "items", "ledger", "replays"]
    );

    delete(&world, &id).await;

    eventually("the twin's prediction went", async || world.details("APP-2").await["areas"] == json!([])).await;
    assert_eq!(tables_with(&world, &secret).await, NONE);
    let mut after = history(&world, &id).await;
    assert_has(&after.pop().unwrap(), json!({ "action": "delete_item", "principal": world.person.handle }));
    for field in ["action", "agent", "principal", "at"] {
        assert_eq!(each(&after.clone().into(), field), each(&before, field));
    }
    agent.call("create_item", create).await.refused("conflict");
    assert_eq!(agent.call("create_item", unrelated).await.ok(), kept);
    assert_eq!(history(&world, "APP-3").await[0]["changes"]["title"]["to"], "Kept");
}

#[tokio::test]
async fn deleting_an_item_frees_all_that_waited_on_it() {
    let (world, [holder]) = fleet().await;
    let entries = [
        json!({}),
        json!({}),
        json!({ "parent": "0", "depends_on": ["1"], "blocker": "Later" }),
        json!({ "parent": "2" }),
        json!({ "parent": "3" }),
        json!({ "depends_on": ["2"] }),
        json!({}),
    ];
    let [epic, needed, id, child, grandchild, dependent, held] = items(&world, entries).await;
    claim(&holder, &held).await;

    delete(&world, &id).await;
    delete(&world, &held).await;

    let rows = backlog(&world).await;
    assert_eq!(ids(&rows), [&*epic, &needed, &grandchild, &dependent, &child]);
    assert_eq!(each(&rows, "ready"), json!([true, true, true, true, false]));
    assert_eq!(each(&rows, "unblocks"), json!([0, 0, 0, 0, 0]));
    assert_has(&world.details(&child).await, json!({ "parent": null, "version": 2 }));
    assert_eq!(world.details(&dependent).await["links"], json!([]));
    heartbeat(&holder, &held).await.refused("not_found");
}

#[tokio::test]
async fn a_number_is_never_reused_but_an_external_ref_is() {
    let world = World::new().await;
    let imported = json!({ "external_ref": "gh#1" });

    delete(&world, &world.item(imported.clone()).await).await;
    assert_eq!(world.item(imported).await, "APP-2");
    delete(&world, "APP-2").await;

    assert_eq!(plan(&world, [json!({}), json!({})]).await, ["APP-3", "APP-4"]);
}

#[tokio::test]
async fn writes_that_race_a_deletion_are_accepted_or_not_found() {
    let world = World::new().await;
    let other = world.item(json!({})).await;
    for id in plan(&world, vec![json!({}); 8]).await {
        let (note, edit, link, child, ()) = tokio::join!(
            world.key.call("add_comment", json!({ "id": id, "text": "Late" })),
            update(&world.key, &id, json!({ "title": "Late" })),
            depend(&world, &other, &id),
            world.key.call("create_item", json!({ "title": "Late", "parent": id })),
            delete(&world, &id),
        );
        for reply in [note, edit, link, child] {
            assert!(["accepted", "not_found"].contains(&reply.code()), "{reply:?}");
        }
        assert!(!json!(history(&world, &id).await).to_string().contains("Late"));
    }
    assert_has(&world.details(&other).await, json!({ "ready": true, "links": [] }));
}

#[tokio::test]
async fn a_deleted_comment_goes_from_the_fields_that_repeat_it_too() {
    let (world, [agent]) = fleet().await;
    let (id, secret) = (world.item(json!({})).await, unique("secret"));
    comment(&agent, &id, "Kept").await;
    agent.call("add_comment", json!({ "id": id, "text": secret, "idempotency_key": "a" })).await.ok();
    hand_over(&agent, &id).await;
    bounce(&world, &id, &format!("Bounced for {secret}")).await.ok();
    claim(&agent, &id).await;
    let stuck = json!({ "id": id, "to_status": "blocked", "reason": format!("Stuck on {secret}") });
    agent.call("release_item", stuck).await.ok();
    assert_eq!(tables_with(&world, &secret).await, ["comments", "items", "ledger"]);

    for _ in 0..3 {
        delete_comment(&world, &id, 1, true).await.ok();
    }

    assert_eq!(tables_with(&world, &secret).await, NONE);
    let item = world.details(&id).await;
    assert_has(&item, json!({ "bounce_reason": null, "blocker": "(the reason was deleted)", "ready": false }));
    assert_eq!(each(&item["comments"], "text"), json!(["Kept"]));
}

#[tokio::test]
async fn deleting_a_comment_blanks_nothing_that_only_happens_to_read_the_same() {
    let world = World::new().await;
    let create = json!({ "title": "Task", "status": "next", "idempotency_key": "a" });
    let first = world.key.call("create_item", create.clone()).await.ok();
    comment(&world.key, "APP-1", "next").await;

    delete_comment(&world, "APP-1", 0, true).await.ok();

    assert_eq!(history(&world, "APP-1").await[0]["changes"]["status"]["to"], "next");
    assert_eq!(world.key.call("create_item", create).await.ok(), first);
}
