//! A child process that ends with its handle and, on Linux, with this process.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::{Pid, User, setgid, setsid, setuid};

/// Postgres takes this as "roll back, checkpoint and exit", where SIGTERM would wait for every client to leave.
pub(crate) const STOP_SIGNAL: Signal = Signal::SIGINT;
pub(crate) const STOP_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct Process {
    child: Child,
    /// Dropping this ends the thread that spawned the child.
    _keep_thread: mpsc::Sender<()>,
}

impl Process {
    /// Runs `command`, as `account` if one is given.
    pub(crate) fn spawn(mut command: Command, account: Option<&User>) -> io::Result<Self> {
        isolate(&mut command, account);
        let (send_child, spawned) = mpsc::channel();
        let (keep_thread, handle_dropped) = mpsc::channel();
        // The parent-death signal fires when the spawning thread ends, so the child gets a thread of its own.
        thread::Builder::new().name("child-keeper".into()).spawn(move || {
            let child = command.spawn();
            drop(command);
            if send_child.send(child).is_ok() {
                let _ = handle_dropped.recv();
            }
        })?;
        Ok(Self { child: spawned.recv().map_err(io::Error::other)??, _keep_thread: keep_thread })
    }

    pub(crate) fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    pub(crate) fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }

    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait()
    }

    /// Asks the process to stop and waits for it. One that doesn't is killed.
    pub(crate) fn stop(&mut self) -> io::Result<ExitStatus> {
        // Once it has been reaped, its id may be another process's.
        if self.try_wait()?.is_none() {
            kill(self.id(), STOP_SIGNAL)?;
            if !wait_until(STOP_PATIENCE, || Ok(self.try_wait()?.is_some()))? {
                self.child.kill()?;
            }
        }
        self.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

/// Polls until `is_done` says so, and returns false if `patience` ran out first.
pub(crate) fn wait_until(patience: Duration, mut is_done: impl FnMut() -> io::Result<bool>) -> io::Result<bool> {
    let deadline = Instant::now() + patience;
    while !is_done()? {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        thread::sleep(Duration::from_millis(5));
    }
    Ok(true)
}

#[expect(unsafe_code, reason = "std has no safe way to run these calls between fork and exec")]
fn isolate(command: &mut Command, account: Option<&User>) {
    let ids = account.map(|account| (account.uid, account.gid));
    #[cfg(target_os = "linux")]
    let parent = Pid::this();
    let between_fork_and_exec = move || {
        // Away from the terminal, so Ctrl-C reaches only the parent, which drains before it stops us.
        setsid()?;
        // A shell's background job inherits an ignored SIGINT.
        // SAFETY: the default action runs none of our code.
        unsafe { signal(STOP_SIGNAL, SigHandler::SigDfl) }?;
        // `Command::uid` would switch before entering the working directory, which the account may have no path to.
        if let Some((uid, gid)) = ids {
            // SAFETY: an empty list is never read.
            Errno::result(unsafe { nix::libc::setgroups(0, std::ptr::null()) })?;
            setgid(gid)?;
            setuid(uid)?;
        }
        // Last, because changing user clears it. A parent that died before this point sends no signal.
        #[cfg(target_os = "linux")]
        {
            nix::sys::prctl::set_pdeathsig(STOP_SIGNAL)?;
            if Pid::parent() != parent {
                return Err(Errno::ESRCH.into());
            }
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls. It neither allocates nor takes a lock.
    unsafe { command.pre_exec(between_fork_and_exec) };
}
