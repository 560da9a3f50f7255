//! Ready-made people, agents and projects.

use serde_json::{Value, json};

use super::{Reply, Server, server, unique};

/// Someone who has signed up, and so owns an org of their own.
#[derive(Clone)]
pub struct Person {
    /// Also the slug of their own org.
    pub handle: String,
    pub email: String,
    pub password: String,
    pub token: String,
    pub url: String,
}

impl Person {
    pub async fn sign_up(server: &Server) -> Self {
        Self::register(&server.url, Value::Null, None).await
    }

    async fn register(url: &str, invitation: Value, email: Option<String>) -> Self {
        let (handle, password) = (unique("u"), unique("password-"));
        let email = email.unwrap_or_else(|| format!("{handle}@example.com"));
        let form = json!({ "name": "Test User", "email": email, "handle": handle, "password": password, "invitation": invitation });
        let session = server::rest(url, "POST", "/api/auth/register", "", form).await.ok();
        Self { handle, email, password, token: text(&session["access_token"]), url: url.to_owned() }
    }

    /// A new person whose token acts in this one's org. `projects` is `[{project_id, access}]`.
    pub async fn invite(&self, role: &str, projects: Value) -> Self {
        let email = format!("{}@example.com", unique("invited"));
        let form = json!({ "email": email, "role": role, "projects": projects });
        let link = text(&self.rest("POST", "/api/invitations", form).await.ok()["link"]);
        Self::register(&self.url, link.rsplit('/').next().into(), Some(email)).await
    }

    /// `body` may be null.
    pub async fn rest(&self, method: &str, path: &str, body: Value) -> Reply {
        server::rest(&self.url, method, path, &self.token, body).await
    }

    /// Returns the new project's id.
    pub async fn project(&self, tag: &str) -> String {
        text(&self.rest("POST", "/api/projects", json!({ "name": tag, "tag": tag })).await.ok()["id"])
    }

    /// A new key. `form` adds to a name and the scopes read and write, or replaces them.
    pub async fn key(&self, form: Value) -> Agent {
        let form = merged(json!({ "name": unique("key-"), "scopes": ["read", "write"] }), form);
        let key = self.rest("POST", "/api/api-keys", form).await.ok();
        Agent { secret: text(&key["plaintext"]), name: text(&key["name"]), agent_id: None, url: self.url.clone() }
    }
}

/// A caller of MCP tools: a bare key, or an agent registered on one.
#[derive(Clone)]
pub struct Agent {
    /// The API key.
    pub secret: String,
    /// What others see.
    pub name: String,
    pub agent_id: Option<String>,
    pub url: String,
}

impl Agent {
    pub async fn register(&self, arguments: Value) -> Self {
        self.registered_as(&self.call("register_agent", arguments).await.ok())
    }

    /// The agent that a reply of `register_agent` on this key made.
    pub fn registered_as(&self, reply: &Value) -> Self {
        Self { name: text(&reply["key"]), agent_id: Some(text(&reply["agent_id"])), ..self.clone() }
    }

    /// The same caller, through another server.
    pub fn on(&self, server: &Server) -> Self {
        Self { url: server.url.clone(), ..self.clone() }
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        let arguments = merged(json!({ "agent_id": self.agent_id }), arguments);
        Reply::from_tool(self.post("tools/call", json!({ "name": tool, "arguments": arguments })).await).await
    }

    /// The result of any other JSON-RPC method.
    pub async fn rpc(&self, method: &str, params: Value) -> Value {
        Reply::from_rest(self.post(method, params).await).await.ok()["result"].take()
    }

    pub async fn rest(&self, method: &str, path: &str, body: Value) -> Reply {
        server::rest(&self.url, method, path, &self.secret, body).await
    }

    async fn post(&self, method: &str, params: Value) -> reqwest::Response {
        let request = server::client().post(format!("{}/api/mcp", self.url)).bearer_auth(&self.secret);
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        request.header("accept", "application/json, text/event-stream").json(&message).send().await.unwrap()
    }
}

/// An empty project with the tag `APP` in a new org, its owner, and a key that is bound to it.
pub struct World {
    pub person: Person,
    /// The project's id.
    pub project: String,
    pub key: Agent,
}

impl World {
    pub async fn new() -> Self {
        Self::on(Server::shared().await).await
    }

    pub async fn on(server: &Server) -> Self {
        let person = Person::sign_up(server).await;
        let project = person.project("APP").await;
        Self { key: person.key(json!({ "project_id": project })).await, person, project }
    }

    pub async fn agent(&self) -> Agent {
        self.key.register(json!({})).await
    }

    pub async fn agents(&self, count: usize) -> Vec<Agent> {
        super::join_all((0..count).map(|_| self.agent())).await
    }

    /// Returns the new item's id. `fields` needs no title.
    pub async fn item(&self, fields: Value) -> String {
        text(&self.key.call("create_item", merged(json!({ "title": "A task" }), fields)).await.ok()["id"])
    }

    pub async fn details(&self, id: &str) -> Value {
        self.key.call("get_item_details", json!({ "id": id })).await.ok()
    }

    /// Changes an item as the person, who may set any status.
    pub async fn patch(&self, id: &str, fields: Value) -> Value {
        self.person.rest("PATCH", &format!("/api/items/{id}"), fields).await.ok()
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

fn merged(mut defaults: Value, given: Value) -> Value {
    let fields = defaults.as_object_mut().unwrap();
    fields.retain(|_, value| !value.is_null());
    fields.extend(given.as_object().unwrap().clone());
    defaults
}
