//! What holds for MCP and REST alike.

use graphban_contract::limits::BODY_BYTES;
use reqwest::{Method, RequestBuilder};

use super::{request, send, socket::Socket, tool_call};
use crate::support::{Database, Server, Value, World, eventually, ids, json};

const PATHS: [&str; 2] = ["/api/mcp", "/api/heartbeat"];

fn heartbeat_body(path: &str) -> String {
    if path == "/api/mcp" { tool_call("heartbeat", json!({})) } else { json!({}) }.to_string()
}

/// The same call by each adapter, with no credential yet.
fn heartbeats(server: &Server) -> [RequestBuilder; 2] {
    PATHS.map(|path| server.request(Method::POST, path).body(heartbeat_body(path)))
}

async fn statuses(server: &Server, headers: &[(&str, &str)]) -> [u16; 2] {
    let with_headers =
        |request| headers.iter().fold(request, |request: RequestBuilder, &(name, value)| request.header(name, value));
    let [mcp, rest] = heartbeats(server).map(with_headers);
    [send(mcp).await.status, send(rest).await.status]
}

#[tokio::test]
async fn a_key_travels_as_a_bearer_in_any_case_or_in_its_own_header() {
    let (server, secret) = (Server::shared().await, World::new().await.key.secret);

    for scheme in ["Bearer ", "bearer ", "BEARER   "] {
        assert_eq!(statuses(server, &[("authorization", &format!("{scheme}{secret}"))]).await, [200; 2], "{scheme}");
    }
    assert_eq!(statuses(server, &[("x-api-key", &secret)]).await, [200; 2]);
    assert_eq!(
        statuses(server, &[("authorization", "Basic cHJveHk6b25seQ=="), ("x-api-key", &secret)]).await,
        [200; 2]
    );
    assert_eq!(statuses(server, &[("authorization", &format!("Basic {secret}"))]).await, [401; 2]);
    assert_eq!(statuses(server, &[("authorization", "Bearer gb_sk_wrong"), ("x-api-key", &secret)]).await, [401; 2]);
}

#[tokio::test]
async fn a_401_says_whether_the_credential_was_missing_unexpanded_or_wrong() {
    let cases = [("", "no credential"), ("${env:GRAPHBAN_API_KEY}", "did not expand"), ("gb_sk_wrong", "not known")];
    for (token, cause) in cases {
        for request in heartbeats(Server::shared().await) {
            let response = request.bearer_auth(token).send().await.unwrap();

            assert_eq!(response.status(), 401);
            assert_eq!(response.headers()["www-authenticate"], "Bearer");
            let error: Value = response.json().await.unwrap();
            assert_eq!(error["code"], "unauthorized");
            assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
            assert!(error["hint"].is_string());
        }
    }
}

#[tokio::test]
async fn a_browsers_cookie_is_no_credential() {
    let (server, person) = (Server::shared().await, World::new().await.person);
    let cookie_from = async |request: RequestBuilder| {
        let response = request.send().await.unwrap();
        response.cookies().map(|cookie| (cookie.name().to_owned(), cookie.value().to_owned())).next().unwrap()
    };
    let (csrf_name, csrf) = cookie_from(server.request(Method::GET, "/signin")).await;
    let sign_in = server.request(Method::POST, "/signin").header("cookie", format!("{csrf_name}={csrf}"));
    let form = [("csrf", &csrf), ("email", &person.email), ("password", &person.password)];
    let (name, session) = cookie_from(sign_in.form(&form)).await;
    let cookies = format!("{name}={session}");

    let page = server.request(Method::GET, &format!("/o/{}/new-project", person.handle)).header("cookie", &cookies);
    assert_eq!(page.send().await.unwrap().status(), 200);
    assert_eq!(statuses(server, &[("cookie", &cookies)]).await, [401; 2]);
    assert_eq!(statuses(server, &[("authorization", &format!("Bearer {}", person.token))]).await, [200; 2]);
}

#[tokio::test]
async fn any_host_is_served_but_only_our_own_pages() {
    let server = Server::start(&Database::create().await, &[("GRAPHBAN_PUBLIC_URL", "https://tracker.example")]).await;
    let secret = World::on(&server).await.key.secret;
    let with = async |name, value| statuses(&server, &[("x-api-key", &secret), (name, value)]).await;

    for host in ["tracker.example", "graphban.internal:8080", "192.0.2.7:8080"] {
        assert_eq!(with("host", host).await, [200; 2], "{host}");
    }
    for origin in ["https://tracker.example", "https://tracker.example:443", "http://localhost:6274", "http://[::1]"] {
        assert_eq!(with("origin", origin).await, [200; 2], "{origin}");
    }
    let near_misses = ["http://tracker.example", "https://tracker.example:8443", "http://localhost.other.example"];
    for origin in ["https://other.example", "null"].into_iter().chain(near_misses) {
        assert_eq!(with("origin", origin).await, [403; 2], "{origin}");
    }
    let sign_in = server.request(Method::POST, "/api/auth/login").header("origin", "https://other.example");
    assert!(send(sign_in).await.refused("unauthorized").contains("set GRAPHBAN_PUBLIC_URL"));
}

#[tokio::test]
async fn no_reply_may_be_stored_or_sniffed() {
    let secret = World::new().await.key.secret;
    let mut requests = Vec::from(heartbeats(Server::shared().await).map(|request| request.bearer_auth(&secret)));
    for path in ["/api/items", "/api/mcp", "/api/nothing", "/api/openapi.json", "/health"] {
        requests.push(request(Method::GET, path).await);
    }

    for request in requests {
        let response = request.send().await.unwrap();
        let headers = ["cache-control", "x-content-type-options", "content-type"].map(|name| &response.headers()[name]);
        assert_eq!(headers, ["no-store", "nosniff", "application/json"], "{}", response.url());
    }
}

#[track_caller]
fn assert_too_large((status, error): (String, Value)) {
    assert_eq!(status, "HTTP/1.1 413 Payload Too Large");
    assert_eq!(error["code"], "validation");
    assert_eq!(error["message"], "the body is over the limit of 4 MB");
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_before_it_has_all_arrived() {
    let key = World::new().await.key;
    let over = BODY_BYTES + 1;
    for path in PATHS {
        for wait in ["", "\r\nExpect: 100-continue"] {
            assert_too_large(Socket::post(&key, path, &format!("Content-Length: {over}{wait}")).await.reply().await);
        }

        let mut endless = Socket::post(&key, path, "Transfer-Encoding: chunked").await;
        endless.write(format!("{over:x}\r\n{}\r\n", " ".repeat(over))).await;
        assert_too_large(endless.reply().await);
    }
}

#[tokio::test]
async fn a_client_that_reads_only_after_sending_everything_still_gets_its_answer() {
    let key = World::new().await.key;
    for path in PATHS {
        let send_padded = async |length: usize| {
            let body = heartbeat_body(path);
            let mut socket = Socket::post(&key, path, &format!("Content-Length: {length}")).await;
            socket.write([" ".repeat(length - body.len()), body].concat()).await;
            socket.reply().await
        };

        assert_eq!(send_padded(BODY_BYTES).await.0, "HTTP/1.1 200 OK");
        assert_too_large(send_padded(4 * BODY_BYTES).await);
    }
}

#[tokio::test]
async fn a_parked_claim_ends_when_its_client_hangs_up() {
    for path in ["/api/mcp", "/api/claims/next"] {
        let world = World::new().await;
        let agents = async || world.person.rest("GET", "/api/fleet", Value::Null).await.ok()["total"].take();
        let wait = json!({ "wait_seconds": 25 });
        let body = if path == "/api/mcp" { tool_call("claim_next", wait.clone()) } else { wait.clone() }.to_string();

        // Several, so that a claim left behind would be all but sure to win the item.
        for count in 1..=8 {
            let leaver = world.person.key(json!({})).await;
            let mut socket = Socket::post(&leaver, path, &format!("Content-Length: {}", body.len())).await;
            socket.write(&body).await;
            eventually("the claim reached the server", async || agents().await == count).await;
            assert_eq!(socket.hang_up().await, "");
        }
        let stayer = world.person.key(json!({})).await;
        let (claim, item) = tokio::join!(stayer.call("claim_cluster", wait), async {
            eventually("the last claim reached the server", async || agents().await == 9).await;
            world.item(json!({})).await
        });

        assert_eq!(world.details(&item).await["claimed_by"], stayer.name, "{path}");
        assert_eq!(ids(&claim.ok()["items"]), [item]);
    }
}

#[tokio::test]
async fn the_ledger_says_which_way_a_call_came_in() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    world.patch(&id, json!({ "priority": 0 })).await;

    let rows = &world.key.call("get_activity", json!({ "id": id })).await.ok()["results"];

    assert_eq!([&rows[0]["origin"], &rows[1]["origin"]], ["rest", "mcp"]);
}
