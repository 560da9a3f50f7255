//! A fleet on two pods works through a backlog in which much overlaps.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{
    backlog::{self, File},
    sql::Sql,
};
use crate::support::{Agent, Database, Server, Value, World, join_all, json};

const AGENTS: usize = 64;
const ITEMS: usize = 2_000;
const MODULES: usize = 150;

/// Returns the files of each item.
async fn plan(world: &World) -> HashMap<String, Vec<File>> {
    let mut random = StdRng::seed_from_u64(1);
    let mut files_of = HashMap::new();
    while files_of.len() < ITEMS {
        files_of.extend(backlog::plan(world, &mut random, MODULES, vec![json!({}); 200]).await);
    }
    files_of
}

/// An accepted call that took or gave up items.
#[derive(Clone, Debug, PartialEq)]
struct Write {
    agent: String,
    action: String,
    items: BTreeSet<String>,
}

impl Write {
    fn is_claim(&self) -> bool {
        !matches!(&*self.action, "release_item" | "update_item")
    }
}

/// What the agents saw. A claim is noted once its reply is in, and a release before its request goes out, so
/// between the two the agent certainly held the item.
#[derive(Default)]
struct Seen {
    writes: Vec<Write>,
    refusals: Vec<Value>,
}

async fn work(agent: &Agent, seed: u64, seen: &RefCell<Seen>) {
    let mut random = StdRng::seed_from_u64(seed);
    let note = |action: &str, items: &[String]| {
        let items = items.iter().cloned().collect();
        seen.borrow_mut().writes.push(Write { agent: agent.name.clone(), action: action.to_owned(), items });
    };
    let call = async |tool: &str, arguments: Value| {
        let reply = agent.call(tool, arguments).await;
        if !reply.is_ok() {
            seen.borrow_mut().refusals.push(json!([agent.name, tool, reply.body]));
        }
        reply.body
    };
    while seen.borrow().refusals.is_empty() {
        let tool = *["claim_next", "claim_cluster", "next_cluster"].choose(&mut random).unwrap();
        let items = backlog::claimed(&call(tool, json!({ "wait_seconds": 1 })).await);
        // Whoever holds what is in the way goes on, so the last agent to stop leaves nothing.
        if items.is_empty() {
            return;
        }
        note(tool, &items);
        tokio::time::sleep(Duration::from_millis(random.random_range(0..200))).await;
        for id in items {
            let (tool, arguments) = match random.random_bool(0.1) {
                true => ("release_item", json!({ "id": id })),
                false => ("update_item", json!({ "id": id, "status": "review" })),
            };
            note(tool, &[id]);
            call(tool, arguments).await;
        }
    }
}

/// Plays writes in order. Returns each time that two agents held one item or one file, and the most holders at once.
fn replay(writes: &[Write], files_of: &HashMap<String, Vec<File>>) -> (Vec<String>, usize) {
    let mut held: BTreeSet<(&String, &String)> = BTreeSet::new();
    let (mut clashes, mut most_holders) = (Vec::new(), 0);
    for write in writes {
        for item in &write.items {
            if !write.is_claim() {
                assert!(held.remove(&(&write.agent, item)), "{write:?} gives up what it didn't hold");
                continue;
            }
            for (holder, other) in held.iter().filter(|(holder, _)| **holder != write.agent) {
                if let Some(file) = files_of[item].iter().find(|file| files_of[*other].contains(file)) {
                    clashes.push(format!("{} took {item} while {holder} held {other}, both in {file:?}", write.agent));
                }
            }
            held.insert((&write.agent, item));
        }
        most_holders = most_holders.max(BTreeSet::from_iter(held.iter().map(|(holder, _)| holder)).len());
    }
    (clashes, most_holders)
}

fn by_agent(writes: &[Write]) -> BTreeMap<&String, Vec<&Write>> {
    let mut by_agent = BTreeMap::<_, Vec<_>>::new();
    writes.iter().for_each(|write| by_agent.entry(&write.agent).or_default().push(write));
    by_agent
}

async fn ledger_after(sql: &mut Sql, entry: i64) -> Vec<Write> {
    let query = format!("SELECT ARRAY[agent, action] || targets FROM ledger WHERE id > {entry} ORDER BY id");
    let rows: Vec<Vec<String>> = sql.column(&query).await;
    let write = |row: Vec<String>| Write {
        agent: row[0].clone(),
        action: row[1].clone(),
        items: row[2..].iter().cloned().collect(),
    };
    rows.into_iter().map(write).collect()
}

#[tokio::test]
async fn racing_agents_on_two_pods_never_hold_the_same_item_or_file() {
    let database = Database::create().await;
    let settings = [("GRAPHBAN_DATABASE_CONNECTIONS", "8")];
    let pods = join_all([Server::start(&database, &settings), Server::start(&database, &settings)]).await;
    let world = World::on(&pods[0]).await;
    let files_of = plan(&world).await;
    let agents: Vec<_> = world.agents(AGENTS).await.iter().zip(pods.iter().cycle()).map(|(a, pod)| a.on(pod)).collect();
    let mut sql = Sql::open(&database).await;
    let start = sql.value("SELECT max(id) FROM ledger").await;

    let seen = RefCell::default();
    join_all(agents.iter().zip(0..).map(|(agent, seed)| work(agent, seed, &seen))).await;
    let Seen { writes, refusals } = seen.into_inner();
    let ledger = ledger_after(&mut sql, start).await;

    let ((seen_clashes, _), (recorded_clashes, most_holders)) =
        (replay(&writes, &files_of), replay(&ledger, &files_of));
    assert!(
        seen_clashes.is_empty() && recorded_clashes.is_empty(),
        "the agents saw {} clashes, and the ledger shows {}, first {:?}",
        seen_clashes.len(),
        recorded_clashes.len(),
        recorded_clashes.first().or(seen_clashes.first()),
    );
    assert_eq!(refusals, Vec::<Value>::new());
    assert!(most_holders >= AGENTS / 4, "with {most_holders} holders at most, it was no race");

    let (accepted, recorded) = (by_agent(&writes), by_agent(&ledger));
    assert_eq!(ledger.len(), writes.len());
    for (agent, accepted) in accepted {
        assert_eq!(recorded[agent], accepted);
    }
    assert_eq!(sql.count("items WHERE status = 'review' AND holder_id IS NULL").await, ITEMS as i64);
    assert_eq!(writes.iter().filter(|write| write.action == "update_item").count(), ITEMS);
}
