//! The installed Postgres and Redis programs.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::directories::{ensure_dir, shared_programs_dir};
use crate::{account, install};

/// Pinned, because one major version can't read another's data.
pub(crate) const POSTGRES_MAJOR: u32 = 18;

/// The prefix is patched into the binaries, which reserve about 255 bytes for it.
const LONGEST_DIR: usize = 200;

/// Postgres with pgvector and its client programs, and Redis.
#[derive(Clone, Debug)]
pub struct Programs {
    prefix: PathBuf,
}

impl Programs {
    /// Installs the programs in a subdirectory of `dir`. Once they are there, this needs no network.
    ///
    /// Where they could not run from `dir`, they go in [`shared_programs_dir`]. That is when its path is very long
    /// or has shell syntax in it, or when root's unprivileged account can't reach it or could alter it.
    pub async fn install(dir: &Path) -> Result<Self> {
        let mut dir = ensure_dir(dir)?;
        if let Some(reason) = obstacle(&dir)? {
            let shared = ensure_dir(&shared_programs_dir()?)?;
            if let Some(shared_reason) = obstacle(&shared)? {
                bail!(
                    "Postgres can't run from {} ({reason}) or from {} ({shared_reason}); choose another directory",
                    dir.display(),
                    shared.display(),
                );
            }
            dir = shared;
        }
        let prefix = dir.join(format!("postgresql-{POSTGRES_MAJOR}"));
        install(&prefix, &[&format!("postgresql={POSTGRES_MAJOR}"), "pgvector>=0.8", "redis-server>=7"]).await?;
        Ok(Self { prefix })
    }

    /// The path of a program, such as `psql`, `pgbench` or `redis-cli`.
    pub fn bin(&self, name: &str) -> PathBuf {
        self.prefix.join("bin").join(name)
    }
}

/// Why the programs would not work from the canonical `dir`, if anything.
fn obstacle(dir: &Path) -> Result<Option<&'static str>> {
    Ok(if dir.as_os_str().len() > LONGEST_DIR {
        Some("the path is too long")
    } else if dir.to_str().is_none_or(|path| path.contains(['"', '$', '`', '\\', ':', '\n'])) {
        // initdb hands its own path to a shell, unescaped.
        Some("the path has special characters")
    } else if account::unprivileged()?.is_some_and(|account| !account::can_only_read(&account, dir)) {
        Some("an unprivileged account must be able to enter it, and not to change it")
    } else {
        None
    })
}
