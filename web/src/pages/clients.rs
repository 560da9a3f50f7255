//! What to paste into each MCP client. No snippet puts the key in a file that belongs to a repository.

use serde_json::json;

/// Stands where the key goes, once the key itself can no longer be shown.
const YOUR_KEY: &str = "YOUR_API_KEY";

pub struct Client {
    pub name: &'static str,
    /// Where the snippet goes, in markdown.
    pub instructions: &'static str,
    pub snippet: String,
}

pub fn all(public_url: &str, key: Option<&str>) -> [Client; 5] {
    let (url, key) = (format!("{public_url}/api/mcp"), key.unwrap_or(YOUR_KEY));
    let (shell_url, header) = (quoted(&url), quoted(&format!("Authorization: Bearer {key}")));
    let cursor = json!({
        "mcpServers": { "graphban": { "url": url, "headers": { "Authorization": format!("Bearer {key}") } } }
    });
    let vs_code = json!({
        "inputs": [{ "id": "graphban-key", "type": "promptString", "description": "Graphban API key", "password": true }],
        "servers": {
            "graphban": { "type": "http", "url": url, "headers": { "Authorization": "Bearer ${input:graphban-key}" } }
        }
    });
    [
        Client {
            name: "Claude Code",
            instructions: "Run this in a terminal. It keeps the key in your own settings, outside any repository.",
            snippet: format!("claude mcp add --scope user --transport http graphban {shell_url} --header {header}"),
        },
        Client {
            name: "Cursor",
            instructions: "Put this in `~/.cursor/mcp.json`, in your home directory, never in a repository's copy.",
            snippet: format!("{cursor:#}"),
        },
        Client {
            name: "Codex",
            instructions: "Run this in a terminal. Codex reads the key from the environment, \
                           so add the `export` to your shell's profile too.",
            snippet: format!(
                "export GRAPHBAN_API_KEY={key} && \
                 codex mcp add graphban --url {shell_url} --bearer-token-env-var GRAPHBAN_API_KEY"
            ),
        },
        Client {
            name: "VS Code",
            instructions: "Put this in `.vscode/mcp.json`. It holds no key: VS Code asks for it once, and stores it.",
            snippet: format!("{vs_code:#}"),
        },
        Client {
            name: "Gemini CLI",
            instructions: "Run this in a terminal. It keeps the key in `~/.gemini/settings.json`, outside any repository.",
            snippet: format!("gemini mcp add --scope user --transport http graphban {shell_url} --header {header}"),
        },
    ]
}

/// As one word of a POSIX shell.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
