//! Several processes on one database, any of which may lose a connection or be told to stop.

use std::time::Duration;

use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::sql::Sql;
use crate::support::{Agent, Database, Server, Value, World, eventually, ids, join_all, json};

/// The shared server and a second on its database.
async fn two_pods() -> (&'static Server, Server) {
    let first = Server::shared().await;
    (first, Server::start(first.database(), &[]).await)
}

/// Waits until the pod that `world` calls lists the agent as online.
async fn wait_until_present(world: &World, agent: &Agent) {
    eventually("the agent showed as online", async || {
        let fleet = world.person.rest("GET", "/api/fleet", Value::Null).await.ok();
        fleet["agents"].as_array().unwrap().iter().any(|row| row["key"] == agent.name && row["state"] == "idle")
    })
    .await;
}

/// Parks a claim on `other`, makes an item on the world's pod, and returns whether the claim got it.
async fn parked_claim_gets_new_item(world: &World, other: &Server, wait_seconds: u32) -> bool {
    let agent = world.key.on(other);
    let create = async {
        // Nothing shows that a claim has parked. If it hasn't yet, it simply finds the item.
        tokio::time::sleep(Duration::from_millis(700)).await;
        world.item(json!({})).await
    };
    let (claim, id) = tokio::join!(agent.call("claim_next", json!({ "wait_seconds": wait_seconds })), create);
    claim.ok()["item"]["id"] == id
}

#[tokio::test]
async fn a_claim_parked_on_one_pod_is_woken_by_a_create_on_another() {
    let (first, second) = two_pods().await;
    // Four seconds end before a parked claim would look by itself. A busy machine may need another try.
    for _ in 0..5 {
        if parked_claim_gets_new_item(&World::on(first).await, &second, 4).await {
            return;
        }
    }
    panic!("the claim was never woken");
}

#[tokio::test]
async fn an_agent_that_calls_one_pod_is_online_on_another() {
    let (first, second) = two_pods().await;
    let world = World::on(first).await;
    let agent = world.key.on(&second).register(json!({})).await;
    wait_until_present(&world, &agent).await;
}

#[tokio::test]
async fn revoking_a_key_or_signing_out_on_one_pod_binds_another_at_once() {
    let (first, second) = two_pods().await;
    assert_revocation_binds(&World::on(first).await, &second).await;
}

async fn assert_revocation_binds(World { person, key, .. }: &World, other: &Server) {
    let key = key.on(other);
    key.call("get_context", json!({})).await.ok();
    let keys = other.rest("GET", "/api/api-keys", &person.token, Value::Null).await.ok();

    person.rest("DELETE", &format!("/api/api-keys/{}", ids(&keys["results"])[0]), Value::Null).await.ok();
    assert_eq!(key.call("get_context", json!({})).await.status, 401);
    person.rest("POST", "/api/auth/logout", Value::Null).await.ok();
    assert_eq!(other.rest("GET", "/api/me", &person.token, Value::Null).await.status, 401);
}

#[tokio::test]
async fn with_redis_out_of_reach_everything_but_presence_stays_right() {
    let (database, empty) = (Database::create().await, TempDir::new().unwrap());
    let nowhere = format!("redis+unix://{}/redis.sock", empty.path().display());
    let settings = [("REDIS_URL", &*nowhere), ("RUST_LOG", "error")];
    let (first, second) = tokio::join!(Server::start(&database, &settings), Server::start(&database, &settings));
    second.rest("GET", "/ready", "", Value::Null).await.ok();
    let world = World::on(&first).await;

    assert!(parked_claim_gets_new_item(&world, &second, 25).await);

    join_all((0..8).map(|_| world.item(json!({ "touchpoints": ["src/shared.rs"] })))).await;
    let agents = world.agents(8).await;
    let pods = [&first, &second].into_iter().cycle();
    let claims = agents.iter().zip(pods).map(async |(agent, pod)| agent.on(pod).call("claim_next", json!({})).await);
    assert_eq!(join_all(claims).await.into_iter().filter(|claim| claim.clone().ok()["claimed"] == true).count(), 1);

    let roster = second.rest("GET", "/api/fleet", &world.person.token, Value::Null).await.ok();
    let holders = roster["agents"].as_array().unwrap().iter().filter(|agent| agent["holdings"] != json!([]));
    assert_eq!(holders.count(), 2, "{roster}");
    assert_revocation_binds(&world, &second).await;
}

#[tokio::test]
async fn sigterm_answers_parked_claims_finishes_calls_in_flight_and_exits_cleanly() {
    let mut server = Server::start(&Database::create().await, &[]).await;
    let world = World::on(&server).await;
    let id = world.item(json!({ "status": "blocked" })).await;
    let waiter = world.person.key(json!({})).await;
    let mut sql = Sql::open(server.database()).await;
    sql.run("BEGIN; LOCK comments IN EXCLUSIVE MODE").await;

    let comment = world.key.call("add_comment", json!({ "id": id, "text": "In flight" }));
    // Longer than a server drains for, so a claim that stayed parked would be cut off with no reply.
    let parked = waiter.call("claim_next", json!({ "wait_seconds": 25 }));
    let (parked_sender, parked_reply) = tokio::sync::oneshot::channel();
    let stop = async {
        wait_until_present(&world, &waiter).await;
        sql.wait_until_blocking().await;
        let unblock = async {
            let reply: Value = parked_reply.await.unwrap();
            assert_eq!(reply["claimed"], false);
            sql.run("ROLLBACK").await
        };
        tokio::join!(server.stop(Signal::SIGTERM), unblock).0
    };
    let (comment, _, has_succeeded) = tokio::join!(comment, async { parked_sender.send(parked.await.ok()) }, stop);

    comment.ok();
    assert!(has_succeeded);
    assert_eq!(sql.count("comments").await, 1);
}

#[tokio::test]
async fn the_next_calls_succeed_after_every_connection_to_postgres_is_cut() {
    let server = Server::start(&Database::create().await, &[]).await;
    let world = World::on(&server).await;
    let mut sql = Sql::open(server.database()).await;
    let cut = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
         WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()";

    for calls_at_once in [1, 16] {
        join_all((0..16).map(|_| world.item(json!({})))).await;
        assert!(sql.run(cut).await > 1);
        join_all((0..calls_at_once).map(|_| world.item(json!({})))).await;
    }
    assert_eq!(sql.count("items").await, 16 + 1 + 16 + 16);
}
