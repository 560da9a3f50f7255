//! How soon a new item reaches an agent that is parked on the other process, and what that costs Postgres.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use graphban_contract::work::{CreateItem, CreatedItem};
use serde_json::json;
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{sleep, timeout},
};

use super::{
    agents::Win,
    transactions::{self, Cost},
};
use crate::{
    actor::Actor,
    database::Database,
    measure::{Measurement, Samples},
    options::Via,
    tenant::Tenant,
};

/// It ends at whichever comes first.
const ITEMS: u32 = 100;
const LONGEST: Duration = Duration::from_secs(15);
/// For the winner to hand over and park again.
const PAUSE: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(30);

/// The times until the winning claim's reply.
pub struct NewWork {
    pub from_start: Measurement,
    /// Zero when the claim was answered before the create.
    pub from_reply: Measurement,
    pub transactions: Cost,
}

pub async fn measure(
    tenant: &Tenant,
    via: Via,
    postgres: &Database,
    mut wins: UnboundedReceiver<Win>,
) -> Result<NewWork> {
    let (from_start, from_reply) = (Samples::new()?, Samples::new()?);
    let create_one_at_a_time = async {
        let mut creator = Actor::connect(tenant, tenant.address, via, &tenant.agents[0], u64::MAX).await?;
        let (began, mut created) = (Instant::now(), 0);
        while created < ITEMS && began.elapsed() < LONGEST {
            let mut item = creator.corpus.item();
            // No holder has that number.
            item["touchpoints"] = json!([creator.corpus.file_of_its_own(tenant.agents.len())]);
            let start = Instant::now();
            let (CreatedItem { item, .. }, took) = creator.caller.call::<CreateItem, _>(item).await?;
            let win = timeout(PATIENCE, wins.recv()).await.ok().flatten();
            let win = win.with_context(|| format!("no parked agent claimed {} in {PATIENCE:?}", item.id))?;
            ensure!(win.id == item.id, "a parked agent claimed {}, when only {} was free", win.id, item.id);
            from_start.record(win.at - start)?;
            from_reply.record(win.at.saturating_duration_since(start + took))?;
            created += 1;
            sleep(PAUSE).await;
        }
        Ok(created)
    };
    let transactions = transactions::cost(postgres, create_one_at_a_time).await?;
    Ok(NewWork { from_start: from_start.summary(), from_reply: from_reply.summary(), transactions })
}
