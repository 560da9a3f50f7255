//! Each test has its own database, because every test calls from the same address.

use super::steps::*;
use crate::support::{Person, Reply, Server, join_all, json};

fn answered(replies: &[Reply]) -> usize {
    assert!(replies.iter().all(|reply| [401, 429].contains(&reply.status)), "{replies:?}");
    replies.iter().filter(|reply| reply.status == 401).count()
}

#[tokio::test]
async fn ten_guesses_at_an_account_are_answered_however_many_race_across_pods() {
    let one = own_server(&[]).await;
    let two = Server::start(one.database(), &[]).await;
    let (target, bystander) = (Person::sign_up(&one).await, Person::sign_up(&one).await);

    // An address with no account is treated alike, or the limit would tell which have one.
    for email in [&*target.email, "nobody@example.com"] {
        let shouted = email.to_uppercase();
        let guesses = (0..8).flat_map(|_| [login(&one, email, "a guess"), login(&two, &shouted, "a guess")]);
        assert_eq!(answered(&join_all(guesses).await), 10);
    }

    let right = login(&two, &target.email, &target.password).await;
    right.refused("rate_limited");
    assert!((1..=900).contains(&right.body["retry_after_seconds"].as_u64().unwrap()));
    login(&one, &bystander.email, &bystander.password).await.ok();

    execute(&one, "UPDATE wrong_passwords SET expires_at = expires_at - interval '15 minutes'").await;
    assert_eq!(login(&one, &target.email, "a guess").await.status, 401);
    login(&one, &target.email, &target.password).await.ok();
}

#[tokio::test]
async fn of_two_racing_guesses_only_one_gets_the_last_try() {
    let server = own_server(&[]).await;
    let guess = || login(&server, "target@example.com", "a guess");
    join_all((0..9).map(|_| guess())).await;

    let replies = race_behind(&server, "LOCK wrong_passwords IN SHARE MODE", vec![guess(), guess()]).await;

    assert_eq!(answered(&replies), 1);
}

#[tokio::test]
async fn fifty_guesses_from_an_address_are_answered_however_many_accounts_they_try() {
    let server = own_server(&[]).await;
    let emails: Vec<_> = (0..55).map(|number| format!("person{number}@example.com")).collect();

    let replies = join_all(emails.iter().map(|email| login(&server, email, "a guess"))).await;

    assert_eq!(answered(&replies), 50);
}

#[tokio::test]
async fn right_passwords_count_against_nobody() {
    let server = own_server(&[]).await;
    let person = Person::sign_up(&server).await;
    join_all((0..9).map(|_| login(&server, &person.email, "a guess"))).await;

    let replies = join_all((0..12).map(|_| login(&server, &person.email, &person.password))).await;

    assert_eq!(codes(&replies), ["accepted"; 12]);
}

#[tokio::test]
async fn a_stolen_session_gets_no_extra_guesses() {
    let server = own_server(&[]).await;
    let person = Person::sign_up(&server).await;
    let change = json!({ "current_password": "a guess", "new_password": PASSWORD });
    let delete = json!({ "password": "a guess", "confirm": true });

    for _ in 0..5 {
        person.rest("POST", "/api/me/password", change.clone()).await.refused("validation");
        person.rest("DELETE", "/api/me", delete.clone()).await.refused("validation");
    }

    person.rest("POST", "/api/me/password", change).await.refused("rate_limited");
    delete_account(&person).await.refused("rate_limited");
    login(&server, &person.email, &person.password).await.refused("rate_limited");
}

/// Whether fifty guesses through a proxy leave `innocent`, an `X-Forwarded-For`, able to sign in.
async fn signs_in_after_anothers_guesses(settings: &[(&str, &str)], innocent: &str) -> bool {
    let server = own_server(settings).await;
    let person = Person::sign_up(&server).await;
    let login = async |forwarded: &str, email: String, password: &str| {
        let request = server.request(reqwest::Method::POST, "/api/auth/login").header("x-forwarded-for", forwarded);
        request.json(&json!({ "email": email, "password": password })).send().await.unwrap().status()
    };
    join_all((0..50).map(|n| login("192.0.2.1", format!("nobody{n}@example.com"), "a guess"))).await;
    login(innocent, person.email.clone(), &person.password).await.is_success()
}

#[tokio::test]
async fn only_a_trusted_proxy_tells_clients_apart() {
    let trusted = [("GRAPHBAN_TRUSTED_PROXIES", "10.0.0.0/8, 127.0.0.1")];

    assert!(signs_in_after_anothers_guesses(&trusted, "192.0.2.2, 10.1.1.1").await);
    assert!(
        !signs_in_after_anothers_guesses(&trusted, "192.0.2.2, 192.0.2.1").await,
        "a client's own claim was believed"
    );
    assert!(!signs_in_after_anothers_guesses(&[], "192.0.2.2").await);
}
