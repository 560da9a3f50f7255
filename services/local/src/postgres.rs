//! The private Postgres.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;

use crate::programs::{POSTGRES_MAJOR, Programs};
use crate::slot::{Server, Slot};
use crate::socket::{self, encode};

const SUPERUSER: &str = "postgres";
const DATABASE: &str = "graphban";
/// Nothing listens on it: it only names the socket.
const PORT: u16 = 5432;
const PID_FILE: &str = "postmaster.pid";

/// Written to `postgresql.conf` once, where the owner can change them.
const TUNING: [&str; 6] = [
    "shared_buffers=256MB",
    "max_connections=200",
    "work_mem=8MB",
    "random_page_cost=1.1",
    "jit=off",
    "log_checkpoints=off",
];

/// Case and order come from Postgres's built-in locale, but text search still asks the C library what a letter is.
const CTYPE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

/// A running Postgres with pgvector available. Dropping it stops the server and blocks until it has exited.
#[derive(Debug)]
pub struct Postgres {
    server: Server,
    socket_dir: PathBuf,
}

impl Postgres {
    /// Starts the cluster in `data_dir`, creating it if there is none, and returns once it accepts connections.
    pub async fn start(programs: &Programs, data_dir: &Path) -> Result<Self> {
        let (programs, data_dir) = (programs.clone(), data_dir.to_owned());
        tokio::task::spawn_blocking(move || Self::start_blocking(&programs, &data_dir)).await?
    }

    fn start_blocking(programs: &Programs, data_dir: &Path) -> Result<Self> {
        let slot = Slot::acquire(data_dir, "postgres")?;
        let cluster = slot.dir();
        if !holds_cluster(&cluster)? {
            create_cluster(programs, &slot)?;
        }
        slot.ensure_private(&cluster)?;
        let socket = format!(".s.PGSQL.{PORT}");
        let socket_dir = socket::short_dir(&cluster, &socket)?;

        // Postgres would take a zombie, or a stranger who was given the same id, for a live server.
        for file in [cluster.join(PID_FILE), cluster.join(format!("{socket}.lock"))] {
            if slot.previous_child().is_some_and(|dead| read_if_written_by(dead, &file).is_some()) {
                fs::remove_file(file)?;
            }
        }

        let mut postgres = Command::new(programs.bin("postgres"));
        postgres.arg("-D").arg(as_seen_from_inside(&cluster)).arg(format!("--port={PORT}"));
        postgres.args(["--listen_addresses=", "--unix_socket_directories=.", "--unix_socket_permissions=0700"]);
        let server = slot.serve(postgres, |id| {
            let report = read_if_written_by(id, &cluster.join(PID_FILE));
            report.is_some_and(|report| report.lines().last().map(str::trim) == Some("ready"))
        })?;
        Ok(Self { server, socket_dir })
    }

    /// The superuser's URL for the `graphban` database, for sqlx and libpq alike. A restart doesn't change it.
    pub fn url(&self) -> String {
        self.url_for(SUPERUSER, DATABASE)
    }

    /// The URL for any role and database. No password is needed: the socket's directory is the guard.
    pub fn url_for(&self, user: &str, database: &str) -> String {
        let host = encode(self.socket_dir.as_os_str().as_bytes());
        // The port and mode are spelled out so that PGPORT and PGSSLMODE can't change them.
        format!("postgres://{}@{host}:{PORT}/{}?sslmode=disable", encode(user.as_bytes()), encode(database.as_bytes()))
    }

    /// Ends open sessions and shuts down. Fails if the server had crashed or did not stop cleanly.
    pub async fn stop(self) -> Result<()> {
        self.server.stop().await
    }
}

/// Whether `dir` has a cluster that we can run, or is free for a new one. Anything else is an error.
fn holds_cluster(dir: &Path) -> Result<bool> {
    let shown = dir.display();
    let version = match fs::read_to_string(dir.join("PG_VERSION")) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let is_free = !dir.exists() || fs::read_dir(dir)?.next().is_none();
            ensure!(is_free, "{shown} holds files but no Postgres cluster; move it, or choose another data directory");
            return Ok(false);
        }
        read => read.with_context(|| format!("could not read {shown}; run as the user who created it"))?,
    };
    let version: u32 =
        version.trim().parse().with_context(|| format!("{shown}/PG_VERSION is damaged; restore it from a backup"))?;
    ensure!(
        version == POSTGRES_MAJOR,
        "{shown} was made by Postgres {version}, and this Graphban runs Postgres {POSTGRES_MAJOR}; \
         convert it with pg_upgrade, or serve it with Postgres {version} and set DATABASE_URL",
    );
    Ok(true)
}

/// Builds the cluster under another name and then moves it into place, so that a half-made one is never started.
fn create_cluster(programs: &Programs, slot: &Slot) -> Result<()> {
    let draft = slot.dir().with_extension("unfinished");
    if draft.exists() {
        fs::remove_dir_all(&draft).with_context(|| format!("could not remove {}", draft.display()))?;
    }
    slot.ensure_private(&draft)?;

    let mut initdb = Command::new(programs.bin("initdb"));
    initdb.arg("-D").arg(as_seen_from_inside(&draft));
    initdb.args(["--username", SUPERUSER, "--auth-local=trust", "--auth-host=reject", "--no-instructions"]);
    initdb.args(["--encoding=UTF8", "--locale-provider=builtin", "--builtin-locale=C.UTF-8", "--lc-ctype", CTYPE]);
    initdb.args(TUNING.into_iter().flat_map(|setting| ["--set", setting]));
    slot.run(initdb, &draft, "")?;

    let mut single_user = Command::new(programs.bin("postgres"));
    single_user.args(["--single", "-D"]).arg(as_seen_from_inside(&draft)).args(["--exit_on_error=on", "postgres"]);
    slot.run(single_user, &draft, &format!("CREATE DATABASE {DATABASE}\n"))?;

    fs::rename(&draft, slot.dir()).with_context(|| format!("could not move {} into place", draft.display()))?;
    // Were the rename lost in a power cut, the next start would discard the cluster as unfinished.
    Ok(draft.parent().map_or(Ok(()), |data_dir| File::open(data_dir)?.sync_all())?)
}

/// How a process that starts in `dir` should name it. Postgres wants an absolute path, and on Linux there is one that
/// needs no right to the directories above, so root can keep its data under a private directory.
fn as_seen_from_inside(dir: &Path) -> &Path {
    if cfg!(target_os = "linux") { Path::new("/proc/self/cwd") } else { dir }
}

/// Postgres's lock files start with the id of the server that wrote them.
fn read_if_written_by(id: Pid, lock_file: &Path) -> Option<String> {
    fs::read_to_string(lock_file).ok().filter(|text| text.lines().next() == Some(&id.to_string()))
}
