//! An item's page and its editor.

use graphban_contract::limits;

use super::reader::{Page, Site};
use crate::support::{eventually, json};

async fn editor(site: &Site, id: &str) -> Page {
    site.reader.follow(&site.item_page(id).await, "Edit").await
}

#[tokio::test]
async fn a_new_item_is_made_once_however_often_its_form_is_sent() {
    let site = Site::new().await;
    let earlier = site.world.item(json!({ "title": "Retry the upload" })).await;
    let page = site.reader.follow(&site.project_page("").await, "New item").await;
    assert_eq!(page.texts("#priority option"), ["Urgent", "High", "Normal", "Low", "Lowest"]);
    let form = page.form("Create item").with("title", "Retry the uploads").with("description", "One\nTwo");
    let form = form.with("tags", "net, bug,").with("touchpoints", "src/{a,b}.rs\n\ndocs/").with("depends_on", &earlier);

    let refused = site.reader.submit(form.with("effort", "5000")).await;
    assert_eq!(refused.text("#refusal"), "Effort must be a whole number from 0 to 1000.");
    let form = refused.form("Create item").with("effort", "5");
    let (created, again) = (site.reader.submit(form.clone()).await, site.reader.submit(form).await);

    assert_eq!(again.address, created.address);
    assert!(created.text(".callout").contains(&format!("duplicate. Its title is close to {earlier}")));
    let item = site.world.details("APP-2").await;
    assert_eq!(
        json!([item["description"], item["tags"], item["touchpoints"], item["blocked_by"], item["priority"]]),
        json!(["One\nTwo", ["net", "bug"], ["src/{a,b}.rs", "docs/"], [earlier], 2]),
    );
}

#[tokio::test]
async fn saving_changes_only_what_was_edited_whatever_the_browser_did_to_line_breaks() {
    let site = Site::new().await;
    let fields = json!({ "title": "Two\nlines", "description": "\nUnix\nDOS\r\nMac\rend\n", "tags": ["a,b"] });
    let id = site.world.item(fields.clone()).await;

    site.reader.submit(editor(&site, &id).await.form("Save")).await;
    assert_eq!(site.world.details(&id).await["version"], 1);

    site.reader.submit(editor(&site, &id).await.form("Save").with("assignee", "Platform team")).await;
    let item = site.world.details(&id).await;
    assert_eq!(item["assignee"], "Platform team");
    assert_eq!(json!({ "title": item["title"], "description": item["description"], "tags": item["tags"] }), fields);
}

#[tokio::test]
async fn an_edit_conflict_shows_their_change_keeps_what_was_typed_and_then_loses_neither() {
    let site = Site::new().await;
    let id = site.world.item(json!({ "description": "Original" })).await;
    let form = editor(&site, &id).await.form("Save");
    site.world.patch(&id, json!({ "description": "Theirs", "tags": ["theirs"] })).await;

    let conflict = site.reader.submit(form.with("description", "Mine")).await;
    assert_eq!(conflict.status, 409);
    assert_eq!(conflict.texts("#conflict .quoted"), ["Theirs"]);
    assert_eq!(conflict.form("Save").value("description"), "Mine");
    assert_eq!(site.world.details(&id).await["description"], "Theirs");

    site.reader.submit(conflict.form("Save")).await;
    let item = site.world.details(&id).await;
    assert_eq!(json!([item["description"], item["tags"]]), json!(["Mine", ["theirs"]]));
}

#[tokio::test]
async fn a_form_takes_its_fields_at_their_limits_in_the_widest_characters() {
    let site = Site::new().await;
    let id = site.world.item(json!({})).await;
    let wide = |length| "𝄞".repeat(length);
    let paths: Vec<_> = (0..limits::TOUCHPOINTS).map(|index| format!("{index:03}{}", wide(limits::PATH - 3))).collect();
    let fields = [
        ("title", wide(limits::TITLE)),
        // Each line break arrives as two characters, and must count as one.
        ("description", [wide(limits::DESCRIPTION - 10), "\nx".repeat(5)].concat()),
        ("blocker", wide(limits::COMMENT)),
        ("touchpoints", paths.join("\n")),
    ];
    let form = fields.iter().fold(editor(&site, &id).await.form("Save"), |form, (name, text)| form.with(name, text));

    let too_long = site.reader.submit(form.clone().with("title", &wide(limits::TITLE + 1))).await;
    assert_eq!(too_long.attributes("[aria-invalid]", "name"), ["title"]);
    let saved = site.reader.submit(form).await;
    assert_eq!(saved.status, 200, "{:?}", saved.texts("#refusal"));
    let stored = editor(&site, &id).await.form("Save");
    for (name, text) in &fields {
        assert!(stored.value(name) == text, "{name} came back different");
    }
}

#[tokio::test]
async fn a_person_bounces_work_with_a_reason_and_accepts_only_the_version_they_saw() {
    let site = Site::new().await;
    let (id, agent) = (site.world.item(json!({})).await, site.world.agent().await);
    let evidence = [json!({ "kind": "test", "detail": "14 passed" })];
    let handover = json!({ "id": id, "status": "review", "branch": "work/1", "evidence": evidence });
    agent.call("update_item", handover.clone()).await.ok();
    let first = site.item_page(&id).await;
    assert_eq!(first.text("#review p"), format!("Ready for review. Built by {} on work/1.", agent.name));
    assert_eq!(first.text("#evidence p"), "14 passed");

    let blank = site.reader.submit(first.form("Send it back")).await;
    assert_eq!((blank.text("#refusal").as_str(), blank.has("#bounce[open]")), ("Reason must not be blank.", true));
    let bounced = site.reader.submit(blank.form("Send it back").with("reason", "Add a test")).await;
    assert_eq!(bounced.text(".callout .verbatim"), "Add a test");

    agent.call("update_item", handover).await.ok();
    let stale = site.reader.submit(first.form("Accept")).await;
    assert_eq!(stale.status, 409);
    site.reader.submit(stale.form("Accept")).await;
    let item = site.world.details(&id).await;
    assert_eq!(json!([item["status"], item["reviewed_by"]]), json!(["done", site.world.person.handle]));
}

#[tokio::test]
async fn links_are_added_and_removed_and_a_cycle_is_explained() {
    let site = Site::new().await;
    let (id, other) = (site.world.item(json!({})).await, site.world.item(json!({ "title": "Other" })).await);
    let form = site.item_page(&id).await.form("Add link");
    assert_eq!(
        site.reader.submit(form.clone().with("other", "what")).await.attributes("[aria-invalid]", "name"),
        ["other"]
    );

    let linked = site.reader.submit(form.clone().with("other", &other)).await;
    assert_eq!(linked.texts("#links .relation"), ["Waits on"]);
    assert_eq!(site.item_page(&other).await.texts("#links .relation"), ["Unblocks"]);

    let cycle = site.reader.submit(form.with("relation", "unblocks").with("other", &other)).await;
    assert_eq!((cycle.status, cycle.form("Add link").value("relation")), (409, "unblocks"));

    site.reader.submit(linked.form(&format!("Remove the link to {other}"))).await;
    assert_eq!(site.world.details(&id).await["ready"], true);
}

#[tokio::test]
async fn the_page_shows_a_collision_and_tells_a_live_lease_from_a_lapsed_one() {
    let site = Site::new().await;
    let (world, agents) = (&site.world, site.world.agents(3).await);
    let (first, second) = (world.item(json!({ "touchpoints": ["a.rs"] })).await, world.item(json!({})).await);
    let brief = world.item(json!({})).await;
    agents[0].call("claim_next", json!({ "id": first })).await.ok();
    agents[1].call("claim_next", json!({ "id": second })).await.ok();
    agents[1].call("update_item", json!({ "id": second, "touchpoints": ["a.rs"] })).await.ok();
    agents[2].call("claim_next", json!({ "id": brief, "lease_seconds": 1 })).await.ok();

    let page = site.item_page(&first).await;
    assert!(page.text("#lease dd").starts_with(&format!("{} Lease ends in", agents[0].name)));
    assert!(page.text(".callout").starts_with("Collision at a.rs"));
    assert!(page.text("#related").contains("Overlaps a.rs"));
    eventually("the lease read as lapsed", async || site.item_page(&brief).await.text("#lease").contains("lapsed"))
        .await;
}

#[tokio::test]
async fn a_list_too_long_for_one_page_leads_to_its_rest() {
    let site = Site::new().await;
    let epic = site.world.item(json!({})).await;
    let entry = |number| json!({ "ref": format!("r{number}"), "title": "A child", "parent": epic });
    site.world.key.call("plan_items", json!({ "items": (0..200).map(entry).collect::<Vec<_>>() })).await.ok();
    let last = site.world.item(json!({ "parent": epic })).await;

    let rest = site.reader.follow(&site.item_page(&epic).await, "More children").await;
    assert_eq!(rest.texts("#children .item-id"), [last]);
}

#[tokio::test]
async fn a_comment_and_an_item_are_deleted_only_after_a_confirmation() {
    let site = Site::new().await;
    let id = site.world.item(json!({})).await;
    let page = site.reader.submit(site.item_page(&id).await.form("Comment").with("text", "A *secret*")).await;
    assert_eq!(page.text(".comment em"), "secret");

    let question = site.reader.follow(&page, &format!("Delete the comment by {}", site.world.person.handle)).await;
    assert!(question.text("main form p").starts_with("This permanently deletes"));
    assert!(site.reader.follow(&question, "Keep it").await.has(".comment"));
    let page = site.reader.submit(question.form("Delete for good")).await;
    assert!(!page.text("main").contains("secret"));

    let question = site.reader.follow(&page, &format!("Delete {id}")).await;
    assert_eq!(site.item_page(&id).await.status, 200);
    assert_eq!(site.reader.submit(question.form("Delete for good")).await.text(".toast"), "Deleted.");
    assert_eq!(site.item_page(&id).await.status, 404);
}
