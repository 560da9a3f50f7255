//! A fleet on two pods finishes a backlog, while its agents crash, stall, bounce work, and are re-tasked and retired.
//!
//! The seed fixes the backlog and each agent's dice, not the order in which calls land. Nothing here needs a call to
//! be quick: the planner goes by progress, and some agents take leases that outlast the run.

mod agents;
mod history;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tempfile::TempDir;

use self::agents::Desk;
use super::{
    backlog::{self, File},
    crew::call,
    sql::Sql,
};
use crate::support::{Agent, Database, Server, World, eventually, join_all, json, start_redis};

const ITEMS: usize = 300;
const MODULES: usize = 30;
const DESKS: usize = 18;
/// The planner re-tasks or retires someone each time that this many more items are done.
const MEDDLES_EVERY: usize = 8;

struct Planned {
    files: Vec<File>,
    depends_on: Vec<String>,
}

/// What the agents know, and what they were told.
#[derive(Default)]
struct Records {
    /// The agent now at each desk, and its wave, which has no other.
    seated: BTreeMap<usize, (String, String)>,
    /// Those that the planner has re-tasked or retired, or is about to.
    disturbed: BTreeSet<String>,
    /// The agents that were given each item to build.
    builders: BTreeMap<String, BTreeSet<String>>,
    /// The agent whose sign-off of each item was accepted.
    reviewers: BTreeMap<String, String>,
    events: BTreeMap<&'static str, usize>,
}

struct Run {
    pods: Vec<Server>,
    world: World,
    planner: Agent,
    records: RefCell<Records>,
}

impl Run {
    fn done(&self) -> usize {
        self.records.borrow().reviewers.len()
    }

    fn note(&self, event: &'static str) {
        *self.records.borrow_mut().events.entry(event).or_default() += 1;
    }

    async fn wait_until_done(&self, items: usize) {
        while self.done() < items {
            let before = self.done();
            eventually(&format!("more than {before} items were done"), async || self.done() > before).await;
        }
    }

    async fn meddle(&self, random: &mut StdRng) {
        for (turn, items) in (MEDDLES_EVERY..ITEMS).step_by(MEDDLES_EVERY).enumerate() {
            self.wait_until_done(items).await;
            let desk = random.random_range(Desk::UNDISTURBED..DESKS);
            let Some((name, wave)) = self.records.borrow().seated.get(&desk).cloned() else { continue };
            self.records.borrow_mut().disturbed.insert(name.clone());
            if turn % 3 == 0 {
                call(&self.planner, "retire_wave", json!({ "wave": wave })).await.ok();
                continue;
            }
            let role = ["reviewer", "reviewer", "worker"].choose(random).unwrap();
            let reply = call(&self.planner, "assign_role", json!({ "target_agent_id": name, "role": role })).await;
            assert!(reply.is_ok() || reply.refused("conflict").contains("retired"));
        }
        self.wait_until_done(ITEMS).await;
    }
}

async fn plan(world: &World, random: &mut StdRng) -> BTreeMap<String, Planned> {
    let mut planned = BTreeMap::new();
    while planned.len() < ITEMS {
        let earlier = Vec::from_iter(planned.keys().cloned());
        let mut depends_on = Vec::new();
        let mut entries = Vec::new();
        for _ in 0..ITEMS / 6 {
            let count = random.random_range(0..=2);
            depends_on.push(Vec::from_iter(earlier.sample(random, count).cloned()));
            let (priority, effort) = (random.random_range(0..=4), random.random_range(1..=3));
            entries.push(json!({ "depends_on": depends_on.last(), "priority": priority, "effort": effort }));
        }
        let created = backlog::plan(world, random, MODULES, entries).await.into_iter().zip(depends_on);
        planned.extend(created.map(|((id, files), depends_on)| (id, Planned { files, depends_on })));
    }
    planned
}

async fn simulate(seed: u64, database: &Database, halfway: impl Future) {
    let settings = [("GRAPHBAN_DATABASE_CONNECTIONS", "8"), ("RUST_LOG", "error")];
    let pods = join_all([Server::start(database, &settings), Server::start(database, &settings)]).await;
    let mut sql = Sql::open(database).await;
    history::start_recording(&mut sql).await;
    let world = World::on(&pods[0]).await;
    let mut random = StdRng::seed_from_u64(seed);
    let planned = plan(&world, &mut random).await;
    let planner = world.key.register(json!({ "role_hint": "planner" })).await;
    let run = Run { pods, world, planner, records: RefCell::default() };

    let desks = Vec::from_iter((0..DESKS).map(|number| Desk::new(&run, number, random.random())));
    tokio::join!(join_all(desks.into_iter().map(Desk::keep_staffed)), run.meddle(&mut random), async {
        run.wait_until_done(ITEMS / 2).await;
        halfway.await
    });

    let records = run.records.into_inner();
    let history = history::History::read(&mut sql).await;
    let faults = history.faults(&planned, &records);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(sql.count("items WHERE status = 'done' AND independence = 'seat'").await, ITEMS as i64);

    println!("{:?}", records.events);
    for event in ["crash", "stall", "bounce", "role change", "retirement"] {
        assert!(records.events.contains_key(event), "there was no {event}: {:?}", records.events);
    }
}

#[tokio::test]
async fn an_unruly_fleet_finishes_everything_in_order_and_independently_reviewed() {
    simulate(1, &Database::create().await, async {}).await;
}

#[tokio::test]
async fn an_unruly_fleet_does_as_well_when_redis_stops_halfway() {
    let directory = TempDir::new().unwrap();
    let redis = start_redis(directory.path()).await;
    let database = Database { redis_url: redis.url(), ..Database::create().await };
    simulate(2, &database, async { redis.stop().await.unwrap() }).await;
}
