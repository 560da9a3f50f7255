//! Runs the real programs. The first run installs them, and later runs reuse them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use graphban_local::{Postgres, Programs, Redis, install, shared_programs_dir};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;

async fn programs() -> Result<Programs> {
    Programs::install(&shared_programs_dir()?).await
}

/// As `mktemp -d` makes it: under root, the servers' account has no path into it.
fn private_dir() -> Result<TempDir> {
    Ok(tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?)
}

async fn execute(url: &str, sql: &'static str) -> Result<()> {
    sqlx::raw_sql(sql).execute(&mut PgConnection::connect(url).await?).await?;
    Ok(())
}

async fn ask(url: &str, sql: &'static str) -> Result<String> {
    Ok(sqlx::query_scalar(sql).fetch_one(&mut PgConnection::connect(url).await?).await?)
}

fn ping(url: &str) -> Result<String> {
    Ok(redis::cmd("PING").query(&mut redis::Client::open(url)?.get_connection()?)?)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(words), "{message}");
}

fn mode(path: &Path) -> Result<u32> {
    Ok(path.metadata()?.mode() & 0o777)
}

#[tokio::test]
async fn a_restart_keeps_the_data_and_the_url() -> Result<()> {
    let (programs, dir) = (programs().await?, private_dir()?);
    let postgres = Postgres::start(&programs, dir.path()).await?;
    let url = postgres.url();
    execute(&url, "CREATE EXTENSION vector; CREATE TABLE kept AS SELECT '[1,2]'::vector AS v").await?;

    let _idle_client = PgConnection::connect(&url).await?;
    postgres.stop().await?;
    assert!(PgConnection::connect(&url).await.is_err());

    let postgres = Postgres::start(&programs, dir.path()).await?;
    assert_eq!(postgres.url(), url);
    assert_eq!(ask(&url, "SELECT v::text FROM kept").await?, "[1,2]");
    Ok(())
}

#[tokio::test]
async fn postgres_is_private_durable_and_knows_unicode() -> Result<()> {
    let (programs, dir) = (programs().await?, private_dir()?);
    let postgres = Postgres::start(&programs, dir.path()).await?;
    let url = postgres.url();

    assert_eq!(ask(&url, "SHOW listen_addresses").await?, "");
    assert_eq!(mode(&dir.path().join("postgres"))?, 0o700);
    assert_eq!(mode(dir.path())?, 0o700);
    assert_eq!(ask(&url, "SHOW fsync").await?, "on");
    assert_eq!(ask(&url, "SELECT lower('ÉCOLE Ж')").await?, "école ж");
    assert_eq!(ask(&url, "SELECT to_tsvector('simple', '“ÉCOLE”—Ж')::text").await?, "'école':1 'ж':2");

    execute(&url, r#"CREATE ROLE "an app@work" LOGIN"#).await?;
    let as_app = postgres.url_for("an app@work", "postgres");
    assert_eq!(ask(&as_app, "SELECT current_user || ' in ' || current_database()").await?, "an app@work in postgres");
    Ok(())
}

#[tokio::test]
async fn a_second_instance_is_refused_until_the_first_is_dropped() -> Result<()> {
    let (programs, dir) = (programs().await?, private_dir()?);
    let first = (Postgres::start(&programs, dir.path()).await?, Redis::start(&programs, dir.path()).await?);
    let (postgres_url, redis_url) = (first.0.url(), first.1.url());

    assert_refused(Postgres::start(&programs, dir.path()).await, "another Graphban is already using");
    assert_refused(Redis::start(&programs, dir.path()).await, "another Graphban is already using");
    assert_eq!(ask(&postgres_url, "SELECT 'alive'").await?, "alive");
    assert_eq!(ping(&redis_url)?, "PONG");

    drop(first);
    assert!(PgConnection::connect(&postgres_url).await.is_err());
    assert!(ping(&redis_url).is_err());
    Postgres::start(&programs, dir.path()).await?.stop().await?;
    Redis::start(&programs, dir.path()).await?.stop().await
}

#[tokio::test]
async fn long_and_awkward_paths_work() -> Result<()> {
    let dir = private_dir()?;
    for name in ["a b+%41 é?#'\"$x".to_owned(), format!("{0}/{0}", "long, ".repeat(40))] {
        let data_dir = dir.path().join(name);
        let programs = Programs::install(&data_dir).await?;
        let (postgres, redis) =
            (Postgres::start(&programs, &data_dir).await?, Redis::start(&programs, &data_dir).await?);

        assert_eq!(ask(&postgres.url(), "SELECT current_database()::text").await?, "graphban");
        let psql = Command::new(programs.bin("psql")).args(["-XAtc", "SELECT 'libpq'", &postgres.url()]).output()?;
        assert_eq!(psql.stdout, b"libpq\n", "{psql:?}");
        let url = redis.url();
        redis.stop().await?;
        let redis = Redis::start(&programs, &data_dir).await?;
        assert_eq!((redis.url(), ping(&url)?), (url, "PONG".to_owned()));
    }
    Ok(())
}

#[tokio::test]
async fn an_unfinished_cluster_is_redone_but_foreign_data_is_left_alone() -> Result<()> {
    let (programs, dir) = (programs().await?, private_dir()?);
    let (cluster, draft) = (dir.path().join("postgres"), dir.path().join("postgres.unfinished"));
    fs::create_dir(&cluster)?;

    fs::write(cluster.join("notes"), "mine")?;
    assert_refused(Postgres::start(&programs, dir.path()).await, "holds files but no Postgres cluster");
    fs::write(cluster.join("PG_VERSION"), "17\n")?;
    assert_refused(Postgres::start(&programs, dir.path()).await, "was made by Postgres 17");
    assert_eq!(fs::read_to_string(cluster.join("notes"))?, "mine");

    fs::rename(&cluster, &draft)?;
    let postgres = Postgres::start(&programs, dir.path()).await?;
    assert_eq!(ask(&postgres.url(), "SELECT current_database()::text").await?, "graphban");
    assert!(!draft.exists());
    Ok(())
}

#[tokio::test]
async fn racing_installs_recover_an_interrupted_one() -> Result<()> {
    let dir = private_dir()?;
    let (prefix, specs) = (dir.path(), &["libzlib"]);
    let leftover = prefix.join("leftover");
    fs::write(&leftover, "")?;
    assert_refused(install(prefix, specs).await, "holds other files");
    assert!(leftover.exists());

    // With the lock file beside it, the leftover is that of an install that was killed.
    fs::write(prefix.join(".graphban-lock"), "")?;
    let racer = tokio::spawn({
        let prefix = prefix.to_owned();
        async move { install(&prefix, specs).await }
    });
    install(prefix, specs).await?;
    racer.await??;
    assert!(!leftover.exists());
    assert_eq!(mode(&prefix.join("lib"))?, 0o755);

    // Neither a failed change nor a repeat touches what is installed.
    fs::write(&leftover, "")?;
    assert_refused(install(prefix, &["libzlib>=9999"]).await, "conda-forge has no such packages");
    install(prefix, specs).await?;
    assert!(leftover.exists());
    Ok(())
}

#[cfg(target_os = "linux")]
mod when_the_parent_is_killed {
    use std::io::{BufRead, BufReader, Read};
    use std::process::Stdio;
    use std::{env, io, thread};

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::{Pid, getpgid};

    use super::*;

    const PARENT_DIR: &str = "GRAPHBAN_TEST_PARENT_DIR";

    /// The test runs itself again, as the process to be killed. The thread and runtime that start the servers end at
    /// once, and the handles are never dropped.
    fn be_the_parent(dir: String) -> Result<()> {
        let start = async move {
            let (programs, dir) = (programs().await?, Path::new(&dir));
            anyhow::Ok((Postgres::start(&programs, dir).await?, Redis::start(&programs, dir).await?))
        };
        let servers = thread::spawn(|| tokio::runtime::Runtime::new()?.block_on(start)).join().unwrap()?;
        println!("\nserving {}", Box::leak(Box::new(servers)).0.url());
        io::stdin().read_to_end(&mut Vec::new())?;
        Ok(())
    }

    #[tokio::test]
    async fn the_servers_stop_and_nothing_is_lost() -> Result<()> {
        if let Ok(dir) = env::var(PARENT_DIR) {
            return be_the_parent(dir);
        }
        let (programs, dir) = (programs().await?, private_dir()?);
        // Postgres becomes our zombie when its parent dies, as it would in a container with no init.
        nix::sys::prctl::set_child_subreaper(true)?;

        for (kill_postgres_too, expected_rows) in [(false, "1"), (true, "2")] {
            let mut parent = Command::new(env::current_exe()?)
                .args(["the_servers_stop_and_nothing_is_lost", "--nocapture"])
                .env(PARENT_DIR, dir.path())
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            let mut output = BufReader::new(parent.stdout.take().unwrap()).lines().map_while(io::Result::ok);
            let url = output.find_map(|line| line.strip_prefix("serving ").map(str::to_owned)).unwrap();
            execute(&url, "CREATE TABLE IF NOT EXISTS kept (); INSERT INTO kept DEFAULT VALUES").await?;

            let postmaster = Pid::from_raw(fs::read_to_string(dir.path().join("postgres.lock"))?.parse()?);
            assert_eq!(getpgid(Some(postmaster))?, postmaster, "Ctrl-C would reach it");
            if kill_postgres_too {
                kill(postmaster, Signal::SIGKILL)?;
            }
            parent.kill()?;
            parent.wait()?;

            // On Linux a start only waits for the old servers, so it succeeds only if they stop by themselves.
            let _postgres = Postgres::start(&programs, dir.path()).await?;
            let redis = Redis::start(&programs, dir.path()).await?;
            assert_eq!(ask(&url, "SELECT count(*)::text FROM kept").await?, expected_rows);
            assert_eq!(ping(&redis.url())?, "PONG");
        }
        Ok(())
    }
}
