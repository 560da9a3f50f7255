//! The workers and reviewers. They know their role only from their seat and from directives.

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tokio::time::sleep;

use super::{ITEMS, Run};
use crate::{
    support::{Agent, Value, json, unique},
    system::{
        backlog,
        crew::{self, call},
    },
};

/// A place in the fleet. When its agent crashes or is retired, a new one takes a new seat there.
pub struct Desk<'a> {
    run: &'a Run,
    number: usize,
    random: StdRng,
}

impl<'a> Desk<'a> {
    /// The first desks have a steady reviewer and a steady worker whom the planner leaves alone, so the work can end.
    pub const UNDISTURBED: usize = 2;

    pub fn new(run: &'a Run, number: usize, seed: u64) -> Self {
        Self { run, number, random: StdRng::seed_from_u64(seed) }
    }

    pub async fn keep_staffed(mut self) {
        let Self { run, number, .. } = self;
        while run.done() < ITEMS {
            let (role, wave) = (if number % 3 == 0 { "reviewer" } else { "worker" }, unique("wave-"));
            let seat = call(&run.planner, "mint_enrolment", json!({ "role": role, "wave": wave })).await.ok();
            let key = run.world.key.on(run.pods.choose(&mut self.random).unwrap());
            let agent = match self.random.random_bool(0.5) {
                true => crew::on_child_key(&key, &seat).await,
                false => crew::seated(&key, &seat).await,
            };
            run.records.borrow_mut().seated.insert(number, (agent.name.clone(), wave));
            let mut life = Life {
                run,
                random: &mut self.random,
                agent,
                is_flaky: number >= Self::UNDISTURBED && number % 2 == 0,
                is_reviewer: role == "reviewer",
                has_ended: false,
                handed_over: Vec::new(),
            };
            while !life.has_ended && run.done() < ITEMS {
                if life.is_reviewer { life.review().await } else { life.build().await }
            }
        }
    }
}

struct Life<'a> {
    run: &'a Run,
    random: &'a mut StdRng,
    agent: Agent,
    /// It takes leases of a second, and may crash or stall. The others' leases outlast the run.
    is_flaky: bool,
    is_reviewer: bool,
    has_ended: bool,
    handed_over: Vec<String>,
}

impl Life<'_> {
    async fn build(&mut self) {
        let tool = *["claim_next", "claim_cluster", "next_cluster"].choose(self.random).unwrap();
        let claim = self.claim(tool).await;
        let items = backlog::claimed(&claim);
        for id in &items {
            self.run.records.borrow_mut().builders.entry(id.clone()).or_default().insert(self.agent.name.clone());
        }
        if claim["held_by"].as_array().is_some_and(|holders| !holders.is_empty()) {
            self.run.note("claim kept off an area");
        }
        if items.is_empty() || !self.survives_the_work().await {
            return;
        }
        for id in items {
            if self.is_reviewer || self.has_ended {
                return;
            }
            if self.random.random_bool(0.05) {
                self.call("release_item", json!({ "id": id })).await;
            } else if self.call("update_item", json!({ "id": id, "status": "review" })).await.is_some() {
                // Handing over what is free claims it on the way.
                self.run.records.borrow_mut().builders.entry(id.clone()).or_default().insert(self.agent.name.clone());
                self.handed_over.push(id);
            }
        }
    }

    async fn review(&mut self) {
        if let Some(id) = self.handed_over.pop() {
            self.handed_over.clear();
            self.try_to_approve_its_own(id).await;
            return;
        }
        let claim = self.claim("claim_review").await;
        let Some(id) = backlog::claimed(&claim).pop() else { return };
        if !self.survives_the_work().await {
            return;
        }
        if self.random.random_bool(0.15) {
            if self.call("bounce", json!({ "id": id, "reason": "Not yet" })).await.is_some() {
                self.run.note("bounce");
            }
            return;
        }
        let evidence = Vec::from_iter((claim["sabotage_required"] == true).then(receipt));
        self.sign_off(id, evidence).await;
    }

    async fn try_to_approve_its_own(&mut self, id: String) {
        self.run.note("try at self-review");
        self.sign_off(id, vec![receipt()]).await;
    }

    async fn sign_off(&mut self, id: String, evidence: Vec<Value>) {
        if self.call("sign_off", json!({ "id": id, "evidence": evidence })).await.is_some() {
            let earlier = self.run.records.borrow_mut().reviewers.insert(id.clone(), self.agent.name.clone());
            assert_eq!(earlier, None, "{id} was signed off twice");
        }
    }

    async fn claim(&mut self, tool: &str) -> Value {
        let terms = json!({ "lease_seconds": if self.is_flaky { 1 } else { 86_400 }, "wait_seconds": 1 });
        let claim = self.call(tool, terms).await;
        assert!(claim.is_some() || self.has_ended, "{} was refused {tool} with no word of a new role", self.agent.name);
        claim.unwrap_or_default()
    }

    async fn survives_the_work(&mut self) -> bool {
        match self.random.random_range(0..100) {
            0..15 if self.is_flaky => {
                self.run.note("crash");
                self.has_ended = true;
            }
            15..45 if self.is_flaky => {
                self.run.note("stall");
                sleep(Duration::from_millis(self.random.random_range(1_000..1_300))).await;
                if self.call("heartbeat", json!({})).await.is_some_and(|pulse| pulse["holdings"] != json!([])) {
                    self.run.note("revival");
                }
            }
            _ => {}
        }
        sleep(Duration::from_millis(self.random.random_range(0..100))).await;
        !self.has_ended
    }

    /// Follows any directive. Only an agent that may have lost its lease or its role is ever refused.
    async fn call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        let reply = call(&self.agent, tool, arguments).await;
        let is_disturbed = self.run.records.borrow().disturbed.contains(&self.agent.name);
        let directive = &reply.body["directive"];
        let says = |words: &str| reply.body["message"].as_str().is_some_and(|message| message.contains(words));
        if directive["type"] == "session_expired" || says("was retired") || says("was revoked") {
            assert!(is_disturbed, "{} was retired by nobody", self.agent.name);
            self.run.note("retirement");
            self.has_ended = true;
        } else if directive["type"] == "role_change" {
            self.run.note("role change");
            self.is_reviewer = directive["role"] == "reviewer";
        }
        match reply.code() {
            "accepted" => return Some(reply.body),
            "conflict" if is_disturbed || self.is_flaky => self.run.note("conflict"),
            "unauthorized" if is_disturbed => {}
            _ => panic!("{} was refused {tool}: {}", self.agent.name, reply.body),
        }
        None
    }
}

fn receipt() -> Value {
    json!({ "kind": "sabotage", "claim": "it works", "mutation": "broke it", "tests_failed": 1 })
}
