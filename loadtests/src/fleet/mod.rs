//! Many agents in one project, on two server processes. Half hold an item on the first, and half are parked on claims
//! on the second, so news of work that is created on the first has to cross over.

mod agents;
mod new_work;
mod transactions;

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use indicatif::HumanCount;
use tokio::{sync::mpsc, time::sleep};

use self::agents::Agents;
pub use self::{agents::HEARTBEAT_EVERY, new_work::NewWork};
use crate::{
    actor::Actor,
    measure::{Pace, Samples, together},
    options::{Options, Via},
    report::Latency,
    server::{Memory, Server},
    stack::Stack,
    tenant::Tenant,
    workloads::{self, Workload},
};

/// A database of its own, so that Postgres's statistics for it count nothing else.
const DATABASE: &str = "fleet";
pub const OTHER_CALLS_FOR: Duration = Duration::from_secs(15);
/// Each of the other calls has this many callers, which makes 20 calls a second.
const CALLERS: u32 = 10;
const CALL_EVERY: Duration = Duration::from_millis(500);
/// For the other callers, pipes and the like.
const SPARE_FILES: u64 = 200;

pub struct Fleet {
    pub holding: u32,
    pub parked: u32,
    /// The heartbeats, then the other calls.
    pub calls: Vec<Latency>,
    pub new_work: NewWork,
    pub memory: Vec<(String, Memory)>,
}

/// Each agent has a connection for its heartbeats, and a parked one has a second.
pub fn check_open_files(agents: u32, limit: u64) -> Result<()> {
    let needed = u64::from(agents + agents / 2) + SPARE_FILES;
    ensure!(
        limit >= needed,
        "{agents} agents need {needed} open files, and the limit is {limit}; raise `ulimit -Hn` or lower --agents"
    );
    Ok(())
}

pub async fn run(options: &Options, stack: &Stack) -> Result<Fleet> {
    eprintln!("Starting a fleet of {} agents", HumanCount(options.agents.into()));
    let servers = stack.start_pair(DATABASE).await?;
    let fleet = measure(options, stack, &servers).await;
    let stopped = together(servers.map(Server::stop)).await;
    fleet.and_then(|fleet| stopped.map(|()| fleet))
}

async fn measure(options: &Options, stack: &Stack, servers: &[Server; 2]) -> Result<Fleet> {
    let (via, addresses) = (options.via[0], servers.each_ref().map(|server| server.address));
    let tenant = Tenant::sign_up(addresses[0], 0, options.agents).await.context("signing up failed")?;
    let parked = options.agents / 2;
    let agents = Agents::gather(&tenant, addresses, via, parked as usize).await.context("seeding failed")?;
    let (heartbeats, (won, wins)) = (Samples::new()?, mpsc::unbounded_channel());

    let measurements = async {
        // It outlasts the agents' staggered start too.
        sleep(transactions::FLUSHED_WITHIN).await;
        eprintln!("  creating work for the parked agents");
        let new_work = new_work::measure(&tenant, via, &stack.database, wins).await?;

        eprintln!("  making other calls");
        heartbeats.start_over();
        let others = workloads::beside_the_fleet();
        let mut calls = try_join_all(others.iter().map(|workload| pace(workload, &tenant, addresses, via))).await?;
        calls.insert(0, Latency { name: "heartbeat".to_owned(), measured: heartbeats.summary() });

        let names = ["First, with the holders", "Second, with the parked"];
        let memory = names.into_iter().zip(servers).filter_map(|(name, server)| Some((name.into(), server.memory()?)));
        Ok(Fleet { holding: options.agents - parked, parked, calls, new_work, memory: memory.collect() })
    };
    tokio::select! {
        fleet = measurements => fleet,
        ended = agents.work(&heartbeats, &won) => {
            ended?;
            bail!("the agents stopped")
        }
    }
}

/// Runs `workload` at a set pace, on each process in turn.
async fn pace(workload: &Workload, tenant: &Tenant, addresses: [SocketAddr; 2], via: Via) -> Result<Latency> {
    let (samples, start) = (Samples::new()?, Instant::now());
    let caller = async |number: u32| {
        // Holders, because a parked agent is waiting for a reply.
        let holders = &tenant.agents[..tenant.agents.len() / 2];
        let (address, agent) = (addresses[number as usize % 2], &holders[number as usize % holders.len()]);
        let mut actor = Actor::connect(tenant, address, via, agent, number.into()).await?;
        // The chance offset keeps the workloads from calling in step with each other.
        let first = start + (CALL_EVERY / CALLERS).mul_f64(f64::from(number) + rand::random::<f64>());
        let pace = Pace { first, every: CALL_EVERY, until: Some(start + OTHER_CALLS_FOR) };
        pace.keep(&samples, async || (workload.step)(&mut actor).await).await
    };
    together((0..CALLERS).map(caller)).await.with_context(|| format!("\"{}\" failed", workload.name))?;
    Ok(Latency { name: workload.name.clone(), measured: samples.summary() })
}
