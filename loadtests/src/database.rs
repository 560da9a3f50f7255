//! Runs Postgres's own client programs on one database.

use std::{path::PathBuf, process::Stdio};

use anyhow::{Context, Result, ensure};
use graphban_local::Programs;
use tokio::{io::AsyncWriteExt, process::Command};

pub struct Database {
    pub url: String,
    programs: Programs,
}

impl Database {
    pub fn new(programs: &Programs, url: String) -> Self {
        Self { url, programs: programs.clone() }
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.programs.bin(name)
    }

    pub async fn run(&self, sql: &str) -> Result<()> {
        self.query(sql).await.map(drop)
    }

    /// Returns the bare values of the result.
    pub async fn query(&self, sql: &str) -> Result<String> {
        self.pipe("psql", &["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--tuples-only", "--no-align"], sql).await
    }

    /// Feeds `script` to a client program, and returns what that printed.
    pub async fn pipe(&self, program: &str, arguments: &[&str], script: &str) -> Result<String> {
        let mut command = Command::new(self.program(program));
        // PG* variables could change its settings, or send it to another Postgres.
        command.env_clear().args(arguments).arg("--file=-").arg(&self.url).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("can't run {program}"))?;
        let fed = child.stdin.take().context("there is no pipe to write to")?.write_all(script.as_bytes()).await;
        let output = child.wait_with_output().await?;
        ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        fed?;
        Ok(String::from_utf8(output.stdout)?)
    }
}
