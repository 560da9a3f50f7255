//! When each agent last called. Kept in memory, and shared through Redis off the request path.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Utc};
use graphban_contract::{ProjectId, Time, fleet::PRESENCE_TTL_SECONDS};
use uuid::Uuid;

use crate::RedisLink;

const ONLINE_FOR: TimeDelta = TimeDelta::seconds(PRESENCE_TTL_SECONDS as i64);
const REMEMBERED_FOR: TimeDelta = TimeDelta::days(1);
const SHARE_EVERY: Duration = Duration::from_millis(200);
const FORGET_EVERY: Duration = Duration::from_mins(10);

/// Last calls, by project and by the id of the agent or key.
type Sightings = HashMap<ProjectId, HashMap<Uuid, Time>>;

pub struct Presence {
    redis: Option<RedisLink>,
    seen_here: Mutex<Sightings>,
    unshared: Mutex<Sightings>,
}

fn lock(sightings: &Mutex<Sightings>) -> MutexGuard<'_, Sightings> {
    sightings.lock().unwrap_or_else(PoisonError::into_inner)
}

fn redis_key(project: ProjectId) -> String {
    format!("graphban:presence:{project}")
}

impl Presence {
    pub(crate) fn new(redis: Option<RedisLink>) -> Self {
        Self { redis, seen_here: Mutex::default(), unshared: Mutex::default() }
    }

    pub fn is_online(last_seen: Time, now: Time) -> bool {
        now - last_seen < ONLINE_FOR
    }

    /// Returns whether the agent was offline until now, as far as this pod knows.
    pub fn note(&self, project: ProjectId, agent: Uuid, now: Time) -> bool {
        lock(&self.unshared).entry(project).or_default().insert(agent, now);
        let before = lock(&self.seen_here).entry(project).or_default().insert(agent, now);
        !before.is_some_and(|before| Self::is_online(before, now))
    }

    /// The last call of each agent seen in the past day. Without Redis, only calls to this pod count.
    pub async fn last_seen(&self, project: ProjectId) -> HashMap<Uuid, Time> {
        let mut seen = lock(&self.seen_here).get(&project).cloned().unwrap_or_default();
        let Some(redis) = &self.redis else { return seen };
        let shared = redis.run(redis::pipe().zrange_withscores(redis_key(project), 0, -1)).await;
        let (shared,): (Vec<(String, f64)>,) = shared.unwrap_or_default();
        for (agent, millis) in shared {
            if let (Ok(agent), Some(at)) = (agent.parse(), DateTime::from_timestamp_millis(millis as i64)) {
                seen.entry(agent).and_modify(|known| *known = at.max(*known)).or_insert(at);
            }
        }
        seen
    }

    pub(crate) async fn share(&self) {
        let (mut sharing, mut forgetting) = (tokio::time::interval(SHARE_EVERY), tokio::time::interval(FORGET_EVERY));
        loop {
            tokio::select! {
                _ = sharing.tick() => self.share_once().await,
                _ = forgetting.tick() => lock(&self.seen_here).retain(|_, agents| {
                    agents.retain(|_, at| Utc::now() - *at < REMEMBERED_FOR);
                    !agents.is_empty()
                }),
            }
        }
    }

    async fn share_once(&self) {
        let unshared = std::mem::take(&mut *lock(&self.unshared));
        let Some(redis) = self.redis.as_ref().filter(|_| !unshared.is_empty()) else { return };
        let mut commands = redis::pipe();
        for (project, agents) in unshared {
            let key = redis_key(project);
            let scores: Vec<_> = agents.iter().map(|(agent, at)| (at.timestamp_millis(), agent.to_string())).collect();
            commands.zadd_multiple(&key, &scores).ignore();
            commands.zrembyscore(&key, 0, (Utc::now() - REMEMBERED_FOR).timestamp_millis()).ignore();
            commands.expire(&key, REMEMBERED_FOR.num_seconds()).ignore();
        }
        if let Err(error) = redis.run::<()>(&commands).await {
            tracing::debug!("presence was not shared: {error:#}");
        }
    }
}
