//! The least that Postgres must do for a call, timed by pgbench on the server's own Postgres and socket.

use anyhow::{Context, Result};

use crate::{database::Database, options::Options};

const TABLES: &str = include_str!("../floor/tables.sql");
pub const READ: &str = include_str!("../floor/read.sql");
pub const CREATE: &str = include_str!("../floor/create.sql");
pub const CLAIM: &str = include_str!("../floor/claim.sql");

pub struct Floor(pub Database);

impl Floor {
    /// Runs of `script` a second, starting from fresh tables with `items` rows.
    pub async fn rate(&self, script: &str, items: u32, options: &Options) -> Result<f64> {
        let Options { callers, seconds, .. } = *options;
        self.0.run(&format!("\\set tasks {items}\n\\set callers {callers}\n{TABLES}")).await?;
        let arguments = [
            "--no-vacuum",
            "--protocol=prepared",
            "--jobs=2",
            &format!("--client={callers}"),
            &format!("--time={seconds}"),
            &format!("--define=tasks={items}"),
        ];
        let summary = self.0.pipe("pgbench", &arguments, script).await?;
        let rate = summary.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
        rate.with_context(|| format!("pgbench gave no rate:\n{summary}"))
    }
}
