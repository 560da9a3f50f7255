//! The MCP and REST adapters.

mod both;
mod documents;
mod mcp;
mod node;
mod official_clients;
mod rest;
mod socket;
mod tool_list;

use reqwest::{Method, RequestBuilder};

use crate::support::{Reply, Server, Value, json};

/// A request to the shared server, with no headers yet.
async fn request(method: Method, path: &str) -> RequestBuilder {
    Server::shared().await.request(method, path)
}

async fn send(request: RequestBuilder) -> Reply {
    Reply::from_rest(request.send().await.unwrap()).await
}

fn message(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

fn tool_call(name: &str, arguments: Value) -> Value {
    message("tools/call", json!({ "name": name, "arguments": arguments }))
}

/// Posts to MCP with a credential and no other header.
async fn post(secret: &str, message: Value) -> Reply {
    send(request(Method::POST, "/api/mcp").await.bearer_auth(secret).body(message.to_string())).await
}
