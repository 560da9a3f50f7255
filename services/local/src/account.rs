//! The unprivileged account that runs the servers for root, which Postgres refuses.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use nix::unistd::{User, geteuid};

/// The account to switch to, or `None` when this process is already unprivileged.
pub(crate) fn unprivileged() -> Result<Option<User>> {
    if !geteuid().is_root() {
        return Ok(None);
    }
    let account = ["graphban-db", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
    account.map(Some).context(
        "Postgres won't run as root and there is no `nobody` account; \
         create an account named `graphban-db`, or run as an ordinary user",
    )
}

/// Whether `account` can add, remove or replace entries in a directory.
pub(crate) fn can_alter(account: &User, dir: &Metadata) -> bool {
    let write_bit = if dir.gid() == account.gid.as_raw() { 0o020 } else { 0o002 };
    dir.uid() == account.uid.as_raw() || dir.mode() & write_bit != 0
}

/// Whether `account` can reach what root puts in the canonical `dir`, yet can't swap it for something else.
pub(crate) fn can_only_read(account: &User, dir: &Path) -> bool {
    dir.ancestors().all(|step| {
        step.metadata().is_ok_and(|found| {
            let passable = found.mode() & 0o001 != 0;
            // In a sticky directory such as /tmp, others can add entries but can't replace root's.
            let guards_entries = step != dir && found.uid() == 0 && found.mode() & 0o1000 != 0;
            passable && (guards_entries || !can_alter(account, &found))
        })
    })
}
