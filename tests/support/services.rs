//! One Postgres and one Redis for the whole run. They end with the test process.

use std::path::Path;

use graphban_local::{Postgres, Programs, Redis, shared_programs_dir};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::OnceCell;

use super::unique;

struct Services {
    programs: Programs,
    postgres: Postgres,
    redis: Redis,
}

async fn services() -> &'static Services {
    static SERVICES: OnceCell<Services> = OnceCell::const_new();
    SERVICES
        .get_or_init(async || {
            let programs = Programs::install(&shared_programs_dir().unwrap()).await.unwrap();
            let runs = Path::new(env!("CARGO_TARGET_TMPDIR")).join("services");
            let data_dir = free_directory(&runs);
            let postgres = Postgres::start(&programs, &data_dir).await.unwrap();
            Services { postgres, redis: Redis::start(&programs, &data_dir).await.unwrap(), programs }
        })
        .await
}

/// Another Redis, for a test that stops it.
pub async fn start_redis(data_dir: &Path) -> Redis {
    Redis::start(&services().await.programs, data_dir).await.unwrap()
}

/// An empty directory that no running test process uses. A finished run's is reused, so that they don't pile up.
fn free_directory(runs: &Path) -> std::path::PathBuf {
    std::fs::create_dir_all(runs).unwrap();
    for slot in 0.. {
        let lock = std::fs::File::create(runs.join(format!("{slot}.lock"))).unwrap();
        if lock.try_lock().is_ok() {
            std::mem::forget(lock);
            let directory = runs.join(slot.to_string());
            if !directory.exists() || std::fs::remove_dir_all(&directory).is_ok() {
                return directory;
            }
        }
    }
    unreachable!()
}

/// An empty database, with the Redis that goes with it.
#[derive(Clone)]
pub struct Database {
    pub name: String,
    /// A superuser's.
    pub url: String,
    pub redis_url: String,
}

impl Database {
    pub async fn create() -> Self {
        let Services { postgres, redis, .. } = services().await;
        let name = unique("test_");
        let mut admin = PgConnection::connect(&postgres.url()).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut admin).await.unwrap();
        Self { url: postgres.url_for("postgres", &name), name, redis_url: redis.url() }
    }

    /// A superuser's connection, which row-level security doesn't bind. Tables are in the schema `graphban`.
    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }
}
