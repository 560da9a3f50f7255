use nix::sys::signal::Signal;
use reqwest::Method;
use sqlx::AssertSqlSafe;

use super::{message, post, request, send, tool_call};
use crate::support::{Database, Server, Value, World, eventually, json};

fn initialize(revision: &str) -> Value {
    let client = json!({ "name": "test", "version": "1" });
    message("initialize", json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": client }))
}

/// The result of a request in the form of revision 2026-07-28.
async fn modern(secret: &str, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let mut request = request(Method::POST, "/api/mcp").await.bearer_auth(secret);
    if let Some(name) = params["name"].as_str() {
        request = request.header("mcp-name", name);
    }
    request = request.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method);
    send(request.json(&message(method, params))).await.ok()["result"].take()
}

#[tokio::test]
async fn a_call_needs_no_handshake_and_gives_its_result_as_json_and_as_text() {
    let key = World::new().await.key;

    let result =
        post(&key.secret, tool_call("create_item", json!({ "title": "Añadir \"retries\"" }))).await.ok()["result"]
            .take();

    assert_eq!(result["structuredContent"]["title"], "Añadir \"retries\"");
    assert_eq!(result["content"], json!([{ "type": "text", "text": result["structuredContent"].to_string() }]));
    assert_eq!(key.rpc("ping", json!({})).await, json!({}));
}

#[tokio::test]
async fn a_refusal_is_a_result_with_text_only() {
    let key = World::new().await.key;

    let result = post(&key.secret, tool_call("create_item", json!({}))).await.ok()["result"].take();

    let text = "validation: `title` is required (hint: add it and call again)";
    assert_eq!(result, json!({ "content": [{ "type": "text", "text": text }], "isError": true }));
}

#[tokio::test]
async fn each_2025_revision_is_agreed_to_without_a_session() {
    let key = World::new().await.key;
    for (asked, agreed) in [
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        ("2025-11-25", "2025-11-25"),
        ("2020-01-01", "2025-11-25"),
    ] {
        let request = request(Method::POST, "/api/mcp").await.bearer_auth(&key.secret).json(&initialize(asked));
        let response = request.send().await.unwrap();

        assert!(!response.headers().contains_key("mcp-session-id"));
        assert_eq!(response.json::<Value>().await.unwrap()["result"]["protocolVersion"], agreed);
    }
}

#[tokio::test]
async fn the_2026_revision_discovers_lists_and_calls() {
    let secret = World::new().await.key.secret;

    let discovery = modern(&secret, "server/discover", json!({})).await;
    let list = modern(&secret, "tools/list", json!({})).await;
    let call = modern(&secret, "tools/call", json!({ "name": "get_context" })).await;

    assert!(discovery["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")));
    assert_eq!(discovery["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "graphban");
    assert_eq!((&list["ttlMs"], &list["cacheScope"]), (&json!(300_000), &json!("private")));
    assert_eq!(call["resultType"], "complete");
    assert_eq!(call["structuredContent"]["project"]["tag"], "APP");
}

#[tokio::test]
async fn arguments_may_be_null_or_an_object_in_a_string() {
    let secret = World::new().await.key.secret;

    for arguments in [Value::Null, json!("{}")] {
        let expected = post(&secret, tool_call("list_projects", json!({}))).await.ok();
        assert_eq!(post(&secret, tool_call("list_projects", arguments.clone())).await.ok(), expected);

        let expected = modern(&secret, "tools/call", json!({ "name": "list_projects" })).await;
        let params = json!({ "name": "list_projects", "arguments": arguments });
        assert_eq!(modern(&secret, "tools/call", params).await, expected);
    }
    let created = post(&secret, tool_call("create_item", json!(r#"{"title": "Quoted"}"#))).await.ok();
    assert_eq!(created["result"]["structuredContent"]["title"], "Quoted");
}

#[tokio::test]
async fn what_is_not_a_tool_call_is_a_protocol_error() {
    let world = World::new().await;
    let code = async |message| post(&world.person.token, message).await.body["error"]["code"].take();

    // A route that the same person may call by REST is still no tool.
    for name in ["no_such_tool", "get_project", "get_profile", "login"] {
        assert_eq!(code(tool_call(name, json!({}))).await, -32602, "{name}");
    }
    assert_eq!(code(tool_call("get_context", json!([1]))).await, -32602);
    assert_eq!(code(message("tools/call", json!({}))).await, -32602);
    assert_eq!(code(message("no/such/method", json!({}))).await, -32601);
    assert_eq!(code(json!({ "id": 1 })).await, -32600);
}

#[tokio::test]
async fn no_message_is_answered_without_a_valid_credential() {
    let secret = World::new().await.key.secret;
    let messages = [
        (initialize("2025-11-25"), 200),
        (json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }), 202),
        (message("ping", json!({})), 200),
        (message("tools/list", json!({})), 200),
        (message("tools/list", json!({ "cursor": "made-up" })), 200),
        (message("server/discover", json!({})), 400),
        (message("no/such/method", json!({})), 200),
        (tool_call("get_context", json!({})), 200),
        (tool_call("get_context", Value::Null), 200),
        (tool_call("create_item", json!({ "unknown": 1 })), 200),
        (tool_call("no_such_tool", json!({})), 200),
        (json!("not a message"), 400),
    ];

    for (message, status_with_key) in messages {
        for wrong in ["", "gb_sk_wrong", "not.a.token"] {
            let reply = post(wrong, message.clone()).await;
            assert_eq!((reply.status, reply.code()), (401, "unauthorized"), "{message}");
        }
        let with_key = request(Method::POST, "/api/mcp").await.bearer_auth(&secret).json(&message);
        assert_eq!(with_key.send().await.unwrap().status(), status_with_key, "{message}");
    }
}

#[tokio::test]
async fn each_message_is_authenticated_exactly_once() {
    let database = Database::create().await;
    let key = World::on(&Server::start(&database, &[]).await).await.key;
    let mut postgres = database.connect().await;
    let count_calls = format!("ALTER DATABASE {} SET track_functions = 'all'", database.name);
    sqlx::raw_sql(AssertSqlSafe(count_calls)).execute(&mut postgres).await.unwrap();
    let mut server = Server::start(&database, &[]).await;
    let key = key.on(&server);

    key.call("search_items", json!({})).await.ok();
    key.call("create_item", json!({})).await.refused("validation");
    key.rpc("tools/list", json!({})).await;
    key.rpc("ping", json!({})).await;

    // A connection's counts are sure to be visible only once it has ended.
    server.stop(Signal::SIGTERM).await;
    let mut count =
        async |query: &'static str| sqlx::query_scalar::<_, i64>(query).fetch_one(&mut postgres).await.unwrap();
    let connections = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()";
    eventually("the server's connections ended", async || count(connections).await == 1).await;
    assert_eq!(count("SELECT calls FROM pg_stat_user_functions WHERE funcname = 'authenticate'").await, 4);
}

#[tokio::test]
async fn the_instructions_give_the_loop_in_under_a_kilobyte() {
    let key = World::new().await.key;
    let result = post(&key.secret, initialize("2025-11-25")).await.ok()["result"].take();
    let instructions = result["instructions"].as_str().unwrap();

    let steps =
        ["register_agent", "get_context", "claim_cluster", "heartbeat", "status review", "claim_review", "sign_off"];
    assert!(steps.map(|step| instructions.find(step).unwrap()).is_sorted());
    assert!(instructions.len() < 1_000, "{} bytes", instructions.len());
    let toolset = async |query| super::tool_list::tools(&key.secret, query).await;
    let tools = [toolset("?toolset=worker").await, toolset("?toolset=reviewer").await].concat();
    for name in instructions.split(|c: char| !c.is_alphabetic() && c != '_').filter(|word| word.contains('_')) {
        let is_known = |tool: &Value| tool["name"] == name || tool["inputSchema"]["properties"][name].is_object();
        assert!(tools.iter().any(is_known), "{name} is neither a worker's or reviewer's tool nor an argument");
    }
}
