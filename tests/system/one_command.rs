//! `graphban` with nothing but a data directory.

use std::{
    fs::{self, File},
    os::unix::fs::{PermissionsExt, symlink},
    process::Command,
};

use graphban_local::{Programs, shared_programs_dir};
use nix::sys::signal::Signal;
use reqwest::Method;
use tempfile::TempDir;

use super::{outcome, reset_token};
use crate::support::{Reply, Server, Value, eventually, json};

const EMAIL: &str = "operator@example.com";

struct DataDir(TempDir);

impl DataDir {
    /// Empty but for a link to the programs that the other tests use, which saves a download.
    async fn new() -> Self {
        let (directory, programs) = (TempDir::new().unwrap(), shared_programs_dir().unwrap());
        Programs::install(&programs).await.unwrap();
        symlink(programs, directory.path().join("programs")).unwrap();
        Self(directory)
    }

    fn command(&self) -> Command {
        let mut command = Server::bare_command();
        command.env("GRAPHBAN_DATA_DIR", self.0.path());
        command
    }

    /// Whether a process of Postgres, and one of Redis, is alive. Each inherits a lock on its service's log.
    fn running(&self) -> [bool; 2] {
        ["postgres.log", "redis.log"].map(|log| File::open(self.0.path().join(log)).unwrap().try_lock().is_err())
    }
}

async fn register(server: &Server, invitation: Option<&str>) -> Reply {
    let form = json!({
        "name": "Operator", "email": EMAIL, "handle": "first", "password": "the first password", "invitation": invitation,
    });
    server.rest("POST", "/api/auth/register", "", form).await
}

/// Follows the link that the server printed, and returns the new account's token.
async fn first_account(server: &Server) -> String {
    let path = server.first_link.as_ref().unwrap().strip_prefix(&server.url).unwrap();
    let page = server.request(Method::GET, path).send().await.unwrap();
    assert_eq!(page.status(), 200);
    let session = register(server, Some(path.split_once("invitation=").unwrap().1)).await.ok();
    session["access_token"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn the_first_start_leads_to_an_operators_account_and_a_stop_leaves_no_process() {
    let data_dir = DataDir::new().await;
    let mut command = data_dir.command();
    command.envs([("DATABASE_URL", ""), ("REDIS_URL", "")]);
    let mut server = Server::spawn(command).await;
    assert_eq!(data_dir.running(), [true, true]);

    register(&server, None).await.refused("unauthorized");
    let token = first_account(&server).await;
    assert_eq!(server.rest("GET", "/api/me", &token, Value::Null).await.ok()["is_operator"], true);
    assert_eq!(fs::metadata(data_dir.0.path().join("secret-key")).unwrap().permissions().mode() & 0o777, 0o600);

    let complaint = outcome(data_dir.command()).await.unwrap_err();
    assert!(complaint.contains("already using") && complaint.contains("GRAPHBAN_DATA_DIR"), "{complaint}");
    server.rest("GET", "/ready", "", Value::Null).await.ok();

    assert!(server.stop(Signal::SIGINT).await);
    assert_eq!(data_dir.running(), [false, false]);
}

#[tokio::test]
async fn a_killed_server_starts_again_with_its_data_and_its_sessions() {
    let data_dir = DataDir::new().await;
    let mut server = Server::spawn(data_dir.command()).await;
    let token = first_account(&server).await;
    server.rest("POST", "/api/projects", &token, json!({ "name": "App", "tag": "APP" })).await.ok();
    server.rest("POST", "/api/items", &token, json!({ "title": "Survive" })).await.ok();

    server.stop(Signal::SIGKILL).await;
    let mut server = Server::spawn(data_dir.command()).await;

    assert_eq!(server.first_link, None);
    assert_eq!(server.rest("GET", "/api/items/APP-1", &token, Value::Null).await.ok()["title"], "Survive");

    // Only Linux tells a child that its parent was killed. Elsewhere the next start stops it.
    server.stop(if cfg!(target_os = "linux") { Signal::SIGKILL } else { Signal::SIGTERM }).await;
    eventually("Postgres and Redis ended", async || data_dir.running() == [false, false]).await;
}

#[tokio::test]
async fn a_password_can_be_reset_beside_the_server_and_while_it_is_stopped() {
    let data_dir = DataDir::new().await;
    let assert_resets = async |server: &Server, token: String, password: &str| {
        server.rest("POST", "/api/auth/reset-password", "", json!({ "token": token, "password": password })).await.ok();
        server.rest("POST", "/api/auth/login", "", json!({ "email": EMAIL, "password": password })).await.ok();
    };
    let mut server = Server::spawn(data_dir.command()).await;
    first_account(&server).await;

    assert_resets(&server, reset_token(data_dir.command(), EMAIL).await, "the second password").await;

    assert!(server.stop(Signal::SIGTERM).await);
    let token = reset_token(data_dir.command(), EMAIL).await;
    assert_eq!(data_dir.running(), [false, false]);
    let mut server = Server::spawn(data_dir.command()).await;
    assert_resets(&server, token, "the third password").await;
    assert!(server.stop(Signal::SIGTERM).await);
}
