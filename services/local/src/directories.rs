//! Where things are kept.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::geteuid;

/// `graphban` in the per-user data directory, or `/var/lib/graphban` for root.
pub fn default_data_dir() -> Result<PathBuf> {
    let base = if geteuid().is_root() { Some("/var/lib".into()) } else { dirs::data_dir() };
    Ok(base.context("this user has no home directory; set HOME or GRAPHBAN_DATA_DIR")?.join("graphban"))
}

/// Where installed programs are kept between runs: `graphban` in the per-user cache directory, or
/// `/var/cache/graphban` for root, whose home the unprivileged account can't enter.
pub fn shared_programs_dir() -> Result<PathBuf> {
    let base = if geteuid().is_root() { Some("/var/cache".into()) } else { dirs::cache_dir() };
    Ok(base.context("this user has no home directory; set HOME")?.join("graphban"))
}

/// Creates what is missing of `dir` and returns its canonical path. Existing directories keep their permissions.
pub(crate) fn ensure_dir(dir: &Path) -> Result<PathBuf> {
    path::absolute(dir)
        .and_then(|dir| create_missing(&dir))
        .and_then(|()| dir.canonicalize())
        .with_context(|| format!("could not create {}; choose a directory that you can write to", dir.display()))
}

fn create_missing(dir: &Path) -> io::Result<()> {
    if dir.is_dir() {
        return Ok(());
    }
    dir.parent().map_or(Ok(()), create_missing)?;
    // Root's unprivileged account has to pass through to the programs, whatever the umask.
    let mode = if geteuid().is_root() { 0o711 } else { 0o700 };
    match DirBuilder::new().mode(mode).create(dir) {
        Ok(()) => fs::set_permissions(dir, Permissions::from_mode(mode)),
        Err(_) if dir.is_dir() => Ok(()),
        Err(error) => Err(error),
    }
}
