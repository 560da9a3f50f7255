//! The job queue. A job is a row, written in the transaction that causes it and deleted in the one that does it.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use futures_util::FutureExt;
use graphban_contract::{OrgId, ProjectId, Right, activity::Origin};
use graphban_db::{Tenant, sql};
use sea_orm::FromQueryResult;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Error, Kernel, Project, ProjectUnit, Result, Unit, ledger::Draft};

/// After this long, a job whose worker has died is taken again.
const LEASE_SECONDS: i32 = 300;
/// The wait doubles after each failure, so these span about nine hours.
const ATTEMPTS: i32 = 15;
/// How soon retries, and jobs that another pod left, are noticed.
const POLL: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_mins(10);

/// A job's payload. Its handler must be safe to run twice.
pub trait Job: Serialize + DeserializeOwned + Send + 'static {
    const KIND: &str;
}

impl ProjectUnit {
    /// Runs `job` in this project once the transaction has committed, and not at all if it doesn't.
    pub async fn enqueue<J: Job>(&self, job: J) -> Result<()> {
        let insert = sql!(
            "INSERT INTO jobs (org_id, project_id, kind, payload) VALUES ($1, $2, $3, $4)",
            self.project.org,
            self.project.id,
            J::KIND,
            serde_json::to_value(job)?,
        );
        self.tx.run(insert).await?;
        self.state().queued_jobs = true;
        Ok(())
    }
}

#[derive(FromQueryResult)]
struct Taken {
    id: i64,
    org_id: OrgId,
    project_id: ProjectId,
    kind: String,
    payload: Value,
    attempts: i32,
}

pub(crate) async fn work(kernel: &Kernel) {
    loop {
        match run_next(kernel).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => drop(error.report("jobs")),
        }
        let _ = tokio::time::timeout(POLL, kernel.jobs_queued().notified()).await;
    }
}

/// Returns whether there was a job.
async fn run_next(kernel: &Kernel) -> Result<bool> {
    let unit = Arc::new(Unit::new(kernel, Origin::Job, None, Draft::new("job", false)));
    let kinds: Vec<String> = kernel.registry().jobs.keys().map(|&kind| kind.to_owned()).collect();
    let taken = unit.tx.row::<Taken>(sql!("SELECT * FROM take_job($1, $2)", kinds, LEASE_SECONDS)).await?;
    unit.tx.commit().await?;
    let Some(job) = taken else { return Ok(false) };

    unit.tx.enter(Tenant { org: job.org_id, person: None }).await?;
    unit.state().entry.project = Some(job.project_id);
    let outcome = AssertUnwindSafe(run(&unit, &job)).catch_unwind().await;
    if let Err(error) = outcome.unwrap_or_else(|_| Err(anyhow!("the job panicked").into())) {
        unit.tx.roll_back().await;
        let wait_seconds = (job.attempts < ATTEMPTS).then(|| 2_f64.powi(job.attempts));
        let postpone = sql!(
            "UPDATE jobs SET run_at = now() + make_interval(secs => $2), last_error = $3 WHERE id = $1",
            job.id,
            wait_seconds,
            Error::report(error, &job.kind).to_string(),
        );
        unit.tx.run(postpone).await?;
        unit.tx.commit().await?;
    }
    Ok(true)
}

async fn run(unit: &Arc<Unit>, job: &Taken) -> Result<()> {
    let handler = unit.kernel.registry().jobs.get(job.kind.as_str()).context("only known kinds are taken")?;
    // A project that was deleted meanwhile took its jobs with it.
    let tag = unit.tx.column(sql!("SELECT tag FROM projects WHERE id = $1", job.project_id)).await?.pop();
    if let Some(tag) = tag {
        unit.set_now(unit.tx.value(sql!("SELECT now()")).await?);
        let project = Project { org: job.org_id, id: job.project_id, tag, access: Right::Write };
        handler(ProjectUnit { project, unit: Arc::clone(unit) }, job.payload.clone()).await?;
        unit.tx.run(sql!("DELETE FROM jobs WHERE id = $1", job.id)).await?;
    }
    unit.commit().await
}

/// Deletes expired rows, in batches.
pub(crate) async fn sweep(kernel: &Kernel) {
    loop {
        let tx = kernel.database().tx();
        let swept = async {
            while tx.value(sql!("SELECT sweep_expired(1000)")).await? {
                tx.commit().await?;
            }
            tx.commit().await
        };
        if let Err(error) = swept.await {
            Error::from(error).report("sweep");
        }
        drop(tx);
        tokio::time::sleep(SWEEP_EVERY).await;
    }
}
