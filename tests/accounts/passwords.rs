use super::steps::*;
use crate::support::{Person, Reply, Server, json};

async fn reset(server: &Server, link: &str, password: &str) -> Reply {
    server.rest("POST", "/api/auth/reset-password", "", json!({ "token": token_of(link), "password": password })).await
}

fn reset_link(server: &Server, person: &Person) -> String {
    let printed = admin(server, "reset-password", &person.email).unwrap();
    printed.split_whitespace().find(|word| word.contains("/reset-password?token=")).unwrap().to_owned()
}

#[tokio::test]
async fn changing_the_password_ends_every_session_and_reset_link_but_no_key() {
    let server = Server::shared().await;
    let person = Person::sign_up(server).await;
    let (other_device, key) = (acting_in(&person, &person.handle).await, person.key(json!({})).await);
    let link = reset_link(server, &person);
    let change = |current| json!({ "current_password": current, "new_password": PASSWORD });

    let mistyped = person.rest("POST", "/api/me/password", change("mistyped")).await;
    let session = person.rest("POST", "/api/me/password", change(&person.password)).await.ok();

    assert_eq!((mistyped.code(), text(&mistyped.body["field"])), ("validation", "current_password"));
    profile_of(server, &session).await.ok();
    assert_eq!(get(&person, "/api/me").await.status, 401);
    assert_eq!(get(&other_device, "/api/me").await.status, 401);
    reset(server, &link, "another password").await.refused("not_found");
    key.call("list_projects", json!({})).await.ok();
    assert_eq!(login(server, &person.email, &person.password).await.status, 401);
    login(server, &person.email, PASSWORD).await.ok();
}

#[tokio::test]
async fn a_password_that_is_changed_while_being_checked_starts_no_session() {
    let server = Server::shared().await;
    let (person, other) = (Person::sign_up(server).await, Person::sign_up(server).await);
    let change = format!(
        "UPDATE people SET password_hash = (SELECT password_hash FROM people WHERE handle = '{}') WHERE handle = '{}'",
        other.handle, person.handle,
    );

    let replies = race_behind(server, &change, vec![login(server, &person.email, &person.password)]).await;

    assert_eq!(replies[0].status, 401);
}

#[tokio::test]
async fn a_reset_link_works_once_even_in_a_race_and_ends_every_session() {
    let server = Server::shared().await;
    let person = Person::sign_up(server).await;
    let link = reset_link(server, &person);

    let hold = format!("SELECT FROM people WHERE handle = '{}' FOR UPDATE", person.handle);
    let replies =
        race_behind(server, &hold, vec![reset(server, &link, PASSWORD), reset(server, &link, PASSWORD)]).await;

    assert_eq!(codes(&replies), ["accepted", "not_found"]);
    assert_eq!(get(&person, "/api/me").await.status, 401);
    login(server, &person.email, PASSWORD).await.ok();
}

#[tokio::test]
async fn a_reset_link_dies_when_replaced_or_after_an_hour() {
    let server = Server::shared().await;
    let person = Person::sign_up(server).await;
    let (replaced, latest) = (reset_link(server, &person), reset_link(server, &person));
    reset(server, &replaced, PASSWORD).await.refused("not_found");

    let an_hour_passes = format!(
        "UPDATE password_resets SET expires_at = expires_at - interval '1 hour'
         WHERE person_id = (SELECT id FROM people WHERE handle = '{}')",
        person.handle,
    );
    execute(server, &an_hour_passes).await;

    reset(server, &latest, PASSWORD).await.refused("not_found");
    login(server, &person.email, &person.password).await.ok();
}

#[tokio::test]
async fn a_reset_lets_in_someone_whom_guesses_locked_out() {
    let server = own_server(&[]).await;
    let person = Person::sign_up(&server).await;
    for _ in 0..10 {
        login(&server, &person.email, "a guess").await;
    }
    login(&server, &person.email, &person.password).await.refused("rate_limited");

    reset(&server, &reset_link(&server, &person), PASSWORD).await.ok();

    login(&server, &person.email, PASSWORD).await.ok();
}
