//! Claims that wait for work. They hold no connection, and they share what they find: when one has looked since the
//! last change and found nothing for anybody, the others don't look. So new work costs a few queries, however many wait.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use graphban_contract::Time;
use tokio::{
    sync::{Semaphore, SemaphorePermit, watch},
    time::Instant,
};
use uuid::Uuid;

/// How often a project's parked claims look by themselves, in case a wake-up was lost.
const SLOW_POLL: Duration = Duration::from_secs(5);
/// Parked claims of one project that may look at once.
const TURNS: usize = 2;
/// Longer than any claim waits.
const CALLS_KEPT_FOR: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Queue {
    Build,
    Review,
}

/// A handler's request to be run again when there may be work.
#[derive(Clone)]
pub struct Park {
    pub queue: Queue,
    /// How long the whole call may take.
    pub patience: Duration,
    /// When a lease or a pin next runs out.
    pub frees_at: Option<Time>,
    /// Set if the queue is empty for every caller but these.
    pub empty_for_all_but: Option<HashSet<Uuid>>,
}

/// A look that found nothing.
#[derive(Clone)]
pub(crate) struct Look {
    began: Instant,
    good_until: Instant,
    empty_for_all_but: Option<Arc<HashSet<Uuid>>>,
}

impl Look {
    /// `now` is the database's time during the look.
    pub fn new(began: Instant, park: &Park, now: Time) -> Self {
        let frees_in = park.frees_at.map_or(SLOW_POLL, |at| (at - now).to_std().unwrap_or_default());
        let empty_for_all_but = park.empty_for_all_but.clone().map(Arc::new);
        Self { began, good_until: Instant::now() + frees_in.min(SLOW_POLL), empty_for_all_but }
    }
}

/// Where one project's parked claims wait, on one pod.
pub(crate) struct Room {
    /// When there was last a reason to look. A new room has missed everything before it.
    woken: watch::Sender<Instant>,
    turns: Semaphore,
    board: Mutex<Board>,
}

#[derive(Default)]
struct Board {
    latest: HashMap<Queue, Look>,
    /// Agents with news of their own, and since when.
    called: HashMap<Uuid, Instant>,
}

impl Room {
    pub fn new() -> Self {
        Self { woken: watch::Sender::new(Instant::now()), turns: Semaphore::new(TURNS), board: Mutex::default() }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Work may be claimable, and `called` have news whether it is or not.
    pub fn wake(&self, called: &[Uuid]) {
        let now = Instant::now();
        let mut board = self.board();
        board.called.retain(|_, since| now - *since < CALLS_KEPT_FOR);
        board.called.extend(called.iter().map(|&agent| (agent, now)));
        self.woken.send_replace(now);
    }

    /// Lets the others rely on a look, if it holds for them too.
    pub fn share(&self, queue: Queue, look: &Look) {
        let latest = &mut self.board().latest;
        if look.empty_for_all_but.is_some() && latest.get(&queue).is_none_or(|known| known.began < look.began) {
            latest.insert(queue, look.clone());
        }
    }

    /// Waits until `caller` has to look for itself, and returns its turn to do so.
    pub async fn next_turn(&self, queue: Queue, caller: Uuid, own: &Look) -> Option<SemaphorePermit<'_>> {
        let mut woken = self.woken.subscribe();
        let mut turn = None;
        loop {
            let since = *woken.borrow_and_update();
            match self.nothing_until(queue, caller, own, since) {
                Some(good_until) => {
                    turn = None;
                    let _ = tokio::time::timeout_at(good_until, woken.changed()).await;
                }
                None if turn.is_some() => return turn,
                // Whoever has the turn now may answer the question meanwhile.
                None => turn = Some(self.turns.acquire().await.ok()?),
            }
        }
    }

    /// Until when it is known that `caller` has nothing to claim, by a look that began after `since`.
    fn nothing_until(&self, queue: Queue, caller: Uuid, own: &Look, since: Instant) -> Option<Instant> {
        let board = self.board();
        if board.called.get(&caller).is_some_and(|&called| called >= own.began) {
            return None;
        }
        let speaks_for_caller =
            |look: &&Look| look.empty_for_all_but.as_ref().is_some_and(|but| !but.contains(&caller));
        let looks = board.latest.get(&queue).filter(speaks_for_caller).into_iter().chain([own]);
        looks.filter(|look| look.began > since && look.good_until > Instant::now()).map(|look| look.good_until).max()
    }
}
