//! One caller at work in a project. Each move returns the time that its row reports, and leaves nothing claimed.

use std::time::Duration;

use anyhow::{Result, ensure};
use graphban_contract::{
    ItemId, Operation,
    work::{ClaimNext, CreateItem, LinkItems, PlanItems, ReleaseItem, UnlinkItems, UpdateItem},
};
use rand::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{caller::Caller, corpus::Corpus, tenant::Tenant};

pub struct Actor<'t> {
    pub caller: Caller,
    pub corpus: Corpus,
    pub tenant: &'t Tenant,
}

#[derive(Deserialize)]
struct Identified {
    id: ItemId,
}

/// The reply of any claim tool.
#[derive(Deserialize)]
struct Claim {
    item: Option<Identified>,
    #[serde(default, alias = "cluster")]
    items: Vec<Identified>,
    reason: Option<String>,
}

/// The times of a call and of the one that undoes it.
pub struct Pair {
    pub done: Duration,
    pub undone: Duration,
}

impl Pair {
    pub fn both(self) -> Duration {
        self.done + self.undone
    }
}

impl Actor<'_> {
    pub fn any_item(&mut self) -> ItemId {
        let (index, items) = (self.corpus.rng.random_range(..self.tenant.size()), self.tenant.items.borrow());
        items.tasks.get(index).unwrap_or_else(|| &items.epics[index - items.tasks.len()]).clone()
    }

    pub fn any_epic(&mut self) -> Option<ItemId> {
        self.tenant.items.borrow().epics.choose(&mut self.corpus.rng).cloned()
    }

    pub fn new_project(&mut self) -> Value {
        let tag = format!("P{}", self.corpus.rng.random::<u32>());
        json!({ "name": tag, "tag": tag })
    }

    pub async fn create(&mut self) -> Result<Duration> {
        let (Identified { id }, took) = self.caller.call::<CreateItem, _>(self.corpus.item()).await?;
        self.tenant.items.borrow_mut().tasks.push(id);
        Ok(took)
    }

    pub async fn plan(&mut self, count: usize) -> Result<Duration> {
        let (plan, took) = self.caller.call::<PlanItems, _>(json!({ "items": self.corpus.plan(count) })).await?;
        self.tenant.items.borrow_mut().add(plan);
        Ok(took)
    }

    pub async fn link_and_unlink(&mut self) -> Result<Pair> {
        let pair: Vec<_> = self.tenant.items.borrow().tasks.sample(&mut self.corpus.rng, 2).cloned().collect();
        // The later task waits on the earlier, as in the seeded links, so there is never a cycle.
        let link = json!({ "a": pair.iter().max(), "b": pair.iter().min(), "type": "dependency" });
        let done = self.caller.time::<LinkItems>(link.clone()).await?;
        Ok(Pair { done, undone: self.caller.time::<UnlinkItems>(link).await? })
    }

    pub async fn claim_and_release<Op: Operation>(&mut self) -> Result<Pair> {
        let (held, done) = self.claim::<Op>().await?;
        Ok(Pair { done, undone: self.release(&held).await? })
    }

    /// Times `Op` on an item that the caller holds.
    pub async fn while_holding<Op: Operation>(&mut self) -> Result<Duration> {
        let (held, _) = self.claim::<ClaimNext>().await?;
        let took = self.caller.time::<Op>(json!({ "id": held[0] })).await?;
        self.release(&held).await?;
        Ok(took)
    }

    /// Times handing an item over for review, and takes it back.
    pub async fn hand_over(&mut self) -> Result<Duration> {
        let (held, _) = self.claim::<ClaimNext>().await?;
        let took = self.caller.time::<UpdateItem>(json!({ "id": held[0], "status": "review" })).await?;
        self.caller.time::<UpdateItem>(json!({ "id": held[0], "status": "in_progress" })).await?;
        self.release(&held).await?;
        Ok(took)
    }

    /// An empty claim is an error, because it does less work than the one that is meant.
    async fn claim<Op: Operation>(&mut self) -> Result<(Vec<ItemId>, Duration)> {
        let (claim, took) = self.caller.call::<Op, Claim>(json!({})).await?;
        let held: Vec<_> = claim.item.into_iter().chain(claim.items).map(|item| item.id).collect();
        ensure!(!held.is_empty(), "{} claimed nothing: {}", Op::NAME, claim.reason.unwrap_or_default());
        Ok((held, took))
    }

    async fn release(&mut self, held: &[ItemId]) -> Result<Duration> {
        let mut took = Duration::ZERO;
        for id in held {
            took += self.caller.time::<ReleaseItem>(json!({ "id": id })).await?;
        }
        Ok(took)
    }
}
