use super::steps::*;
use crate::support::{Person, Reply, Server, Value, World, json};

async fn create(person: &Person, field: &str, value: Value) -> Reply {
    let mut form = json!({ "name": "ci", "scopes": ["read"] });
    form[field] = value;
    person.rest("POST", "/api/api-keys", form).await
}

async fn newest_path(person: &Person) -> String {
    format!("/api/api-keys/{}", column(&get(person, "/api/api-keys").await.ok(), "id")[0])
}

#[tokio::test]
async fn a_key_is_shown_once_and_listed_by_its_start() {
    let person = Person::sign_up(Server::shared().await).await;

    let mut made = create(&person, "scopes", json!(["write", "read", "write"])).await.ok();

    let plaintext = made.as_object_mut().unwrap().remove("plaintext").unwrap();
    assert!(text(&plaintext).starts_with("gb_sk_"));
    assert_eq!(text(&made["prefix"]), &text(&plaintext)[..10]);
    assert_eq!(made["scopes"], json!(["read", "write"]));
    assert_eq!(made["roles"], json!(["worker", "reviewer", "planner"]));
    assert_eq!(get(&person, "/api/api-keys").await.ok()["results"], json!([made]));
}

#[tokio::test]
async fn a_key_is_bound_only_to_a_project_that_is_named_and_reached() {
    let (world, rival) = (World::new().await, World::new().await);
    let outsider = world.person.invite("member", json!([])).await;

    assert_eq!(create(&world.person, "project_id", Value::Null).await.ok()["project_id"], Value::Null);
    assert_eq!(create(&world.person, "project_id", json!("app")).await.ok()["project_id"], world.project);
    create(&world.person, "project_id", json!(" ")).await.refused("validation");
    create(&world.person, "project_id", json!(rival.project)).await.refused("not_found");
    create(&outsider, "project_id", json!(world.project)).await.refused("not_found");
}

#[tokio::test]
async fn a_key_stops_at_its_expiry_which_must_lie_ahead() {
    let server = Server::shared().await;
    let person = Person::sign_up(server).await;
    assert!(create(&person, "expires_at", json!("2020-01-01")).await.refused("validation").contains("expires_at"));
    let key = person.key(json!({ "expires_at": "2999-01-01" })).await;
    key.call("list_projects", json!({})).await.ok();

    let time_passes = "UPDATE api_keys SET expires_at = expires_at - interval '1000 years'";
    execute(server, &format!("{time_passes} WHERE name = '{}'", key.name)).await;

    assert_eq!(key.call("list_projects", json!({})).await.status, 401);
}

#[tokio::test]
async fn a_member_sees_and_revokes_their_own_keys_and_an_owner_everyones() {
    let World { person: owner, key: owners_key, .. } = World::new().await;
    let owners_path = newest_path(&owner).await;
    let member = owner.invite("member", json!([])).await;
    let members_key = member.key(json!({})).await;

    assert_eq!(column(&get(&member, "/api/api-keys").await.ok(), "name"), [&members_key.name]);
    assert_eq!(column(&get(&owner, "/api/api-keys").await.ok(), "owner"), [&member.handle, &owner.handle]);
    delete(&member, &owners_path).await.refused("not_found");
    owners_key.call("list_projects", json!({})).await.ok();

    delete(&owner, &newest_path(&member).await).await.ok();
    assert_eq!(members_key.call("list_projects", json!({})).await.status, 401);
    assert_eq!(get(&member, "/api/api-keys").await.ok()["total"], 0);

    member.key(json!({})).await;
    delete(&member, &newest_path(&member).await).await.ok();
}

#[tokio::test]
async fn a_key_cannot_go_by_a_persons_or_an_agents_name() {
    let world = World::new().await;
    let make = async |name: &str| {
        world.person.rest("POST", "/api/api-keys", json!({ "name": name, "scopes": ["read"] })).await
    };

    make(&world.person.handle.to_uppercase()).await.refused("validation");
    make(" app-a7").await.refused("validation");
    make("laptop-a7").await.ok();
}

#[tokio::test]
async fn a_retry_makes_one_key_even_after_something_else_was_deleted() {
    let world = World::new().await;
    let form = json!({ "name": "ci", "scopes": ["read"], "idempotency_key": "once" });
    let first = world.person.rest("POST", "/api/api-keys", form.clone()).await.ok();
    let item = world.item(json!({})).await;
    world.person.rest("DELETE", &format!("/api/items/{item}"), json!({ "confirm": true })).await.ok();

    let again = world.person.rest("POST", "/api/api-keys", form.clone()).await.ok();
    let bound = world.person.rest("POST", "/api/api-keys?project_id=APP", form).await;

    assert_eq!(again, first);
    bound.refused("conflict");
    let holding_it = sqlx::query_scalar("SELECT count(*) FROM graphban.replays WHERE strpos(reply, $1) > 0");
    let mut database = crate::support::Server::shared().await.database().connect().await;
    let in_the_clear: i64 = holding_it.bind(first["plaintext"].as_str()).fetch_one(&mut database).await.unwrap();
    assert_eq!(in_the_clear, 0);
}
