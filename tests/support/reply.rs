use serde_json::Value;

/// The answer to a call, in one shape for REST and MCP.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The HTTP status. A refused tool call is still 200.
    pub status: u16,
    /// The result, or the error's `code`, `message` and `hint`.
    pub body: Value,
    is_error: bool,
}

impl Reply {
    pub async fn from_rest(response: reqwest::Response) -> Self {
        let status = response.status().as_u16();
        let text = response.text().await.unwrap();
        let body = serde_json::from_str(&text).unwrap_or_else(|_| panic!("HTTP {status} is not JSON: {text}"));
        Self { status, body, is_error: status >= 400 }
    }

    pub async fn from_tool(response: reqwest::Response) -> Self {
        let mut reply = Self::from_rest(response).await;
        if reply.is_error {
            return reply;
        }
        assert!(reply.body["error"].is_null(), "a protocol error: {}", reply.body);
        let mut result = reply.body["result"].take();
        if result["isError"] != true {
            return Self { body: result["structuredContent"].take(), ..reply };
        }
        let (code, rest) = result["content"][0]["text"].as_str().unwrap().split_once(": ").unwrap();
        let (message, hint) = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (hint: ")).unwrap();
        Self { body: serde_json::json!({ "code": code, "message": message, "hint": hint }), is_error: true, ..reply }
    }

    /// The result of a call that must have been accepted.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(!self.is_error, "refused: {}", self.body);
        self.body
    }

    /// The error's code, or "accepted".
    pub fn code(&self) -> &str {
        if self.is_error { self.body["code"].as_str().unwrap() } else { "accepted" }
    }

    pub fn is_ok(&self) -> bool {
        !self.is_error
    }

    /// The message and hint of a call that must have been refused with `code`.
    #[track_caller]
    pub fn refused(&self, code: &str) -> String {
        assert_eq!(self.code(), code, "{}", self.body);
        format!("{} ({})", self.body["message"].as_str().unwrap(), self.body["hint"].as_str().unwrap())
    }
}

/// The `id` of each row of a list.
#[track_caller]
pub fn ids(rows: &Value) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect()
}
