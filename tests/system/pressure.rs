//! Input and stalls that would otherwise cost far more than they look.

use sqlx::Connection;

use crate::support::{Server, Value, World, json};

#[tokio::test]
async fn a_body_with_too_many_values_is_refused_unparsed() {
    let world = World::new().await;
    let create =
        async |fields: Value| world.key.rest("POST", "/api/items", json!({ "title": "Big", "_extra": fields })).await;

    assert_eq!(create(json!(vec![0; 250_000])).await.status, 413);
    assert_eq!(create(json!(vec![json!({}); 25_000])).await.status, 413);
    create(json!("\",[{".repeat(250_000))).await.ok();
}

#[tokio::test]
async fn a_lock_held_too_long_makes_a_call_unavailable() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    let mut database = Server::shared().await.database().connect().await;
    let mut stuck = database.begin().await.unwrap();
    let lock = sqlx::query("SELECT FROM graphban.items WHERE project_id = $1::uuid FOR UPDATE").bind(&world.project);
    lock.execute(&mut *stuck).await.unwrap();

    let blocked = world.key.call("update_item", json!({ "id": id, "effort": 1 })).await;
    stuck.rollback().await.unwrap();

    blocked.refused("unavailable");
    assert_eq!(world.details(&id).await["effort"], 0);
}

#[tokio::test]
async fn an_offset_past_any_list_names_its_field() {
    let world = World::new().await;

    let refusal = world.key.call("search_items", json!({ "offset": 1_u64 << 32 })).await.refused("validation");

    assert!(refusal.starts_with("`offset` must be a whole number"), "{refusal}");
}
