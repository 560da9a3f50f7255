use reqwest::Method;

use super::{message, request, send};
use crate::support::{Value, World, json};

async fn list(secret: &str, query: &str) -> Value {
    let request = request(Method::POST, &format!("/api/mcp{query}")).await.bearer_auth(secret);
    send(request.json(&message("tools/list", json!({})))).await.ok()
}

pub async fn tools(secret: &str, query: &str) -> Vec<Value> {
    serde_json::from_value(list(secret, query).await["result"]["tools"].take()).unwrap()
}

async fn names(secret: &str, query: &str) -> Vec<String> {
    tools(secret, query).await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

fn named<'a>(tools: &'a [Value], name: &str) -> &'a Value {
    tools.iter().find(|tool| tool["name"] == name).unwrap()
}

#[tokio::test]
async fn the_list_shows_what_the_credential_may_call_in_one_order() {
    let world = World::new().await;
    let all = names(&world.person.key(json!({})).await.secret, "").await;
    let without = |hidden: &[&str]| Vec::from_iter(all.iter().filter(|name| !hidden.contains(&name.as_str())).cloned());

    assert_eq!(names(&world.person.token, "").await, all);
    assert_eq!(names(&world.key.secret, "").await, without(&["create_project"]));

    let mut read_only = tools(&world.person.token, "").await;
    read_only.retain(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert!(!read_only.is_empty());
    assert_eq!(tools(&world.person.key(json!({ "scopes": ["read"] })).await.secret, "").await, read_only);
}

#[tokio::test]
async fn a_toolset_narrows_the_list_and_forbids_nothing() {
    let secret = World::new().await.key.secret;
    let shows = async |query, name: &str| names(&secret, query).await.iter().any(|shown| shown == name);

    assert!(shows("?toolset=Worker", "claim_cluster").await && !shows("?toolset=worker", "get_backlog").await);
    assert!(shows("?toolset=reviewer", "heartbeat").await && !shows("?toolset=reviewer", "claim_cluster").await);
    assert!(shows("?toolset=planner", "plan_items").await && !shows("?toolset=planner", "claim_cluster").await);
    let refusal = list(&secret, "?toolset=boss").await["error"]["message"].take();
    assert_eq!(refusal, "`toolset` in the server's URL must be one of worker, reviewer, planner");

    let hidden = request(Method::POST, "/api/mcp?toolset=worker").await.bearer_auth(&secret);
    let reply = send(hidden.json(&super::tool_call("get_backlog", json!({})))).await.ok();
    assert_eq!(reply["result"]["structuredContent"]["total"], 0);
}

#[tokio::test]
async fn every_tool_has_three_hints_and_schemas_that_every_client_takes() {
    let tools = tools(&World::new().await.person.token, "").await;
    let hints = |tool: &Value| {
        ["readOnlyHint", "destructiveHint", "idempotentHint"].map(|hint| tool["annotations"][hint].as_bool().unwrap())
    };

    for tool in &tools {
        assert_eq!([&tool["inputSchema"]["type"], &tool["outputSchema"]["type"]], ["object"; 2], "{tool}");
        assert_ne!(tool["description"], "");
        assert!(!matches!(hints(tool), [true, true, _] | [true, _, false]), "{tool}");
        let input = tool["inputSchema"].to_string();
        for construct in ["$ref", "anyOf", "oneOf", "allOf", r#""type":["#, r#""format":"uint"#, r#""format":"int"#] {
            assert!(!input.contains(construct), "{} uses {construct}", tool["name"]);
        }
    }
    assert_eq!(hints(named(&tools, "search_items")), [true, false, true]);
    assert_eq!(hints(named(&tools, "create_item")), [false, false, false]);
    assert_eq!(hints(named(&tools, "heartbeat")), [false, false, true]);
    assert_eq!(hints(named(&tools, "unlink_items")), [false, true, true]);
}

#[tokio::test]
async fn what_a_schema_leaves_out_still_holds() {
    let world = World::new().await;
    let (bound, unbound) = (tools(&world.key.secret, "").await, tools(&world.person.token, "").await);

    let shown = json!(bound.iter().map(|tool| &tool["inputSchema"]).collect::<Vec<_>>()).to_string();
    for left_out in ["minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum", "project_id"] {
        assert!(!shown.contains(left_out), "{left_out}");
    }
    assert!(unbound.iter().all(|tool| tool["inputSchema"]["properties"]["project_id"].is_object()));
    let entry = &named(&bound, "plan_items")["inputSchema"]["properties"]["items"]["items"];
    assert_eq!(entry["required"], json!(["ref", "title"]));
    assert_eq!(entry["properties"]["evidence"], json!({ "type": "array", "items": { "type": "object" } }));
    let plan = json!({ "items": [{ "ref": "a", "title": "A task", "evidence": [{ "detial": "ran" }] }] });
    assert!(world.key.call("plan_items", plan).await.refused("validation").contains("detail"));

    let too_long = world.key.call("create_item", json!({ "title": "x".repeat(501) })).await;
    assert!(too_long.refused("validation").contains("the limit is 500"));
    world.key.call("search_items", json!({ "project_id": "APP" })).await.ok();
}

#[tokio::test]
async fn the_lists_would_fit_their_budgets_with_every_place_filled() {
    const TYPICAL_TOOL_BYTES: usize = 400;
    let world = World::new().await;
    let cost = |tool: &Value| {
        json!({ "name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"] })
            .to_string()
            .len()
    };

    let budgets = [("", 60_usize, 28_000), ("?toolset=worker", 19, 10_000), ("?toolset=reviewer", 19, 10_000)];
    for (query, most_tools, most_bytes) in budgets {
        for secret in [&world.key.secret, &world.person.token] {
            let tools = tools(secret, query).await;
            let bytes: usize = tools.iter().map(cost).sum();
            let room = most_tools.checked_sub(tools.len()).expect("too many tools") * TYPICAL_TOOL_BYTES;
            assert!(bytes + room < most_bytes, "{query}: {} tools take {bytes} bytes", tools.len());
        }
    }
}
