//! Tells an open page when to fetch itself again. The stream carries no data, so it can leak none.

use std::{convert::Infallible, time::Duration};

use axum::response::{
    IntoResponse,
    sse::{Event, Sse},
};
use futures_util::{StreamExt, stream};
use graphban_contract::accounts::GetProject;
use graphban_kernel::Watch;

use crate::{problem::Reply, visit::Visit};

/// Changes within this time make one event.
const PAUSE: Duration = Duration::from_millis(300);
/// Leases lapse and agents go offline with no signal, and a signal may be lost. This also keeps proxies from hanging up.
const SLOW_TICK: Duration = Duration::from_secs(15);
const RECONNECT_AFTER: Duration = Duration::from_secs(2);

pub async fn events(visit: Visit) -> Reply {
    let project = visit.run(GetProject {}).await?;
    let watch = visit.kernel.watch(project.id);
    let stopping = visit.kernel.stopping().clone().cancelled_owned();

    // The first event covers whatever changed between the page and its stream.
    let changes = stream::once(async {}).chain(stream::unfold((visit, watch), next_change));
    let events = changes.map(|()| Ok::<_, Infallible>(Event::default().retry(RECONNECT_AFTER).data("changed")));
    // Without this, nginx holds events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events.take_until(stopping))).into_response())
}

/// Ends the stream once the visitor may no longer read the project.
async fn next_change((visit, mut watch): (Visit, Watch)) -> Option<((), (Visit, Watch))> {
    tokio::time::sleep(PAUSE).await;
    let _ = tokio::time::timeout(SLOW_TICK, watch.changed()).await;
    visit.run(GetProject {}).await.ok()?;
    Some(((), (visit, watch)))
}
