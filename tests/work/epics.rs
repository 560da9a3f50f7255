use super::steps::*;

async fn assert_waits(world: &World, id: &str, on: &[&String]) {
    assert_has(&world.details(id).await, json!({ "id": id, "blocked_by": on, "ready": on.is_empty() }));
}

/// Items that each are the child of the one before.
async fn nest(world: &World, levels: usize) -> Vec<String> {
    plan(world, (0..levels).map(|level| json!({ "parent": level.checked_sub(1).map(|above| above.to_string()) }))).await
}

#[tokio::test]
async fn an_epic_stays_open_and_becomes_wrap_up_work_after_its_last_child() {
    let (world, [agent]) = fleet().await;
    let epic = world.item(json!({ "priority": 0 })).await;
    let [first, second] = items(&world, [json!({ "parent": epic }), json!({ "parent": epic })]).await;
    assert_eq!(ids(&world.details(&epic).await["children"]), [&*first, &second]);
    assert_waits(&world, &epic, &[&first, &second]).await;

    set_status(&world, &first, "done").await;
    assert_waits(&world, &epic, &[&second]).await;
    set_status(&world, &second, "cancelled").await;
    assert_has(&world.details(&epic).await, json!({ "status": "backlog", "ready": true }));

    set_status(&world, &first, "review").await;
    assert_waits(&world, &epic, &[&first]).await;
    set_status(&world, &first, "done").await;
    assert_eq!(claim_next(&agent).await["item"]["id"], epic);
}

#[tokio::test]
async fn a_child_waits_on_the_dependencies_of_every_ancestor() {
    let world = World::new().await;
    let (family, first) = (nest(&world, 3).await, world.item(json!({})).await);

    depend(&world, &family[0], &first).await.ok();
    let newborn = world.item(json!({ "parent": family[1] })).await;

    assert_waits(&world, &family[2], &[&first]).await;
    assert_waits(&world, &newborn, &[&first]).await;
    set_status(&world, &first, "done").await;
    assert_waits(&world, &family[2], &[]).await;
    set_status(&world, &first, "next").await;
    assert_waits(&world, &family[2], &[&first]).await;
    unlink(&world, &family[0], &first).await;
    assert_waits(&world, &family[2], &[]).await;
}

#[tokio::test]
async fn a_child_waits_while_an_ancestor_is_blocked() {
    let world = World::new().await;
    let family = nest(&world, 3).await;
    for (block, clear) in [
        (json!({ "blocker": "Legal" }), json!({ "blocker": "" })),
        (json!({ "status": "blocked" }), json!({ "status": "next" })),
        (json!({ "status": "cancelled", "blocker": "Legal" }), json!({ "blocker": "" })),
    ] {
        update(&world.key, &family[0], block).await.ok();
        assert_waits(&world, &family[2], &[&family[0]]).await;
        update(&world.key, &family[0], clear).await.ok();
        assert_waits(&world, &family[2], &[]).await;
    }
}

#[tokio::test]
async fn reparenting_moves_a_whole_branch_and_updates_both_epics() {
    let world = World::new().await;
    let (family, new) = (nest(&world, 3).await, world.item(json!({ "blocker": "Later" })).await);
    let [old, branch, leaf] = &family[..] else { unreachable!() };

    assert_eq!(update(&world.key, branch, json!({ "parent": new.to_lowercase() })).await.ok()["parent"], new);
    assert_waits(&world, old, &[]).await;
    assert_waits(&world, leaf, &[&new]).await;
    assert_eq!(world.details(&new).await["blocked_by"], json!([branch]));

    assert_has(&update(&world.key, branch, json!({ "parent": "" })).await.ok(), json!({ "parent": null }));
    assert_waits(&world, leaf, &[]).await;
    assert_has(&world.details(&new).await, json!({ "blocked_by": [], "children": [] }));
}

#[tokio::test]
async fn a_claim_in_the_same_call_as_a_new_parent_is_judged_under_that_parent() {
    let world = World::new().await;
    let [epic, loose, child] =
        items(&world, [json!({ "blocker": "Later" }), json!({}), json!({ "parent": "0" })]).await;

    update(&world.key, &loose, json!({ "parent": epic, "status": "in_progress" })).await.refused("conflict");
    update(&world.key, &child, json!({ "parent": "", "status": "in_progress" })).await.ok();
}

#[tokio::test]
async fn items_nest_five_levels_deep_and_no_deeper_by_any_route() {
    let world = World::new().await;
    let (five, two) = (nest(&world, 5).await, nest(&world, 2).await);

    let create = world.key.call("create_item", json!({ "title": "Sixth", "parent": five[4] })).await;
    assert_says(&create.refused("validation"), "5 levels");
    let entries = json!([
        { "ref": "sixth", "title": "6", "parent": "fifth" },
        { "ref": "fifth", "title": "5", "parent": five[3] },
    ]);
    assert_says(&world.key.call("plan_items", json!({ "items": entries })).await.refused("validation"), "\"sixth\"");
    assert_says(&update(&world.key, &two[0], json!({ "parent": five[3] })).await.refused("validation"), "5 levels");

    update(&world.key, &two[0], json!({ "parent": five[2] })).await.ok();
    update(&world.key, &five[1], json!({ "parent": "" })).await.ok();
    world.item(json!({ "parent": five[4] })).await;
}
