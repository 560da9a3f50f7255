//! A closed loop: each caller starts its next step when the last one has been answered.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures_util::{TryStreamExt, stream::FuturesUnordered};
use hdrhistogram::Histogram;

use crate::{actor::Actor, workloads::Workload};

/// The warm-up gets a quarter as much time and as many steps, on top of the measurement's.
const WARM_UP_DIVISOR: u32 = 4;

pub const THROUGHPUT: Budget = Budget { steps: 5_000_000, growth_percent: 40 };
pub const LATENCY: Budget = Budget { steps: 500, growth_percent: 10 };

/// The most that one measurement may do.
pub struct Budget {
    pub steps: u32,
    /// The items that it may add, against the stated size. With no such cap, a small project would not stay small.
    pub growth_percent: u32,
}

impl Budget {
    pub fn limit(&self, workload: &Workload, size: u32, seconds: u32) -> Limit {
        let within_growth = (size * self.growth_percent / 100).checked_div(workload.adds);
        let steps = within_growth.map_or(self.steps, |steps| steps.clamp(1, self.steps));
        Limit { time: Duration::from_secs(seconds.into()), steps }
    }
}

/// A measurement ends at whichever comes first.
#[derive(Clone, Copy)]
pub struct Limit {
    time: Duration,
    steps: u32,
}

#[derive(Clone, Copy)]
pub struct Measurement {
    pub steps: u64,
    pub per_second: f64,
    pub p50: Duration,
    pub p99: Duration,
}

pub async fn measure(workload: &Workload, actors: &mut [Actor<'_>], limit: Limit) -> Result<Measurement> {
    let failed = || format!("\"{}\" failed", workload.name);
    let warm_up = Limit { time: limit.time / WARM_UP_DIVISOR, steps: limit.steps / WARM_UP_DIVISOR };
    drive(workload, actors, warm_up).await.with_context(failed)?;
    drive(workload, actors, limit).await.with_context(failed)
}

async fn drive(workload: &Workload, actors: &mut [Actor<'_>], limit: Limit) -> Result<Measurement> {
    let microseconds = RefCell::new(Histogram::<u64>::new(3)?);
    let (start, steps_left) = (Instant::now(), Cell::new(limit.steps));
    let work = async |actor: &mut Actor<'_>| {
        while steps_left.get() > 0 && start.elapsed() < limit.time {
            steps_left.update(|steps| steps - 1);
            let took = (workload.step)(actor).await?;
            microseconds.borrow_mut().record(took.as_micros().try_into()?)?;
        }
        anyhow::Ok(())
    };
    actors.iter_mut().map(work).collect::<FuturesUnordered<_>>().try_collect::<()>().await?;

    let (elapsed, microseconds) = (start.elapsed(), microseconds.into_inner());
    let quantile = |quantile| Duration::from_micros(microseconds.value_at_quantile(quantile));
    let steps = microseconds.len();
    Ok(Measurement { steps, per_second: steps as f64 / elapsed.as_secs_f64(), p50: quantile(0.5), p99: quantile(0.99) })
}
