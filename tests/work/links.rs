use super::steps::*;

#[tokio::test]
async fn a_dependency_holds_until_the_other_item_closes_and_again_if_it_reopens() {
    let world = World::new().await;
    let [late, early] = items(&world, [json!({ "priority": 0 }), json!({})]).await;
    let made = world.key.rest("POST", "/api/links", json!({ "a": late, "b": early, "reason": "Needs it" })).await.ok();
    assert_has(&made, json!({ "a": late, "b": early, "type": "dependency", "reason": "Needs it" }));
    assert_has(&world.details(&early).await["links"][0], with(made, json!({ "other": late })));

    for status in ["review", "done", "blocked", "cancelled", "in_progress"] {
        set_status(&world, &early, status).await;

        let is_closed = ["done", "cancelled"].contains(&status);
        let readiness = json!({ "ready": is_closed, "blocked_by": if is_closed { vec![] } else { vec![&early] } });
        assert_has(&world.details(&late).await, readiness.clone());
        assert_has(&backlog(&world).await[0], readiness);
        assert_eq!(world.key.call("suggest_next", json!({})).await.ok()["item"]["id"] == late, is_closed);
    }
}

#[tokio::test]
async fn a_repeated_link_is_the_same_link_and_counts_once() {
    let world = World::new().await;
    let [a, b] = items(&world, [json!({}), json!({})]).await;

    let made = join_all((0..6).map(|_| link(&world, &a, &b, "dependency"))).await;

    assert!(made.iter().all(|link| *link == made[0]));
    assert_has(&backlog(&world).await[0], json!({ "id": b, "unblocks": 1 }));
    assert_eq!(actions(&world, &b).await, json!(["plan_items", "link_items"]));
}

#[tokio::test]
async fn the_other_types_have_no_direction_and_hold_nothing_up() {
    let world = World::new().await;
    let [a, b] = items(&world, [json!({}), json!({})]).await;
    for kind in ["code", "semantic", "tag"] {
        assert_eq!(link(&world, &a, &b, kind).await, link(&world, &b, &a, kind).await);
    }
    assert_eq!(each(&world.details(&b).await["links"], "type"), json!(["code", "semantic", "tag"]));
    let rows = backlog(&world).await;
    assert_eq!((each(&rows, "ready"), each(&rows, "unblocks")), (json!([true, true]), json!([0, 0])));
}

#[tokio::test]
async fn unlinking_removes_one_type_or_all_from_a_to_b() {
    let world = World::new().await;
    let [a, b] = items(&world, [json!({}), json!({})]).await;
    for kind in ["dependency", "code", "semantic", "tag"] {
        link(&world, &a, &b, kind).await;
    }

    let one = world.key.rest("DELETE", &format!("/api/links?a={a}&b={b}&type=tag"), Value::Null).await.ok();
    assert_eq!(one["removed"], 1);
    assert_eq!(unlink(&world, &b, &a).await["removed"], 2, "the dependency points the other way");
    assert_eq!(world.details(&a).await["ready"], false);
    assert_eq!(unlink(&world, &a, &b).await["removed"], 1);
    assert_has(&world.details(&a).await, json!({ "ready": true, "links": [] }));

    let rows = history(&world, &a).await;
    assert_eq!(unlink(&world, &a, &b).await["removed"], 0);
    assert_eq!(history(&world, &a).await, rows);
}

#[tokio::test]
async fn a_link_joins_two_existing_items_of_one_project() {
    let world = World::new().await;
    let ours = world.item(json!({})).await;
    world.person.project("WEB").await;
    world.person.rest("POST", "/api/items", json!({ "title": "Theirs", "project_id": "WEB" })).await.ok();

    for (other, code) in [("app-1", "validation"), ("APP-2", "not_found"), ("WEB-1", "not_found")] {
        world.person.rest("POST", "/api/links", json!({ "a": ours, "b": other })).await.refused(code);
    }
    let waiting = json!({ "title": "New", "project_id": "APP", "depends_on": ["WEB-1"] });
    world.person.rest("POST", "/api/items", waiting).await.refused("not_found");
    world.person.rest("PATCH", "/api/items/APP-1", json!({ "parent": "WEB-1" })).await.refused("not_found");
}

#[tokio::test]
async fn a_new_dependency_does_not_end_a_lease() {
    let (world, [holder]) = fleet().await;
    let [held, other] = items(&world, [json!({}), json!({})]).await;
    claim(&holder, &held).await;

    depend(&world, &held, &other).await.ok();

    assert_has(&world.details(&held).await, json!({ "claimed_by": holder.name, "ready": false }));
    heartbeat(&holder, &held).await.ok();
    hand_over(&holder, &held).await;
}
