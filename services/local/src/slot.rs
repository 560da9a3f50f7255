//! One server's place in a data directory: its lock, its log and its private directory.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::kill;
use nix::unistd::{Pid, User, geteuid};

use crate::account;
use crate::directories::ensure_dir;
use crate::process::{Process, STOP_PATIENCE, STOP_SIGNAL, wait_until};

/// A process that was just killed holds its locks for a moment longer.
const EXIT_GRACE: Duration = Duration::from_secs(1);
/// Long enough to replay the write-ahead log after a crash.
const START_PATIENCE: Duration = Duration::from_secs(300);
const LOG_LINES_SHOWN: usize = 10;

#[derive(Debug)]
pub(crate) struct Slot {
    name: &'static str,
    data_dir: PathBuf,
    account: Option<User>,
    /// Locked by this process alone. It holds the id of the latest child.
    lock: File,
    /// Locked too. Every descendant inherits it as its output, so that lock lasts until the last of them has exited.
    log: File,
    previous_child: Option<Pid>,
}

impl Slot {
    /// Takes the slot for this process. On return, nothing that an earlier holder started is still running.
    pub(crate) fn acquire(data_dir: &Path, name: &'static str) -> Result<Self> {
        let data_dir = ensure_dir(data_dir)?;
        let shown = data_dir.display();
        let account = account::unprivileged()?;
        if let Some(account) = &account {
            ensure!(
                !account::can_alter(account, &data_dir.metadata()?),
                "{name} will run as `{}`, who could replace the other files in {shown}; \
                 make that directory writable by root only, or choose another",
                account.name,
            );
        }

        let lock = open_private(&data_dir.join(format!("{name}.lock")))?;
        ensure!(
            lock_within(&lock, EXIT_GRACE)?,
            "another Graphban is already using {shown}; stop it, or choose another GRAPHBAN_DATA_DIR",
        );
        let previous_child = io::read_to_string(&lock)?.parse().ok().filter(|id| *id > 1).map(Pid::from_raw);

        let log = open_private(&data_dir.join(format!("{name}.log")))?;
        if !lock_within(&log, EXIT_GRACE)? {
            eprintln!("Waiting for the previous {name} in {shown} to stop");
            // Linux told it to when its parent died. Elsewhere nothing has.
            if let Some(orphan) = previous_child.filter(|_| cfg!(not(target_os = "linux"))) {
                let _ = kill(orphan, STOP_SIGNAL);
            }
            ensure!(
                lock_within(&log, STOP_PATIENCE)?,
                "{name} is still running from an earlier start; end the processes that have {name}.log open in {shown}",
            );
        }
        log.set_len(0)?;
        Ok(Self { name, data_dir, account, lock, log, previous_child })
    }

    /// Where the server keeps its data and its socket.
    pub(crate) fn dir(&self) -> PathBuf {
        self.data_dir.join(self.name)
    }

    /// The last process that an earlier holder started. It has exited.
    pub(crate) fn previous_child(&self) -> Option<Pid> {
        self.previous_child
    }

    /// Makes `dir` a directory that only the server's account can enter.
    pub(crate) fn ensure_private(&self, dir: &Path) -> Result<()> {
        let owner = self.account.as_ref().map_or_else(geteuid, |account| account.uid);
        if !dir.exists() {
            DirBuilder::new().mode(0o700).create(dir).with_context(|| format!("could not create {}", dir.display()))?;
        }
        if let Some(account) = &self.account
            && fs::read_dir(dir)?.next().is_none()
        {
            lchown(dir, Some(account.uid.as_raw()), Some(account.gid.as_raw()))
                .with_context(|| format!("could not give {} to `{}`", dir.display(), account.name))?;
        }
        ensure!(
            dir.metadata()?.uid() == owner.as_raw(),
            "{} belongs to another user; run as that user, or hand it over with `chown -R {owner}`",
            dir.display(),
        );
        Ok(fs::set_permissions(dir, Permissions::from_mode(0o700))?)
    }

    /// Runs `command` in `dir` to its end, with `input` (a few lines at most) on its stdin.
    pub(crate) fn run(&self, command: Command, dir: &Path, input: &str) -> Result<()> {
        let (stdin, mut writer) = io::pipe()?;
        writer.write_all(input.as_bytes())?;
        drop(writer);
        self.check(self.spawn(command, dir, stdin.into())?.wait()?)
    }

    /// Starts the server in its directory, and returns once `is_ready` says so.
    pub(crate) fn serve(self, command: Command, is_ready: impl Fn(Pid) -> bool) -> Result<Server> {
        let mut process = self.spawn(command, &self.dir(), Stdio::null())?;
        let settled = wait_until(START_PATIENCE, || Ok(process.try_wait()?.is_some() || is_ready(process.id())))?;
        ensure!(settled, self.with_log("did not become ready"));
        if let Some(status) = process.try_wait()? {
            bail!(self.with_log(&format!("stopped while starting ({status})")));
        }
        Ok(Server { process, slot: self })
    }

    fn spawn(&self, mut command: Command, dir: &Path, stdin: Stdio) -> Result<Process> {
        // Our environment holds secrets, and PG* variables that would redirect the server.
        command.env_clear().envs([("PATH", "/usr/bin:/bin"), ("LC_ALL", "C"), ("TZ", "UTC")]);
        command.current_dir(dir).stdin(stdin).stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        let program = command.get_program().display().to_string();
        let process = Process::spawn(command, self.account.as_ref())
            .with_context(|| format!("could not run {program}; if its installation is damaged, delete it and retry"))?;
        self.lock.set_len(0)?;
        write!(&self.lock, "{}", process.id())?;
        Ok(process)
    }

    fn check(&self, status: ExitStatus) -> Result<()> {
        ensure!(status.success(), self.with_log(&format!("failed ({status})")));
        Ok(())
    }

    fn with_log(&self, problem: &str) -> String {
        let path = self.dir().with_extension("log");
        let log = fs::read(&path).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.trim_end().lines().collect();
        let tail = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
        format!("{} {problem}. {} ends with:\n{tail}", self.name, path.display())
    }
}

/// A running server. Dropping it stops the process, and only then frees the slot.
#[derive(Debug)]
pub(crate) struct Server {
    process: Process,
    slot: Slot,
}

impl Server {
    /// Stops the server, and fails if it had crashed or did not shut down cleanly.
    pub(crate) async fn stop(mut self) -> Result<()> {
        tokio::task::spawn_blocking(move || {
            let status = self.process.stop()?;
            self.slot.check(status)
        })
        .await?
    }
}

fn open_private(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).append(true).create(true).mode(0o600).custom_flags(nix::libc::O_NOFOLLOW);
    options.open(path).with_context(|| format!("could not open {}; use a data directory of your own", path.display()))
}

fn lock_within(file: &File, patience: Duration) -> Result<bool> {
    let try_lock = || match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    };
    wait_until(patience, try_lock).context("could not lock the data directory; put it on a local file system")
}
