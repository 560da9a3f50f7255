//! The work that waits for a verdict, oldest first.

use askama::Template;
use graphban_contract::work::{GetReviewQueue, Waiting};
use graphban_kernel::Arguments;

use crate::{paging::Listing, problem::Reply, shell::Shell, visit::Visit};

/// The newest receipts of each item. Its own page has them all.
const RECEIPTS: usize = 3;

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    queue: Listing<Waiting>,
}

pub async fn page(visit: Visit) -> Reply {
    let queue = Listing::fetch::<GetReviewQueue>(&visit, Arguments::new());
    let (shell, queue) = tokio::try_join!(Shell::load(&visit, "review"), queue)?;
    visit.render(&ReviewPage { visit: &visit, shell, queue })
}
