//! The review queue, and how an item's page tells who checked the work.

use super::reader::Site;
use crate::support::{Agent, json};

async fn hand_over(builder: &Agent, id: &str) {
    let evidence = [json!({ "kind": "test", "detail": "14 passed" })];
    let handover = json!({ "id": id, "status": "review", "branch": "work/1", "evidence": evidence });
    builder.call("update_item", handover).await.ok();
}

async fn on_another_key(site: &Site) -> Agent {
    site.world.person.key(json!({ "project_id": site.world.project })).await.register(json!({})).await
}

#[tokio::test]
async fn the_queue_is_oldest_first_and_takes_both_verdicts() {
    let site = Site::new().await;
    assert_eq!(site.project_page("/review").await.text(".empty h2"), "Nothing needs review");
    let (world, builder) = (&site.world, site.world.agent().await);
    let (later, older) = (world.item(json!({})).await, world.item(json!({ "effort": 3 })).await);
    hand_over(&builder, &older).await;
    hand_over(&builder, &later).await;

    let page = site.project_page("/review").await;
    assert_eq!(page.texts("#reviews .item-id"), [older.as_str(), later.as_str()]);
    assert_eq!(page.text(".origin"), format!("Built by {} on work/1.", builder.name));
    assert_eq!(page.text(".receipts p"), "14 passed");
    assert_eq!(page.texts(".facts"), ["An agent needs a sabotage receipt to accept it", ""]);

    let bounce = page.form_in(&format!("#item-{later}"), "Send it back").with("reason", "Add a test");
    let page = site.reader.submit(bounce).await;
    assert_eq!(page.texts("#reviews .item-id"), [older.as_str()]);
    assert!(site.reader.submit(page.form("Accept")).await.has(".empty"));
    assert!(site.item_page(&older).await.text("#sign-off").ends_with("A person accepted it"));
    assert!(site.item_page(&later).await.text(".callout").contains(&format!("pinned to {}", builder.name)));
}

#[tokio::test]
async fn whoever_holds_an_item_in_review_reads_as_its_reviewer() {
    let site = Site::new().await;
    let (builder, reviewer) = (site.world.agent().await, on_another_key(&site).await);
    let id = site.world.item(json!({})).await;
    hand_over(&builder, &id).await;
    reviewer.call("claim_review", json!({})).await.ok();

    let notes = [format!("From {}", builder.name), format!("{} is reviewing", reviewer.name)];
    for view in ["", "/list"] {
        assert_eq!(site.project_page(view).await.texts(&format!("#item-{id} .note")), notes, "{view}");
    }
    assert_eq!(site.project_page("/review").await.text(".facts"), notes[1]);
    assert!(site.item_page(&id).await.text("#lease").starts_with("Reviewer"));

    reviewer.call("sign_off", json!({ "id": id })).await.ok();
    let page = site.item_page(&id).await;
    assert_eq!(page.text("#sign-off dd"), format!("{} An agent on another API key", reviewer.name));
    assert_eq!(page.text(".ledger p"), format!("{} signed off {id}", reviewer.name));
    assert!(!page.has("#self-reviewed"));
}

#[tokio::test]
async fn once_self_review_is_allowed_in_the_settings_such_work_is_marked() {
    let site = Site::new().await;
    let (key, id) = (&site.world.key, site.world.item(json!({})).await);
    key.call("claim_next", json!({})).await.ok();
    let finish = json!({ "id": id, "status": "done" });
    assert!(!key.call("update_item", finish.clone()).await.is_ok());

    site.reader.submit(site.project_page("/settings").await.form("Save").with("allow_self_review", "true")).await;
    key.call("update_item", finish).await.ok();
    assert!(site.item_page(&id).await.text("#self-reviewed").starts_with("Self-reviewed."));
    assert_eq!(site.project_page("").await.text(".card .note"), "Self-reviewed");
}

#[tokio::test]
async fn an_item_shows_its_delegation_and_attempts() {
    let site = Site::new().await;
    let (planner, id) = (site.world.agent().await, site.world.item(json!({})).await);
    let seat = planner.call("delegate", json!({ "id": id, "lane": "backend", "tier": "cheap" })).await.ok();
    let child = site.world.key.register(json!({ "enrolment_code": seat["enrolment_code"] })).await;
    let diff = json!({ "files_changed": ["a.rs"] });
    let run = json!({ "id": id, "harness": "cli", "model": "small", "lane": "backend", "outcome": "gave_up", "duration_seconds": 42, "diff": diff });
    planner.call("record_attempt", run).await.ok();

    let page = site.item_page(&id).await;
    assert!(page.text("#delegation dd").starts_with(&format!("To {} By {}", child.name, planner.name)));
    assert_eq!(
        page.texts("#attempts :is(.chip, p)"),
        ["Gave up", "cli with small in backend, as worker, 42 s", "Changed a.rs"]
    );
}
