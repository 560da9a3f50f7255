use super::steps::*;

/// Scores to a tenth of a point, which is 50 days of age.
fn scores(rows: &Value) -> Value {
    let rounded = |row: &Value| (row["score"].as_f64().unwrap() * 10.0).round() / 10.0;
    rows.as_array().unwrap().iter().map(rounded).collect()
}

#[tokio::test]
async fn the_backlog_suggestions_and_claims_share_one_order_by_score() {
    let (world, [gone, agent]) = fleet().await;
    let entries = [
        json!({}),
        json!({ "priority": 4 }),
        json!({ "effort": 15 }),
        json!({ "status": "next" }),
        json!({ "priority": 0 }),
        json!({}),
        json!({}),
        json!({}),
        json!({ "priority": 0, "status": "next", "depends_on": ["6"] }),
        json!({ "status": "blocked", "depends_on": ["6"] }),
        json!({ "depends_on": ["6"] }),
    ];
    let [plain, idle, large, next, urgent, lapsed, hub, twin, waiting, _, closed] = items(&world, entries).await;
    set_status(&world, &closed, "cancelled").await;
    claim_for(&gone, &lapsed, 1).await;
    lapse().await;

    let rows = backlog(&world).await;

    let ready = [urgent, hub, next, lapsed, plain, twin, large, idle];
    assert_eq!(ids(&rows), [&ready[..], &[waiting]].concat());
    assert_eq!(scores(&rows), json!([6.0, 4.0, 3.0, 2.0, 0.0, 0.0, -1.5, -6.0, 9.0]));
    assert_has(&rows[1], json!({ "ready": true, "blocked_by": [], "unblocks": 2, "votes": 0 }));
    for id in ready {
        assert_eq!(agent.call("suggest_next", json!({})).await.ok()["item"]["id"], id);
        assert_eq!(claim_next(&agent).await["item"]["id"], id);
    }
}

#[tokio::test]
async fn a_day_of_age_is_worth_two_thousandths() {
    let world = World::new().await;
    let [young, old, older] = items(&world, [json!({}), json!({ "effort": 3 }), json!({ "effort": 3 })]).await;
    let mut database = Server::shared().await.database().connect().await;
    let age = "UPDATE graphban.items SET created_at = created_at - (number - 1) * interval '2400 hours'
               WHERE project_id = $1::uuid";
    sqlx::query(age).bind(&world.project).execute(&mut database).await.unwrap();

    let rows = backlog(&world).await;

    assert_eq!(ids(&rows), [older, young, old]);
    assert_eq!(each(&rows, "score"), json!([0.1, 0.0, -0.1]));
}

#[tokio::test]
async fn the_backlog_leaves_out_started_blocked_and_closed_work() {
    let (world, [agent]) = fleet().await;
    for status in STATUSES {
        set_status(&world, &world.item(json!({})).await, status).await;
    }
    claim(&agent, &world.item(json!({})).await).await;

    let page = world.key.call("get_backlog", json!({})).await.ok();

    assert_eq!(each(&page["results"], "status"), json!(["next", "backlog"]));
    assert_has(&page, json!({ "total": 2, "has_more": false }));
}

#[tokio::test]
async fn the_backlog_filters_by_readiness_and_pages() {
    let world = World::new().await;
    let all = plan(&world, (0..30).map(|n| json!({ "blocker": (n < 5).then_some("Later") }))).await;
    for (arguments, expected, total, has_more) in [
        (json!({}), &all[5..25], 30, true),
        (json!({ "ready": true, "offset": 20 }), &all[25..], 25, false),
        (json!({ "ready": false, "limit": 2 }), &all[..2], 5, true),
        (json!({ "offset": 25, "fields": "full" }), &all[..5], 30, false),
        (json!({ "offset": 99 }), &[], 30, false),
    ] {
        let page = world.key.call("get_backlog", arguments.clone()).await.ok();
        assert_eq!(ids(&page["results"]), expected, "{arguments}");
        assert_has(&page, json!({ "total": total, "has_more": has_more }));
        assert_eq!(page["results"][0]["blocker"] == "Later", arguments["fields"] == "full");
    }
}
