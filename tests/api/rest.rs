use reqwest::Method;

use super::{request, send};
use crate::support::{Database, Person, Reply, Server, Value, World, ids, json};

#[tokio::test]
async fn arguments_come_from_the_path_the_query_and_the_body_at_once() {
    let world = World::new().await;
    world.person.project("WEB").await;

    let created =
        world.person.rest("POST", "/api/items?project_id=web&effort=3", json!({ "title": "A task" })).await.ok();
    let updated =
        world.person.rest("PATCH", "/api/items/web-1?title=A%26B+%C3%BC", json!({ "priority": 0 })).await.ok();

    assert_eq!((&created["id"], &created["effort"]), (&json!("WEB-1"), &json!(3)));
    assert_eq!((&updated["title"], &updated["priority"]), (&json!("A&B ü"), &json!(0)));
}

#[tokio::test]
async fn a_list_in_the_query_is_repeated_keys_one_value_or_json() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    let cases = [
        ("tags=a&tags=b", json!(["a", "b"])),
        ("tags=a,b", json!(["a,b"])),
        ("tags=7", json!(["7"])),
        ("tags=%5Bdraft%5D", json!(["[draft]"])),
        ("tags=%5B%22c%22,%22d%22%5D", json!(["c", "d"])),
        ("tags=", json!([])),
    ];

    for (query, tags) in cases {
        let item = world.key.rest("PATCH", &format!("/api/items/{id}?{query}"), Value::Null).await.ok();
        assert_eq!(item["tags"], tags, "{query}");
    }
}

#[tokio::test]
async fn an_argument_with_two_values_is_refused_and_changes_nothing() {
    let world = World::new().await;
    let (first, second) = (world.item(json!({})).await, world.item(json!({})).await);
    let patch = async |query: &str, body| world.key.rest("PATCH", &format!("/api/items/{first}{query}"), body).await;

    let twice = [
        (patch("", json!({ "id": second, "effort": 9 })).await, "id"),
        (patch(&format!("?id={second}&effort=9"), Value::Null).await, "id"),
        (patch("?effort=8", json!({ "effort": 9 })).await, "effort"),
        (patch("?effort=8&effort=9", Value::Null).await, "effort"),
    ];

    for (reply, field) in twice {
        assert_eq!((reply.status, reply.code(), &reply.body["field"]), (422, "validation", &json!(field)));
    }
    assert_eq!([&world.details(&first).await["version"], &world.details(&second).await["version"]], [1, 1]);
    assert_eq!(patch("?effort=9", json!({ "id": first.to_lowercase(), "effort": 9 })).await.ok()["effort"], 9);
    assert_eq!(patch("", json!({ "id": null, "effort": 5 })).await.ok()["effort"], 5);
}

#[tokio::test]
async fn a_body_is_json_whatever_its_content_type_and_may_be_empty() {
    let secret = World::new().await.key.secret;
    for content_type in ["application/x-www-form-urlencoded", "text/plain"] {
        let post = request(Method::POST, "/api/items").await.bearer_auth(&secret).header("content-type", content_type);
        assert_eq!(send(post.body(r#"{"title": "A task"}"#)).await.ok()["title"], "A task");
    }
    for empty in ["", " \n", "null"] {
        let post = request(Method::POST, "/api/heartbeat").await.bearer_auth(&secret);
        assert_eq!(send(post.body(empty)).await.ok()["holdings"], json!([]));
    }
}

#[tokio::test]
async fn a_malformed_request_names_its_fault_but_only_to_a_known_caller() {
    let secret = World::new().await.key.secret;
    let nested = format!(r#"{{"title": {}{}}}"#, "[".repeat(10_000), "]".repeat(10_000));
    let cases: [(_, &[u8], _); 6] = [
        ("/api/items", br#"{"title": "#, "can't be read as JSON"),
        ("/api/items", b"{\"title\": \"\xff\"}", "can't be read as JSON"),
        ("/api/items", nested.as_bytes(), "can't be read as JSON"),
        ("/api/items", b"[]", "not a JSON object"),
        ("/api/items?title=%ff", b"", "the query string is not UTF-8"),
        ("/api/items/%ff/release", b"", "the path is not UTF-8"),
    ];

    for (path, body, fault) in cases {
        let post = async |token| send(request(Method::POST, path).await.bearer_auth(token).body(body.to_vec())).await;
        let reply = post(secret.as_str()).await;
        assert_eq!(reply.status, 422);
        assert!(reply.refused("validation").contains(fault), "{}", reply.body);
        assert_eq!(post("gb_sk_wrong").await.status, 401);
    }
    let sign_in = send(request(Method::POST, "/api/auth/login").await.body("{")).await;
    assert_eq!(sign_in.status, 422);
}

#[tokio::test]
async fn the_idempotency_header_is_the_idempotency_argument() {
    let key = World::new().await.key;
    let post = async |path, body: Value| {
        send(request(Method::POST, path).await.bearer_auth(&key.secret).header("idempotency-key", "once").json(&body))
            .await
    };

    let first = post("/api/items", json!({ "title": "A task" })).await.ok();

    assert_eq!(post("/api/items", json!({ "title": "A task" })).await.ok(), first);
    assert_eq!(key.call("create_item", json!({ "title": "A task", "idempotency_key": "once" })).await.ok(), first);
    assert_eq!(post("/api/items", json!({ "title": "Another" })).await.status, 409);
    assert_eq!(post("/api/items", json!({ "title": "A task", "idempotency_key": "other" })).await.status, 422);
    assert_eq!(post("/api/heartbeat", json!({})).await.status, 200);
    assert_eq!(ids(&key.rest("GET", "/api/items", Value::Null).await.ok()["results"]), ["APP-1"]);
}

#[tokio::test]
async fn each_refusal_has_its_status_a_message_and_a_hint() {
    let key = World::new().await.key;
    let cases = [
        ("POST", "/api/items", 422, "validation", "`title` is required"),
        ("GET", "/api/items/APP-9", 404, "not_found", "APP-9"),
        ("GET", "/api/api-keys", 403, "unauthorized", "signed-in person"),
        ("GET", "/api", 404, "not_found", "/api/openapi.json"),
        ("GET", "/api/", 404, "not_found", "/api/openapi.json"),
        ("POST", "/api/nothing/here", 404, "not_found", "no route /api/nothing/here"),
        ("GET", "/api/items/APP-1/nothing", 404, "not_found", "no route"),
        ("PUT", "/api/items", 405, "validation", "does not take PUT"),
    ];

    for (method, path, status, code, words) in cases {
        let reply = key.rest(method, path, Value::Null).await;
        assert_eq!(reply.status, status, "{method} {path}");
        assert!(reply.refused(code).contains(words), "{}", reply.body);
    }
}

#[tokio::test]
async fn a_wrong_method_is_told_the_right_ones() {
    let cases = [
        (Method::PUT, "/api/items", "GET HEAD POST"),
        (Method::GET, "/api/mcp", "POST"),
        (Method::DELETE, "/api/mcp", "POST"),
    ];
    for (method, path, expected) in cases {
        let response = request(method, path).await.send().await.unwrap();

        assert_eq!(response.status(), 405);
        let mut allowed: Vec<_> = response.headers()["allow"].to_str().unwrap().split(',').collect();
        allowed.sort_unstable();
        assert_eq!(allowed.join(" "), expected);
    }
}

#[tokio::test]
async fn a_throttled_call_is_told_when_to_retry() {
    // Its own server, because guesses count against the address that every test shares.
    let server = Server::start(&Database::create().await, &[]).await;
    let guess = json!({ "email": Person::sign_up(&server).await.email, "password": "not the password" });

    for _ in 0..100 {
        let response = server.request(Method::POST, "/api/auth/login").json(&guess).send().await.unwrap();
        if response.status() == 429 {
            let seconds: u32 = response.headers()["retry-after"].to_str().unwrap().parse().unwrap();
            assert!(
                Reply::from_rest(response).await.refused("rate_limited").contains(&format!("in {seconds} seconds"))
            );
            return;
        }
    }
    panic!("wrong passwords were never throttled");
}

#[tokio::test]
async fn losing_the_database_fails_readiness_and_calls_but_not_health() {
    let server = Server::start(&Database::create().await, &[]).await;
    let key = World::on(&server).await.key;
    let get = async |path| server.rest("GET", path, "", Value::Null).await;
    let build = get("/health").await.ok();
    assert_eq!(build["version"], env!("CARGO_PKG_VERSION"));
    assert_ne!(build["commit"].as_str().unwrap(), "");
    assert_eq!(get("/ready").await.ok(), build);

    let name = &server.database().name;
    let mut elsewhere = Server::shared().await.database().connect().await;
    let shut_out = [
        format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"),
        format!("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{name}'"),
    ];
    for statement in shut_out {
        sqlx::raw_sql(sqlx::AssertSqlSafe(statement)).execute(&mut elsewhere).await.unwrap();
    }

    let ready = get("/ready").await;
    assert_eq!((ready.status, ready.code(), &ready.body["commit"]), (503, "unavailable", &build["commit"]));
    assert_eq!(get("/health").await.ok(), build);
    assert_eq!(key.rest("GET", "/api/items", Value::Null).await.status, 503);
    let call = key.call("search_items", json!({})).await;
    assert_eq!((call.status, call.code()), (200, "unavailable"));
}
