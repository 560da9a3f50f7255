//! Who may move an item from which status to which.

use super::steps::*;

const OK: &str = "accepted";
const CONFLICT: &str = "conflict";
const DENIED: &str = "unauthorized";

/// Tries each of [`STATUSES`] on an item of its own, which `prepare` is given first.
async fn assert_moves(world: &World, agent: &Agent, from: &str, prepare: impl AsyncFn(&str), expected: [&str; 7]) {
    let created = plan(world, STATUSES.map(|_| json!({}))).await;
    for ((id, to), code) in created.iter().zip(STATUSES).zip(expected) {
        prepare(id).await;
        let before = observe(world, id).await;
        let reply = update(agent, id, json!({ "status": to })).await;
        assert_eq!(reply.code(), code, "from {from} to {to}: {}", reply.body);

        let after = observe(world, id).await;
        if reply.is_ok() {
            assert_has(&after, json!({ "status": to, "claimed_by": (to == "in_progress").then_some(&agent.name) }));
            assert_eq!(after["lease_expires_at"].is_string(), to == "in_progress", "from {from} to {to}");
        } else {
            assert_eq!(after, before, "from {from} to {to}");
        }
    }
}

#[tokio::test]
async fn an_agent_moves_an_item_that_nobody_holds() {
    let (world, [agent]) = fleet().await;
    let table = [
        ("backlog", [OK, OK, OK, OK, OK, CONFLICT, OK]),
        ("next", [OK, OK, OK, OK, OK, CONFLICT, OK]),
        ("in_progress", [CONFLICT, CONFLICT, CONFLICT, CONFLICT, CONFLICT, CONFLICT, OK]),
        ("review", [CONFLICT, CONFLICT, CONFLICT, CONFLICT, CONFLICT, OK, OK]),
        ("blocked", [OK, OK, CONFLICT, CONFLICT, OK, CONFLICT, OK]),
        ("done", [OK, OK, CONFLICT, CONFLICT, OK, CONFLICT, OK]),
        ("cancelled", [OK, OK, CONFLICT, CONFLICT, OK, CONFLICT, OK]),
    ];
    for (from, expected) in table {
        assert_moves(&world, &agent, from, async |id| drop(set_status(&world, id, from).await), expected).await;
    }
}

#[tokio::test]
async fn only_the_holder_moves_a_held_item_and_never_to_done() {
    let (world, [holder, other]) = fleet().await;
    let held = async |id: &str| drop(claim(&holder, id).await);

    assert_moves(&world, &holder, "its own lease", held, [OK, OK, OK, OK, OK, CONFLICT, OK]).await;
    let expected = [CONFLICT; 7];
    assert_moves(&world, &other, "another's lease", held, expected).await;
}

#[tokio::test]
async fn only_the_last_builder_takes_work_back_from_review() {
    let (world, [builder, other]) = fleet().await;
    let built = async |id: &str| drop(hand_over(&builder, id).await);

    assert_moves(&world, &builder, "its own work", built, [CONFLICT, CONFLICT, OK, CONFLICT, CONFLICT, DENIED, OK])
        .await;
    let expected = [CONFLICT, CONFLICT, CONFLICT, CONFLICT, CONFLICT, DENIED, OK];
    assert_moves(&world, &other, "another's work", built, expected).await;
}

#[tokio::test]
async fn a_person_sets_any_status_from_any_other() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    for from in STATUSES {
        for to in STATUSES {
            set_status(&world, &id, from).await;
            let reviewer = (to == "done").then_some(&world.person.handle);
            let expected = json!({ "status": to, "claimed_by": null, "reviewed_by": reviewer });
            assert_has(&set_status(&world, &id, to).await, expected);
        }
    }
}

#[tokio::test]
async fn a_persons_move_ends_the_lease_and_frees_its_areas() {
    let (world, [holder, other]) = fleet().await;
    for to in STATUSES.into_iter().filter(|&to| to != "in_progress") {
        let [held, rival] = items(&world, [touching(to), touching(to)]).await;
        claim(&holder, &held).await;

        assert_has(&set_status(&world, &held, to).await, json!({ "claimed_by": null, "lease_expires_at": null }));

        heartbeat(&holder, &held).await.refused(CONFLICT);
        claim(&other, &rival).await;
    }
}

#[tokio::test]
async fn a_persons_edit_that_repeats_the_status_keeps_the_lease() {
    let (world, [holder]) = fleet().await;
    let id = world.item(json!({})).await;
    claim(&holder, &id).await;

    let item = world.patch(&id, json!({ "status": "in_progress", "branch": "theirs" })).await;

    assert_has(&item, json!({ "claimed_by": holder.name, "branch": "theirs" }));
}

#[tokio::test]
async fn an_agent_creates_only_unstarted_work_and_a_person_any() {
    let world = World::new().await;
    for (status, code) in STATUSES.into_iter().zip([OK, OK, DENIED, DENIED, OK, DENIED, DENIED]) {
        let item = json!({ "title": "New", "status": status });
        let entries = json!({ "items": [with(item.clone(), json!({ "ref": "a" }))] });
        assert_eq!(world.key.call("create_item", item.clone()).await.code(), code, "{status}");
        assert_eq!(world.key.call("plan_items", entries).await.code(), code, "{status}");
        let made = world.person.rest("POST", "/api/items", item).await.ok();
        assert_has(&made, json!({ "status": status, "claimed_by": null }));
    }
}

#[tokio::test]
async fn a_move_that_amounts_to_a_claim_follows_the_rules_of_claims() {
    let (world, [holder, other]) = fleet().await;
    let [held, colliding, waiting] =
        items(&world, [touching("src"), touching("src/a.rs"), json!({ "depends_on": ["0"] })]).await;
    update(&holder, &held, json!({ "status": "in_progress" })).await.ok();

    for status in ["in_progress", "review"] {
        let moved = json!({ "status": status });
        assert_says(&update(&other, &colliding, moved.clone()).await.refused(CONFLICT), &holder.name);
        assert_says(&update(&other, &waiting, moved).await.refused(CONFLICT), "waiting");
    }

    hand_over(&holder, &held).await;
    update(&other, &colliding, json!({ "status": "in_progress" })).await.ok();
    assert_says(&update(&holder, &held, json!({ "status": "in_progress" })).await.refused(CONFLICT), &other.name);
}

#[tokio::test]
async fn clearing_the_blocker_moves_only_a_blocked_item_to_next() {
    let world = World::new().await;
    for (status, also, expected) in [
        ("blocked", json!({}), "next"),
        ("backlog", json!({}), "backlog"),
        ("blocked", json!({ "status": "backlog" }), "backlog"),
        ("blocked", json!({ "status": "in_progress" }), "in_progress"),
    ] {
        let id = world.item(json!({ "status": status, "blocker": "Needs a decision" })).await;
        assert_eq!(world.details(&id).await["ready"], false);

        update(&world.key, &id, with(json!({ "blocker": "" }), also)).await.ok();

        assert_has(&world.details(&id).await, json!({ "status": expected, "blocker": null, "ready": true }));
    }
}
