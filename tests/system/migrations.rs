//! Starting together, and rolling updates.

use super::sql::Sql;
use crate::support::{Database, Server, Value, World, json};

#[tokio::test]
async fn servers_that_start_together_on_an_empty_database_both_serve() {
    let database = Database::create().await;
    let (first, second) = tokio::join!(Server::start(&database, &[]), Server::start(&database, &[]));

    assert!(first.first_link.is_some());
    let world = World::on(&first).await;
    let id = world.item(json!({})).await;
    assert_eq!(world.key.on(&second).call("claim_next", json!({})).await.ok()["item"]["id"], id);
}

#[tokio::test]
async fn a_server_keeps_working_and_restarts_on_the_schema_of_a_newer_release() {
    let database = Database::create().await;
    let running = Server::start(&database, &[]).await;
    let world = World::on(&running).await;
    let work_through = async |server: &Server| {
        server.rest("GET", "/ready", "", Value::Null).await.ok();
        let key = world.key.on(server);
        let id = key.call("create_item", json!({ "title": "A task" })).await.ok()["id"].take();
        assert_eq!(key.call("claim_next", json!({})).await.ok()["item"]["id"], id);
        key.call("update_item", json!({ "id": id, "status": "review" })).await.ok();
    };
    // So that its connections have prepared their statements against the old tables.
    work_through(&running).await;

    let newer = "ALTER TABLE items ADD COLUMN novelty text; INSERT INTO seaql_migrations VALUES ('9999_newer', 0)";
    Sql::open(&database).await.run(newer).await;

    work_through(&Server::start(&database, &[]).await).await;
    work_through(&running).await;
}
