use std::{sync::Arc, time::Duration};

use graphban_contract::{ProjectId, accounts::Signup};
use graphban_db::Database;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{Presence, RedisLink, Registry, Watch, jobs, secrets::SecretKey, signals::Signals, tokens::Tokens};

const READY_TIME: Duration = Duration::from_secs(5);

pub struct Settings {
    /// Where people reach the server, with no trailing slash.
    pub public_url: String,
    pub signup: Signup,
    pub secret_key: SecretKey,
    /// Still verifies during a rotation.
    pub previous_secret_key: Option<SecretKey>,
}

/// A running Graphban, less its adapters. Cheap to clone.
#[derive(Clone)]
pub struct Kernel(Arc<Parts>);

struct Parts {
    settings: Settings,
    registry: Registry,
    database: Database,
    redis: Option<RedisLink>,
    tokens: Tokens,
    signals: Signals,
    presence: Presence,
    jobs_queued: Notify,
    stopping: CancellationToken,
}

impl Kernel {
    /// Without Redis, presence and wake-ups stay within this pod.
    pub fn new(settings: Settings, registry: Registry, database: Database, redis: Option<RedisLink>) -> Self {
        Self(Arc::new(Parts {
            tokens: Tokens::new(&settings.secret_key, settings.previous_secret_key.as_ref()),
            signals: Signals::new(redis.is_some()),
            presence: Presence::new(redis.clone()),
            jobs_queued: Notify::new(),
            stopping: CancellationToken::new(),
            settings,
            registry,
            database,
            redis,
        }))
    }

    /// Runs jobs, and shares presence and wake-ups with other pods, until [`stopping`](Self::stopping) is cancelled.
    pub async fn run_background(&self) {
        let share_signals = async {
            if let Some(redis) = &self.0.redis {
                tokio::join!(self.signals().publish(redis), self.signals().listen(redis));
            }
        };
        let all = async { tokio::join!(jobs::work(self), jobs::sweep(self), self.presence().share(), share_signals) };
        self.stopping().run_until_cancelled(all).await;
    }

    /// Cancel it to end parked claims, live pages and background work. Calls in flight still finish.
    pub fn stopping(&self) -> &CancellationToken {
        &self.0.stopping
    }

    /// Whether calls can be served: Postgres answers with this release's schema, and the pod isn't stopping.
    pub async fn is_ready(&self) -> bool {
        let is_migrated = tokio::time::timeout(READY_TIME, self.database().is_migrated());
        !self.stopping().is_cancelled() && matches!(is_migrated.await, Ok(Ok(true)))
    }

    /// Wakes when anything changes in the project, on any pod. It carries no data, and checks no access.
    pub fn watch(&self, project: ProjectId) -> Watch {
        self.signals().watch_changes(project)
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    pub fn tokens(&self) -> &Tokens {
        &self.0.tokens
    }

    pub fn presence(&self) -> &Presence {
        &self.0.presence
    }

    pub(crate) fn database(&self) -> &Database {
        &self.0.database
    }

    pub(crate) fn signals(&self) -> &Signals {
        &self.0.signals
    }

    pub(crate) fn jobs_queued(&self) -> &Notify {
        &self.0.jobs_queued
    }
}
