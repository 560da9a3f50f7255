//! What the fleet's agents do throughout: heartbeat, and hold an item or wait for one.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use graphban_contract::{
    ItemId,
    limits::WAIT_SECONDS,
    work::{ClaimNext, CreateItem, Heartbeat, UpdateItem},
};
use serde_json::json;
use tokio::{sync::mpsc::UnboundedSender, time::sleep_until};

use crate::{
    actor::{Actor, Claim},
    caller::Caller,
    measure::{Pace, Samples, together},
    options::Via,
    tenant::Tenant,
};

const HEARTBEAT_SECONDS: u32 = 5;
pub const HEARTBEAT_EVERY: Duration = Duration::from_secs(HEARTBEAT_SECONDS as u64);

/// A parked claim that came back with an item.
pub struct Win {
    pub id: ItemId,
    pub at: Instant,
}

pub struct Agents {
    /// Those of the holders, then those of the parked.
    heartbeats: Vec<Caller>,
    claims: Vec<Caller>,
}

impl Agents {
    /// Connects the tenant's agents, and gives an item to each but the last `parked`. Nothing is left to claim.
    pub async fn gather(tenant: &Tenant, [first, second]: [SocketAddr; 2], via: Via, parked: usize) -> Result<Self> {
        let (holders, parked) = tenant.agents.split_at(tenant.agents.len() - parked);
        let (mut heartbeats, mut claims) = (Vec::new(), Vec::new());
        for (number, agent) in holders.iter().enumerate() {
            let mut actor = Actor::connect(tenant, first, via, agent, number as u64).await?;
            let mut item = actor.corpus.item();
            item["touchpoints"] = json!([actor.corpus.file_of_its_own(number), actor.corpus.file_of_its_own(number)]);
            actor.caller.time::<CreateItem>(item).await?;
            let (held, _) = actor.claim::<ClaimNext>().await?;
            tenant.items.borrow_mut().tasks.extend(held);
        }
        // Only now, so that no connection idles for as long as the seeding takes.
        for agent in holders {
            heartbeats.push(Caller::connect(first, via, agent).await?);
        }
        for agent in parked {
            heartbeats.push(Caller::connect(second, via, agent).await?);
            claims.push(Caller::connect(second, via, agent).await?);
        }
        Ok(Self { heartbeats, claims })
    }

    /// Goes on until a call fails.
    pub async fn work(self, samples: &Samples, won: &UnboundedSender<Win>) -> Result<()> {
        let (start, agents, parked) = (Instant::now(), self.heartbeats.len() as u32, self.claims.len() as u32);
        // Each process gets an even share at every moment, and not its own half of the round.
        let beat = async |(number, mut caller): (u32, Caller)| {
            let holders = agents - parked;
            let turn = if number < holders { 2 * number } else { 2 * (number - holders) + 1 };
            let pace = Pace { first: start + HEARTBEAT_EVERY * turn / agents, every: HEARTBEAT_EVERY, until: None };
            pace.keep(samples, async || caller.time::<Heartbeat>(json!({})).await).await
        };
        // All park within the first round. Their first waits differ, so that they come to park again at an even rate.
        let park = async |(number, caller): (u32, Caller)| {
            sleep_until((start + HEARTBEAT_EVERY * number / parked).into()).await;
            stay_parked(caller, WAIT_SECONDS - number * HEARTBEAT_SECONDS % WAIT_SECONDS, won).await
        };
        tokio::try_join!(together((0..).zip(self.heartbeats).map(beat)), together((0..).zip(self.claims).map(park)))?;
        Ok(())
    }
}

/// Whatever it wins it hands over at once, so that the number of parked agents stays the same.
async fn stay_parked(mut caller: Caller, mut wait_seconds: u32, won: &UnboundedSender<Win>) -> Result<()> {
    loop {
        let (claim, waited) = caller.call::<ClaimNext, Claim>(json!({ "wait_seconds": wait_seconds })).await?;
        let Some(id) = claim.held().next() else {
            wait_seconds = WAIT_SECONDS;
            continue;
        };
        let hand_over = json!({ "id": id, "status": "review" });
        // With nobody listening, the item was never meant to be claimable.
        won.send(Win { id, at: Instant::now() }).map_err(|_| anyhow!("a parked agent claimed blocked work"))?;
        caller.time::<UpdateItem>(hand_over).await?;
        // It waits out the rest, or winning would thin the background that new work is measured against.
        wait_seconds = wait_seconds.saturating_sub(waited.as_secs_f64().round() as u32).max(1);
    }
}
