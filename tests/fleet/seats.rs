//! A seat grants one role, once.

use sqlx::AssertSqlSafe;

use super::steps::*;

#[tokio::test]
async fn a_code_in_any_case_gives_its_role_and_wave_whatever_the_hint() {
    let (world, [planner]) = fleet().await;
    let seat = mint(&planner, json!({ "role": "reviewer", "wave": "one" })).await;
    let (role, random) = text(&seat["enrolment_code"]).split_once('-').unwrap();
    assert_eq!((role, random.len()), ("REVIEWER", 12));

    let code = format!(" {} ", text(&seat["enrolment_code"]).to_lowercase());
    let agent = world.key.register(json!({ "enrolment_code": code, "role_hint": "planner" })).await;

    assert_has(&row_of(&world, &agent).await, json!({ "active_role": "reviewer", "enrolled": true, "wave": "one" }));
}

#[tokio::test]
async fn of_racing_registrations_exactly_one_gets_the_seat() {
    let world = World::new().await;
    let seat = seat(&world, json!({ "role": "worker" })).await;

    let replies = join_all((0..8).map(|_| redeem(&world.key, &seat))).await;

    assert_eq!(codes(&replies), [vec!["accepted"], vec!["unauthorized"; 7]].concat());
    assert_eq!(registered(&world).await, 1);
}

#[tokio::test]
async fn a_code_lasts_thirty_minutes_and_the_role_outlasts_it() {
    let world = World::new().await;
    let (early, late) =
        (seat(&world, json!({ "role": "worker" })).await, seat(&world, json!({ "role": "worker" })).await);

    age(&world, "seats", "expires_at", "28 minutes").await;
    let agent = world.key.register(on(&early)).await;
    age(&world, "seats", "expires_at", "2 minutes").await;

    redeem(&world.key, &late).await.refused("unauthorized");
    claim(&agent, &world.item(json!({})).await).await;
    assert_eq!(each(&roster(&world).await["seats"], "state"), json!(["expired", "consumed"]));
}

#[tokio::test]
async fn every_bad_code_is_refused_in_the_same_words_and_makes_no_agent() {
    let (world, rival) = (World::new().await, World::new().await);
    let worker = json!({ "role": "worker" });
    let expired = seat(&world, worker.clone()).await;
    age(&world, "seats", "expires_at", "30 minutes").await;
    let (used, revoked) = (seat(&world, worker.clone()).await, seat(&world, worker.clone()).await);
    redeem(&world.key, &used).await.ok();
    revoke(&world, &revoked).await;
    let next_door = seat(&world, json!({ "role": "worker", "project_id": world.person.project("WEB").await })).await;
    let foreign = seat(&rival, worker).await;

    let unknown = json!({ "enrolment_code": "WORKER-000000000000" });
    let refusal = redeem(&world.key, &unknown).await.refused("unauthorized");

    for bad in [&expired, &used, &revoked, &next_door, &foreign] {
        assert_eq!(redeem(&world.key, bad).await.refused("unauthorized"), refusal);
    }
    assert_eq!(registered(&world).await, 1);
    redeem(&rival.key, &foreign).await.ok();

    // A key that reaches several projects learns the project from the code.
    let wide = world.person.key(json!({})).await;
    assert_eq!(redeem(&wide, &next_door).await.ok()["key"], "WEB-A1");
    assert_eq!(redeem(&wide, &unknown).await.refused("unauthorized"), refusal);
}

#[tokio::test]
async fn a_refused_registration_leaves_the_seat_unused() {
    let world = World::new().await;
    let seat = seat(&world, json!({ "role": "reviewer" })).await;

    redeem(&new_key(&world, json!({ "roles": ["worker"] })).await, &seat).await.refused("unauthorized");
    let orphan = with(on(&seat), json!({ "parent_agent_id": "APP-A9" }));
    world.key.call("register_agent", orphan).await.refused("not_found");

    redeem(&world.key, &seat).await.ok();
}

#[tokio::test]
async fn minting_needs_a_registered_planner_and_a_role_within_its_key() {
    let world = World::new().await;
    let key = new_key(&world, json!({ "roles": ["planner", "worker"] })).await;

    assert_says(&key.call("mint_enrolment", json!({ "role": "worker" })).await.refused("unauthorized"), "register");

    let planner = key.register(json!({ "role_hint": "planner" })).await;
    planner.call("mint_enrolment", json!({ "role": "reviewer" })).await.refused("unauthorized");
    planner.call("mint_enrolment", json!({ "role": "all-in-one" })).await.refused("validation");
    mint(&planner, json!({ "role": "worker" })).await;
}

#[tokio::test]
async fn a_planner_sees_the_seats_that_it_minted_and_never_a_code() {
    let (world, [planner, other]) = fleet().await;
    let worker_seat = async || mint(&planner, json!({ "role": "worker" })).await;
    let (used, revoked, _) = (worker_seat().await, worker_seat().await, worker_seat().await);
    mint(&other, json!({ "role": "reviewer" })).await;
    let agent = world.key.register(on(&used)).await;
    revoke(&world, &revoked).await;

    let status = planner.call("fleet_status", json!({})).await.ok();

    assert_eq!(each(&status["seats"], "state"), json!(["unused", "revoked", "consumed"]));
    assert_eq!(status["seats"][2]["agent"], agent.name);
    assert!(!status.to_string().contains("WORKER-"));
    assert_eq!(list(&roster(&world).await["seats"]).len(), 4);
}

/// The tables in which `secret` can be read, as text or as bytes.
async fn tables_with(secret: &str) -> Vec<String> {
    let mut connection = connect().await;
    let all = sqlx::query_scalar("SELECT tablename::text FROM pg_tables WHERE schemaname = 'graphban'");
    let (tables, mut found): (Vec<String>, _) = (all.fetch_all(&mut connection).await.unwrap(), Vec::new());
    for table in tables {
        let select = format!(
            "SELECT EXISTS (SELECT FROM graphban.{table} t WHERE strpos(t::text, $1) + strpos(t::text, encode($1::bytea, 'hex')) > 0)"
        );
        if sqlx::query_scalar(AssertSqlSafe(select)).bind(secret).fetch_one(&mut connection).await.unwrap() {
            found.push(table);
        }
    }
    found
}

#[tokio::test]
async fn a_retry_gets_the_same_secret_though_the_database_shows_none() {
    let (world, [planner]) = fleet().await;
    let retry = json!({ "idempotency_key": "once" });
    let twice = async |caller: &Agent, path: &str, body: Value| {
        let body = with(with(body, retry.clone()), json!({ "agent_id": caller.agent_id }));
        let (first, second) = tokio::join!(caller.rest("POST", path, body.clone()), caller.rest("POST", path, body));
        assert_eq!(first.body, second.body, "{path}");
        first.ok()
    };
    let id = world.item(json!({})).await;

    let seat = twice(&planner, "/api/fleet/seats", json!({ "role": "worker" })).await;
    let agent = twice(&world.key, "/api/agents", with(on(&seat), json!({ "parent_agent_id": planner.agent_id }))).await;
    let bound = twice(&planner, &format!("/api/items/{id}/delegation"), json!({ "lane": "a", "tier": "cheap" })).await;
    let key = twice(&world.key, "/api/fleet/child-keys", on(&bound)).await;
    let child = Agent { secret: text(&key["plaintext"]).to_owned(), ..world.key.clone() };
    let child = twice(&child, "/api/agents", on(&bound)).await;

    assert_eq!(registered(&world).await, 3);
    assert!(tables_with(text(&seat["seat_id"])).await.contains(&"seats".to_owned()), "the search finds what is there");
    let codes = [&seat, &bound].map(|seat| &seat["enrolment_code"]);
    for secret in
        codes.into_iter().chain([&agent["agent_id"], &child["agent_id"], &key["plaintext"], &json!(planner.agent_id)])
    {
        assert_eq!(tables_with(text(secret)).await, NONE);
    }
}

#[tokio::test]
async fn another_key_cannot_replay_a_registration() {
    let world = World::new().await;
    let arguments = with(on(&seat(&world, json!({ "role": "worker" })).await), json!({ "idempotency_key": "once" }));
    world.key.register(arguments.clone()).await;

    new_key(&world, json!({})).await.call("register_agent", arguments).await.refused("unauthorized");
}
