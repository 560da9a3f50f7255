//! Jobs outlive the pod that took them, and their own failures.

use nix::sys::signal::Signal;

use super::sql::Sql;
use crate::support::{Database, Server, World, eventually, json};

/// A job to watch: an item with no touchpoints borrows those of a linked item, some time after they change.
pub struct Prediction<'a> {
    world: &'a World,
    source: String,
    borrower: String,
}

impl<'a> Prediction<'a> {
    pub async fn prepare(world: &'a World) -> Self {
        let (source, borrower) = (world.item(json!({})).await, world.item(json!({ "title": "Borrower" })).await);
        world.key.call("link_items", json!({ "a": source, "b": borrower, "type": "code" })).await.ok();
        Self { world, source, borrower }
    }

    pub async fn queue(&self) {
        self.world.patch(&self.source, json!({ "touchpoints": ["src/new.rs"] })).await;
    }

    async fn is_done(&self) -> bool {
        self.world.details(&self.borrower).await["areas"] == json!(["src/new.rs"])
    }

    pub async fn wait_until_done(&self) {
        eventually("the job ran", async || self.is_done().await).await;
    }
}

#[tokio::test]
async fn a_job_whose_pod_was_killed_is_run_by_another_once_its_lease_ends() {
    let database = Database::create().await;
    let mut doomed = Server::start(&database, &[]).await;
    let mut world = World::on(&doomed).await;
    let prediction = Prediction::prepare(&world).await;
    let mut sql = Sql::open(&database).await;

    sql.run("BEGIN; SELECT FROM items WHERE title = 'Borrower' FOR NO KEY UPDATE").await;
    prediction.queue().await;
    sql.wait_until_blocking().await;
    doomed.stop(Signal::SIGKILL).await;
    sql.run("ROLLBACK").await;

    let Prediction { source, borrower, .. } = prediction;
    let heir = Server::start(&database, &[]).await;
    world.key = world.key.on(&heir);
    let prediction = Prediction { world: &world, source, borrower };
    assert_eq!(sql.count("jobs WHERE attempts = 1 AND run_at > now()").await, 1);
    assert!(!prediction.is_done().await);

    sql.run("UPDATE jobs SET run_at = now()").await;
    prediction.wait_until_done().await;
    assert_eq!(sql.count("jobs").await, 0);
}

#[tokio::test]
async fn a_failing_job_waits_longer_each_time_and_is_kept_when_given_up_on() {
    let server = Server::start(&Database::create().await, &[("RUST_LOG", "off")]).await;
    let world = World::on(&server).await;
    let prediction = Prediction::prepare(&world).await;
    let mut sql = Sql::open(server.database()).await;
    sql.run("ALTER TABLE items ADD CONSTRAINT fault CHECK (title <> 'Borrower' OR areas = '{}')").await;

    prediction.queue().await;
    sql.wait_for("jobs WHERE attempts >= 2 AND last_error IS NOT NULL").await;

    // A job that is running has its five-minute lease in run_at, and its failure would overwrite the change.
    let skip_to_attempt = async |sql: &mut Sql, attempt: i32| {
        let update = format!(
            "UPDATE jobs SET attempts = {attempt} - 1, run_at = now()
             WHERE run_at IS NULL OR run_at NOT BETWEEN now() + interval '100 s' AND now() + interval '400 s'"
        );
        eventually("the job was at rest", async || sql.run(&update).await == 1).await;
    };
    skip_to_attempt(&mut sql, 12).await;
    sql.wait_for("jobs WHERE run_at BETWEEN now() + interval '1 hour' AND now() + interval '2 hours'").await;
    skip_to_attempt(&mut sql, 15).await;
    sql.wait_for("jobs WHERE run_at IS NULL AND last_error IS NOT NULL").await;
    assert!(!prediction.is_done().await);

    sql.run("ALTER TABLE items DROP CONSTRAINT fault; UPDATE jobs SET run_at = now()").await;
    prediction.wait_until_done().await;
    assert_eq!(sql.count("jobs").await, 0);
}
