//! The board, the list, the queue and the activity.

use super::reader::Site;
use crate::support::json;

#[tokio::test]
async fn the_board_says_what_needs_review_who_holds_what_and_why_an_item_waits() {
    let site = Site::new().await;
    assert_eq!(site.project_page("").await.text(".empty h2"), "No items yet");
    let (world, agent) = (&site.world, site.world.agent().await);
    let (held, handed) = (world.item(json!({})).await, world.item(json!({})).await);
    let waiting = world.item(json!({ "depends_on": [held], "priority": 0 })).await;
    let ready = world.item(json!({ "priority": 4 })).await;
    agent.call("claim_next", json!({ "id": held })).await.ok();
    agent.call("update_item", json!({ "id": handed, "status": "review" })).await.ok();

    let board = site.project_page("").await;
    assert_eq!(board.text(&format!("#column-in_progress #item-{held} .note")), agent.name);
    assert_eq!(board.text(&format!("#column-backlog #item-{waiting} .note")), format!("Waits on {held}"));
    assert!(board.texts(".agent").contains(&format!("{} on {held}", agent.name)));
    let review = site.reader.follow(&board, "1 item needs review").await;
    assert_eq!(review.texts("#reviews .item-id"), [handed]);

    let queue = site.reader.follow(&board, "Queue").await;
    assert_eq!(queue.texts(".row > .item-id"), [ready, waiting.clone()]);
    assert_eq!(site.reader.follow(&queue, "Waiting").await.texts(".row > .item-id"), [waiting]);
}

#[tokio::test]
async fn a_long_list_comes_in_pages_that_keep_the_filters() {
    let site = Site::new().await;
    let entry = |number| json!({ "ref": format!("r{number}"), "title": "Retry the upload", "tags": ["a&b"] });
    site.world.key.call("plan_items", json!({ "items": (0..55).map(entry).collect::<Vec<_>>() })).await.ok();
    site.world.item(json!({ "title": "Retry without the tag" })).await;
    site.world.item(json!({ "title": "Something else", "tags": ["a&b"] })).await;

    let filters = site.project_page("").await.form("Filter").with("query", "retries").with("tags", "a&b");
    let board = site.reader.submit(filters).await;
    assert_eq!(board.select(".card").len(), 20);

    let first = site.reader.follow(&board, "See all 55").await;
    let second = site.reader.follow(&first, "Next").await;
    assert_eq!([first.text(".pager span"), second.text(".pager span")], ["1–50 of 55", "51–55 of 55"]);
    assert_eq!(second.form("Filter").value("tags"), "a&b");
    assert_eq!(site.reader.follow(&second, "Previous").await.texts(".row > .item-id"), first.texts(".row > .item-id"));
}

#[tokio::test]
async fn moving_an_item_out_of_blocked_clears_its_blocker_and_returns_to_the_list() {
    let site = Site::new().await;
    let id = site.world.item(json!({ "status": "blocked", "blocker": "No certificate" })).await;
    let list = site.project_page("/list?query=task").await;

    let after = site.reader.submit(list.form("Backlog")).await;
    assert_eq!(after.address, list.address);
    let item = site.world.details(&id).await;
    assert_eq!([&item["status"], &item["blocker"], &item["ready"]], [&json!("backlog"), &json!(null), &json!(true)]);
}

#[tokio::test]
async fn a_status_chosen_on_a_stale_page_does_not_end_a_lease_taken_since() {
    let site = Site::new().await;
    let id = site.world.item(json!({})).await;
    let board = site.project_page("").await;
    site.world.key.call("claim_next", json!({})).await.ok();

    assert_eq!(site.reader.submit(board.form("Cancelled")).await.status, 409);
    assert_eq!(site.world.details(&id).await["status"], "in_progress");
}

#[tokio::test]
async fn activity_is_filtered_by_agent_action_and_time_and_leads_to_every_change() {
    let site = Site::new().await;
    let (id, agent) = (site.world.item(json!({})).await, site.world.agent().await);
    agent.call("claim_next", json!({})).await.ok();
    let filters = site.project_page("/activity").await.form("Filter");

    let claims = site.reader.submit(filters.clone().with("agent", &agent.name).with("action", "claim_next")).await;
    assert_eq!(claims.texts(".ledger div"), [format!("{} claimed {id} Status Backlog → In progress", agent.name)]);
    let entry = site.reader.get(&claims.attributes("a.when", "href")[0]).await;
    assert!(entry.texts("tbody tr").contains(&"Status backlog in_progress".to_owned()));

    assert_eq!(
        site.reader.submit(filters.clone().with("since", "2999-01-01")).await.text(".empty h2"),
        "Nothing matches"
    );
    assert!(
        site.reader.submit(filters.with("since", "soon")).await.text("#refusal").starts_with("Since must be a date")
    );
}
