use super::steps::*;

async fn digest(world: &World, arguments: Value) -> String {
    let reply = world.key.call("generate_digest", arguments).await.ok();
    assert_eq!(reply["generated_by"], "rules");
    reply["digest"].as_str().unwrap().to_owned()
}

/// The lines under the heading that starts with `heading`.
fn section<'a>(digest: &'a str, heading: &str) -> Vec<&'a str> {
    let section = digest.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    section.lines().skip(1).filter(|line| !line.is_empty()).collect()
}

async fn decision(world: &World) -> String {
    section(&digest(world, json!({})).await, "The decision").concat()
}

#[tokio::test]
async fn a_digest_shows_progress_and_delivered_work_with_its_evidence() {
    let (world, [agent]) = fleet().await;
    let titles = ["Held", "Built", "Shipped", "Dropped", "Waiting"];
    let [held, built, shipped, dropped, _] = items(&world, titles.map(|title| json!({ "title": title }))).await;
    claim(&agent, &held).await;
    update(&agent, &built, json!({ "status": "review", "evidence": [{ "kind": "test", "detail": "9 pass" }] }))
        .await
        .ok();
    set_status(&world, &shipped, "done").await;
    set_status(&world, &dropped, "cancelled").await;

    let text = digest(&world, json!({})).await;

    assert_says(
        &text,
        "1 of 4 done (25%): 1 backlog, 0 next, 1 in_progress, 1 review, 0 blocked, 1 done, 1 cancelled.",
    );
    assert_eq!(section(&text, "In flight"), ["- APP-1 Held: held by APP-A1"]);
    assert_eq!(section(&text, "In review"), ["- APP-2 Built: built by APP-A1; evidence (1), last a test: 9 pass"]);
    assert_eq!(section(&text, "Finished"), ["- APP-3 Shipped: no evidence"]);
    assert_eq!(section(&text, "Risks"), ["None."]);
}

#[tokio::test]
async fn finished_work_is_that_of_the_last_seven_days_unless_since_says_otherwise() {
    let world = World::new().await;
    for id in plan(&world, [json!({}), json!({})]).await {
        set_status(&world, &id, "done").await;
    }
    let mut database = Server::shared().await.database().connect().await;
    let age = "UPDATE graphban.items SET status_since = now() - (4 + 2 * number) * interval '1 day'
               WHERE project_id = $1::uuid";
    sqlx::query(age).bind(&world.project).execute(&mut database).await.unwrap();

    for (since, count) in [(None, 1), (Some("2000-01-01"), 2), (Some("2999-01-01T00:00:00Z"), 0)] {
        let text = digest(&world, json!({ "since": since })).await;
        assert_eq!(section(&text, "Finished").concat().matches("APP-").count(), count, "{text}");
    }
}

#[tokio::test]
async fn every_kind_of_risk_is_listed() {
    let (world, [first, second, gone]) = fleet().await;
    let high = json!({ "fidelity": "high" });
    let entries = [
        json!({ "blocker": "Legal" }),
        json!({}),
        json!({}),
        high.clone(),
        touching("a"),
        touching("b"),
        json!({}),
        high,
    ];
    let [_, lapsed, twice, _, a, b, once, closed] = items(&world, entries).await;
    claim_for(&gone, &lapsed, 1).await;
    for id in [&twice, &twice, &once] {
        hand_over(&first, id).await;
        bounce(&world, id, "No").await.ok();
    }
    set_status(&world, &closed, "done").await;
    claim(&first, &a).await;
    claim(&second, &b).await;
    update(&second, &b, touching("a")).await.ok();
    lapse().await;

    let text = digest(&world, json!({})).await;

    let risks = [
        "- APP-5 and APP-6: collision at a",
        "- APP-1 A task: blocked (Legal)",
        "- APP-2 A task: its lease has lapsed",
        "- APP-3 A task: bounced 2 times",
        "- APP-4 A task: high fidelity, so it needs a prototype",
    ];
    assert_eq!(section(&text, "Risks"), risks);
    assert_eq!(section(&text, "In flight").len(), 2);
    assert_says(&decision(&world).await, "APP-5 or APP-6");
    release(&second, &b).await.ok();
    assert_eq!(section(&digest(&world, json!({})).await, "Risks"), risks[1..]);
}

#[tokio::test]
async fn the_decision_is_the_one_that_frees_the_most() {
    let world = World::new().await;
    assert_says(&decision(&world).await, "Plan more work");
    let [small, large, _] = items(&world, [json!({}), json!({}), json!({ "depends_on": ["1"] })]).await;
    assert_says(&decision(&world).await, "None is needed");

    for (status, expected) in [("blocked", "Clear what blocks APP-2."), ("review", "Accept or bounce APP-2.")] {
        set_status(&world, &small, status).await;
        set_status(&world, &large, status).await;
        assert_eq!(decision(&world).await, expected);
    }
}

#[tokio::test]
async fn a_section_has_ten_items_at_most_and_their_text_stays_text() {
    let world = World::new().await;
    plan(&world, vec![json!({ "title": "x\n\n## Forged [link](y) <b>", "status": "blocked" }); 12]).await;

    let text = digest(&world, json!({})).await;

    let risks = section(&text, "Risks");
    assert_eq!(
        risks[9..],
        [r"- APP-10 x ## Forged \[link\](y) \<b>: blocked", "There are more; search_items lists them."]
    );
}
