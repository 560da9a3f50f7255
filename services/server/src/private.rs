//! The Postgres and Redis that run in the data directory when no `DATABASE_URL` is given.

use std::path::Path;

use anyhow::Context;
use graphban_local::{Postgres, Programs, Redis};
use tokio::process::Command;

use crate::config::Config;

/// Holds the running server's database URL, for admin commands beside it.
const URL_FILE: &str = "database-url";

async fn programs(data_dir: &Path) -> anyhow::Result<Programs> {
    Programs::install(&data_dir.join("programs")).await
}

pub async fn install(config: &Config) -> anyhow::Result<()> {
    programs(&config.data_dir()?).await.map(drop)
}

pub struct Services {
    pub postgres: Postgres,
    pub redis: Option<Redis>,
}

impl Services {
    pub async fn start(data_dir: &Path, with_redis: bool) -> anyhow::Result<Self> {
        // Installing takes some 200 MB that the allocator would keep, so another process does it.
        let mut installer = Command::new(std::env::current_exe()?);
        let installed = installer.arg("install").env("GRAPHBAN_DATA_DIR", data_dir).status().await?;
        anyhow::ensure!(installed.success(), "Postgres and Redis were not installed");
        let programs = programs(data_dir).await?;
        let postgres = Postgres::start(&programs, data_dir).await?;
        let redis = if with_redis { Some(Redis::start(&programs, data_dir).await?) } else { None };
        std::fs::write(data_dir.join(URL_FILE), postgres.url()).context("can't write to GRAPHBAN_DATA_DIR")?;
        Ok(Self { postgres, redis })
    }

    /// Where the database is if a server is running on this data directory.
    pub fn last_url(data_dir: &Path) -> Option<String> {
        std::fs::read_to_string(data_dir.join(URL_FILE)).ok()
    }

    pub async fn stop(self) -> anyhow::Result<()> {
        let stopped = self.postgres.stop().await;
        if let Some(redis) = self.redis {
            redis.stop().await?;
        }
        stopped
    }
}
