use super::steps::*;
use crate::support::{Person, Reply, Server, Value, json};

async fn refresh(server: &Server, session: &Value) -> Reply {
    server.rest("POST", "/api/auth/refresh", "", json!({ "refresh_token": session["refresh_token"] })).await
}

async fn signed_in(server: &Server) -> (Person, Value) {
    let person = Person::sign_up(server).await;
    let session = login(server, &person.email, &person.password).await.ok();
    (person, session)
}

fn sessions_of(person: &Person) -> String {
    format!("person_id = (SELECT id FROM people WHERE handle = '{}')", person.handle)
}

#[tokio::test]
async fn signing_in_ignores_the_case_and_padding_of_the_email() {
    let server = Server::shared().await;
    let person = Person::sign_up(server).await;

    let session = login(server, &format!(" {} ", person.email.to_uppercase()), &person.password).await.ok();

    assert_eq!(session["expires_in"], 30 * 60);
    assert_eq!(profile_of(server, &session).await.ok()["handle"], person.handle);
}

#[tokio::test]
async fn an_unknown_email_and_a_wrong_password_look_the_same() {
    let server = Server::shared().await;
    let person = Person::sign_up(server).await;

    let wrong = login(server, &person.email, "not the password").await;
    let unknown = login(server, "nobody@example.com", &person.password).await;

    assert_eq!(wrong.status, 401);
    assert_eq!((wrong.status, wrong.body), (unknown.status, unknown.body));
}

#[tokio::test]
async fn a_token_acts_in_the_org_asked_for_or_else_the_one_joined_last() {
    let server = Server::shared().await;
    let (owner, stranger) = (Person::sign_up(server).await, Person::sign_up(server).await);
    let guest = owner.invite("member", json!([])).await;

    let by_default = login(server, &guest.email, &guest.password).await.ok();
    let at_home = acting_in(&guest, &guest.handle.to_uppercase()).await;
    let elsewhere = json!({ "email": guest.email, "password": guest.password, "org": stranger.handle });

    assert_eq!(by_default["org"], owner.handle);
    assert_eq!(refresh(server, &by_default).await.ok()["org"], owner.handle);
    assert_eq!(get(&at_home, "/api/me").await.ok()["org"]["slug"], guest.handle);
    server.rest("POST", "/api/auth/login", "", elsewhere).await.refused("not_found");
}

#[tokio::test]
async fn a_refresh_token_works_once_even_in_a_race() {
    let server = Server::shared().await;
    let (person, session) = signed_in(server).await;

    let hold = format!("SELECT FROM sessions WHERE {} FOR UPDATE", sessions_of(&person));
    let replies = race_behind(server, &hold, vec![refresh(server, &session), refresh(server, &session)]).await;

    assert_eq!(codes(&replies), ["accepted", "unauthorized"]);
    let renewed = replies.into_iter().find(Reply::is_ok).unwrap().ok();
    profile_of(server, &renewed).await.ok();
    refresh(server, &renewed).await.ok();
    assert_eq!(actions_in(server, &org_id(&person).await).await, ["register"]);
}

#[tokio::test]
async fn signing_out_ends_that_session_and_no_other() {
    let server = Server::shared().await;
    let (person, session) = signed_in(server).await;

    server.rest("POST", "/api/auth/logout", text(&session["access_token"]), json!({})).await.ok();

    assert_eq!(profile_of(server, &session).await.status, 401);
    assert_eq!(refresh(server, &session).await.status, 401);
    get(&person, "/api/me").await.ok();
}

#[tokio::test]
async fn an_expired_session_cannot_be_refreshed() {
    let server = Server::shared().await;
    let (person, session) = signed_in(server).await;

    execute(server, &format!("UPDATE sessions SET expires_at = now() WHERE {}", sessions_of(&person))).await;

    assert_eq!(refresh(server, &session).await.status, 401);
    assert_eq!(profile_of(server, &session).await.status, 401);
}
