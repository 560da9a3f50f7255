//! The path by which clients reach a server's socket.
//!
//! A server binds its socket by a relative name, which works however long its directory's path is. Clients need an
//! absolute one that fits a socket address. When the real path doesn't, they go through a short symbolic link.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::unistd::geteuid;
use sha2::{Digest, Sha256};

/// The limit on macOS. Linux allows four bytes more.
const LONGEST_SOCKET_PATH: usize = 103;

/// A path to the directory that holds `socket`, short enough to connect through, and the same on every start.
pub(crate) fn short_dir(dir: &Path, socket: &str) -> Result<PathBuf> {
    // libpq splits a host at commas, even encoded ones.
    if dir.join(socket).to_str().is_some_and(|path| path.len() <= LONGEST_SOCKET_PATH && !path.contains(',')) {
        return Ok(dir.to_owned());
    }
    let digest = Sha256::digest(dir.as_os_str().as_bytes());
    let link = links_dir()?.join(digest[..16].iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    if !fs::read_link(&link).is_ok_and(|target| target == dir) {
        symlink(dir, &link).with_context(|| format!("could not create {}; remove it and retry", link.display()))?;
    }
    Ok(link)
}

/// In `/tmp`, because `TMPDIR` may be long and may differ between starts.
fn links_dir() -> Result<PathBuf> {
    let dir = PathBuf::from(format!("/tmp/graphban-{}", geteuid()));
    let advice = "or choose a data directory with a shorter path";
    if let Err(error) = DirBuilder::new().mode(0o700).create(&dir)
        && error.kind() != ErrorKind::AlreadyExists
    {
        return Err(error).context(format!("could not create {}; make /tmp writable, {advice}", dir.display()));
    }
    // Whoever can write here can point our connections at a server of their own.
    let found = dir.symlink_metadata()?;
    ensure!(
        found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0,
        "{} is not private to this user; remove it, {advice}",
        dir.display(),
    );
    Ok(dir)
}

/// Percent-encodes one part of a URL.
pub(crate) fn encode(part: &[u8]) -> String {
    // Only a query reads `+` as a space. A real plus has already become `%2B`.
    form_urlencoded::byte_serialize(part).collect::<String>().replace('+', "%20")
}
