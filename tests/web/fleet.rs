//! The Fleet page.

use super::reader::{Page, Site};
use crate::support::{Agent, eventually, join_all, json};

async fn fleet(site: &Site) -> Page {
    site.project_page("/fleet").await
}

async fn in_role(site: &Site, role: &str) -> Agent {
    site.world.key.register(json!({ "role_hint": role })).await
}

/// Issues a seat through the page, and registers on it.
async fn seated(site: &Site, role: &str, wave: &str) -> Agent {
    let issued = site.reader.submit(fleet(site).await.form("Issue").with("role", role).with("wave", wave)).await;
    site.world.key.register(json!({ "enrolment_code": issued.text("#seat-code") })).await
}

fn part_of(page: &Page, agent: &Agent, css: &str) -> String {
    page.text(&format!("#agent-{} {css}", agent.name))
}

#[tokio::test]
async fn with_no_agent_or_one_there_is_nothing_to_manage() {
    let site = Site::new().await;
    assert_eq!(fleet(&site).await.text(".empty h2"), "No agents yet");

    let id = site.world.item(json!({ "title": "Retry" })).await;
    site.world.key.call("claim_next", json!({})).await.ok();
    let page = fleet(&site).await;
    assert_eq!(page.text("#posture"), "Single agent · 1 of 1 online");
    assert_eq!(page.text(".holding a"), format!("{id} Retry"));
    assert!(!page.has("#allocation:not([hidden]), #clusters:not([hidden]), .member form, #waves"));
}

#[tokio::test]
async fn the_roster_says_what_each_holds_and_why_one_is_idle_or_stuck() {
    let site = Site::new().await;
    let world = &site.world;
    let declared = json!({ "role_hint": "worker", "capabilities": { "vendor": "acme", "model": "large" } });
    let (busy, reviewer) = (world.key.register(declared).await, in_role(&site, "reviewer").await);
    let late = in_role(&site, "worker").await;
    let held = world.item(json!({ "touchpoints": ["src/a.rs"] })).await;
    let (waiting, dropped) = (world.item(json!({ "touchpoints": ["src/"] })).await, world.item(json!({})).await);
    busy.call("claim_review", json!({})).await.refused("unauthorized");
    busy.call("claim_next", json!({ "id": held })).await.ok();
    late.call("claim_next", json!({ "id": dropped, "lease_seconds": 1 })).await.ok();
    reviewer.call("claim_review", json!({})).await.ok();

    eventually("an agent read as stuck", async || fleet(&site).await.text(".group h2") == "Stuck").await;
    let page = fleet(&site).await;
    assert_eq!(page.texts(".group h2"), ["Stuck", "Workers", "Reviewers"]);
    assert!(part_of(&page, &late, ".why").starts_with(&format!("Its lease on {dropped} lapsed")));
    assert!(part_of(&page, &reviewer, ".why").starts_with("Found nothing to claim"));
    assert_eq!(part_of(&page, &busy, ".member-who"), format!("{} working acme / large", busy.name));
    assert!(part_of(&page, &busy, ".holding").ends_with("lease ends in 1h Reserves src/a.rs"));
    assert!(part_of(&page, &busy, ".refused").contains("claim_review"));
    assert!(page.texts(".cluster").contains(&format!("{waiting} src Waits for {}", busy.name)));
}

#[tokio::test]
async fn a_large_fleet_comes_in_pages_with_the_stuck_first_wherever_the_server_lists_them() {
    let site = Site::new().await;
    for _ in 0..21 {
        site.world.agents(10).await;
    }
    let last = in_role(&site, "worker").await;
    last.call("claim_review", json!({})).await.refused("unauthorized");

    eventually("the refusal was noted", async || fleet(&site).await.has(".member.stuck")).await;
    let page = fleet(&site).await;
    assert_eq!((page.text(".member .agent-name"), page.select(".member").len()), (last.name.clone(), 50));
    assert_eq!(site.reader.follow(&page, "Next").await.text(".pager .muted"), "51–100 of 211");
    assert_eq!(site.reader.follow(&page, "Stuck 1").await.texts(".member .agent-name"), [last.name]);
}

#[tokio::test]
async fn an_agent_is_retasked_to_a_role_that_its_key_allows() {
    let site = Site::new().await;
    let key = site.world.person.key(json!({ "project_id": site.world.project, "roles": ["worker", "reviewer"] })).await;
    let (agent, id) = (key.register(json!({})).await, site.world.item(json!({})).await);
    agent.call("claim_next", json!({})).await.ok();
    let page = fleet(&site).await;
    assert_eq!(page.texts(".member .menu button"), ["Worker", "Reviewer"]);

    let form = page.form_in(".member", "Reviewer");
    assert_eq!(site.reader.submit(form.clone().with("role", "planner")).await.status, 403);
    assert_eq!(site.reader.submit(form).await.text("#group-reviewers .agent-name"), agent.name);
    assert_eq!(site.world.details(&id).await["status"], "next");
    assert_eq!(agent.call("heartbeat", json!({})).await.ok()["directive"]["role"], "reviewer");
}

#[tokio::test]
async fn a_seat_is_issued_once_however_often_its_form_is_sent_and_stops_when_revoked() {
    let site = Site::new().await;
    let form = fleet(&site).await.form("Issue").with("role", "reviewer");
    let refused = site.reader.submit(form.clone().with("wave", &"w".repeat(65))).await;
    assert_eq!(refused.attributes("[aria-invalid]", "name"), ["wave"]);

    let replies = join_all((0..3).map(|_| site.reader.submit(form.clone()))).await;
    let code = replies[0].text("#seat-code");
    assert!(replies.iter().all(|reply| reply.text("#seat-prompt").contains(&format!("enrolment_code \"{code}\""))));
    assert!(!replies[0].has("[data-live] #seat-prompt, [data-live] [name=nonce]"));
    let page = fleet(&site).await;
    assert_eq!(page.texts(".seat-state"), ["unused, expires in 30m"]);
    assert!(!page.text("main").contains(&code));

    assert_eq!(site.reader.submit(page.form("Revoke")).await.text("#outcome"), "Revoked 1 seat.");
    site.world.key.call("register_agent", json!({ "enrolment_code": code })).await.refused("unauthorized");
    assert_ne!(site.reader.submit(replies[0].form("Issue")).await.text("#seat-code"), code);
}

#[tokio::test]
async fn retiring_a_wave_says_what_it_did_and_leaves_the_other_seats() {
    let site = Site::new().await;
    let (retiring, staying) = (seated(&site, "worker", "a & b").await, seated(&site, "worker", "").await);
    site.world.item(json!({ "touchpoints": ["a.rs", "b.rs"] })).await;
    retiring.call("claim_next", json!({})).await.ok();
    let form = fleet(&site).await.form_in("#waves", "Retire");
    assert_eq!(site.reader.submit(form.clone().with("retire", "")).await.status, 422);

    let page = site.reader.submit(form).await;
    assert_eq!(page.text("#outcome p"), "Revoked 1 seat. That retired 1 agent, and released 1 item and 2 areas.");
    assert!(page.text("#outcome").contains(&format!("Still running: {}.", retiring.name)));
    assert_eq!(page.texts(".seat-state"), [format!("taken by {}", staying.name), "revoked".to_owned()]);
    assert_eq!((page.text("#group-gone .agent-name"), page.has("#waves")), (retiring.name, false));

    let activity = site.project_page("/activity").await.text(".ledger");
    assert!(
        activity.contains("issued a seat Role worker") && activity.contains("retired a wave of one seat"),
        "{activity}"
    );
    assert!(!activity.contains("seat:") && !activity.contains("called"), "{activity}");
}

#[tokio::test]
async fn the_proposal_that_was_shown_is_committed_except_for_an_agent_that_took_work_since() {
    let site = Site::new().await;
    let workers = [in_role(&site, "worker").await, in_role(&site, "worker").await];
    let form = fleet(&site).await.form("Commit 2 changes");
    site.world.item(json!({})).await;
    workers[0].call("claim_next", json!({})).await.ok();

    let page = site.reader.submit(form).await;
    let outcome = page.texts("#outcome p");
    assert!(outcome[0].contains(&workers[1].name) && outcome[1].contains(&workers[0].name), "{outcome:?}");
    assert_eq!(page.texts("#group-reviewers .agent-name"), [workers[1].name.as_str()]);
    assert_eq!(page.text("#allocation p"), "1 worker and 1 reviewer, as now. There is nothing to commit.");
}

#[tokio::test]
async fn a_lane_shows_figures_only_from_five_runs_on() {
    let site = Site::new().await;
    for model in ["large"; 5].into_iter().chain(["small"]) {
        let run = json!({ "harness": "cli", "model": model, "lane": "backend", "role": "reviewer", "outcome": "finished", "duration_seconds": 180 });
        site.world.key.call("record_attempt", run).await.ok();
    }
    let form = fleet(&site).await.form("Show");
    let page = site.reader.submit(form.clone().with("lane", "backend")).await;
    let cells = ["100% of 5 runs accepted first time, median 3 min", "Unmeasured: only 1 run so far"];
    assert_eq!(page.texts("#measurements .help"), cells);

    let refused = site.reader.submit(form.with("lane", &"x".repeat(65))).await;
    assert_eq!((refused.status, refused.has("#roster .member")), (422, true));
}
