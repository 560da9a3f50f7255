//! What some work costs above a steady background, by Postgres's own count of transactions.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::time::sleep;

use super::DATABASE;
use crate::database::Database;

/// A busy connection reports its counts once a second, and one that has gone idle takes ten.
pub const FLUSHED_WITHIN: Duration = Duration::from_secs(11);
/// A whole number of rounds of heartbeats.
const BACKGROUND_FOR: Duration = Duration::from_secs(10);

pub struct Cost {
    pub background_per_second: f64,
    pub per_step: f64,
}

struct Reading {
    at: Instant,
    transactions: f64,
}

impl Reading {
    async fn take(postgres: &Database) -> Result<Self> {
        let select = format!("SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = '{DATABASE}'");
        let count = postgres.query(&select).await?;
        Ok(Self { at: Instant::now(), transactions: count.trim().parse().context("Postgres gave no count")? })
    }
}

/// `work` returns how many steps it took. Nothing but the background may have run for [`FLUSHED_WITHIN`].
pub async fn cost(postgres: &Database, work: impl Future<Output = Result<u32>>) -> Result<Cost> {
    let quiet = Reading::take(postgres).await?;
    sleep(BACKGROUND_FOR).await;
    let before = Reading::take(postgres).await?;
    let steps = work.await?;
    sleep(FLUSHED_WITHIN).await;
    let after = Reading::take(postgres).await?;

    let background_per_second = (before.transactions - quiet.transactions) / (before.at - quiet.at).as_secs_f64();
    let background = background_per_second * (after.at - before.at).as_secs_f64();
    let per_step = (after.transactions - before.transactions - background) / f64::from(steps);
    Ok(Cost { background_per_second, per_step })
}
