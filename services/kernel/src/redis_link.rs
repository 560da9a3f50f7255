use std::time::Duration;

use deadpool_redis::{Config, Pool, Runtime};
use redis::{FromRedisValue, Pipeline, aio::PubSub};

/// How long anything waits for Redis. Losing it delays things and breaks nothing.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct RedisLink {
    pool: Pool,
    client: redis::Client,
}

impl RedisLink {
    /// Checks the URL only: Redis may come and go.
    pub fn new(url: &str) -> anyhow::Result<Self> {
        let client = redis::Client::open(url)?;
        let pool = Config::from_url(url).builder()?.max_size(4).runtime(Runtime::Tokio1).build()?;
        Ok(Self { pool, client })
    }

    pub(crate) async fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> anyhow::Result<T> {
        tokio::time::timeout(PATIENCE, async { Ok(commands.query_async(&mut self.pool.get().await?).await?) }).await?
    }

    pub(crate) async fn subscribe(&self, channel: &str) -> anyhow::Result<PubSub> {
        let subscribed = async {
            let mut subscription = self.client.get_async_pubsub().await?;
            subscription.subscribe(channel).await?;
            Ok(subscription)
        };
        tokio::time::timeout(4 * PATIENCE, subscribed).await?
    }
}
