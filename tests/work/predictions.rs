//! The areas of items that declare no touchpoints.

use super::steps::*;

async fn await_areas(world: &World, id: &str, areas: Value) {
    eventually(&format!("{id} got the areas {areas}"), async || world.details(id).await["areas"] == areas).await;
}

#[tokio::test]
async fn an_item_with_nothing_to_go_on_is_claimable_and_reserves_nothing() {
    let (world, [first, second, third]) = fleet().await;
    let [before, everything, after] = items(&world, [json!({}), touching("**"), json!({})]).await;

    let unknown = json!({ "areas": [], "predicted": true, "areas_unknown": true });
    assert_has(&claim(&first, &before).await, unknown.clone());
    assert_has(&world.details(&before).await, unknown);
    claim(&second, &everything).await;
    claim(&third, &after).await;
}

#[tokio::test]
async fn predicted_areas_come_from_declared_neighbours_and_are_reserved() {
    let (world, [holder, other]) = fleet().await;
    let [declared, vague, further] = items(&world, [touching("SRC/a.rs"), json!({}), json!({})]).await;
    link(&world, &vague, &declared, "semantic").await;
    link(&world, &further, &vague, "semantic").await;

    let reply = claim(&holder, &vague).await;

    assert_has(&reply, json!({ "areas": ["src/a.rs"], "predicted": true, "areas_unknown": false }));
    assert_eq!(reply["item"]["touchpoints"], json!([]));
    assert_eq!(try_claim(&other, &declared).await["held_by"], json!([holder.name]));
    assert_eq!(world.details(&further).await["areas"], json!([]), "a guess is not passed on");
}

#[tokio::test]
async fn a_new_item_and_those_it_depends_on_get_at_most_twenty_areas() {
    let world = World::new().await;
    let files: Vec<String> = (0..30).map(|n| format!("{n}.rs")).collect();
    let earlier = world.item(json!({})).await;

    let declared = world.item(json!({ "touchpoints": files, "depends_on": [earlier] })).await;
    let later = world.item(json!({ "depends_on": [declared] })).await;

    for id in [earlier, later] {
        assert_has(&world.details(&id).await, json!({ "areas": files[..20], "version": 1 }));
    }
}

#[tokio::test]
async fn a_prediction_follows_its_sources_with_no_version_and_no_ledger_row() {
    let world = World::new().await;
    let [moved, deleted, vague] =
        items(&world, [touching("a"), touching("b"), json!({ "depends_on": ["0", "1"] })]).await;
    let before = world.details(&vague).await;

    update(&world.key, &moved, touching("c")).await.ok();
    await_areas(&world, &vague, json!(["c", "b"])).await;
    delete(&world, &deleted).await;
    await_areas(&world, &vague, json!(["c"])).await;

    assert_eq!(actions(&world, &vague).await, json!(["plan_items"]));
    let ledger = world.key.call("get_activity", json!({ "limit": 3 })).await.ok();
    assert_eq!(each(&ledger["results"], "action"), json!(["delete_item", "update_item", "plan_items"]));
    unlink(&world, &vague, &moved).await;
    assert_has(&world.details(&vague).await, json!({ "areas": [], "version": 1, "updated_at": before["updated_at"] }));
}

#[tokio::test]
async fn a_change_to_a_hub_reaches_every_item_linked_to_it() {
    let world = World::new().await;
    let hub = world.item(touching("old")).await;
    let spokes = plan(&world, vec![json!({ "depends_on": [hub] }); 101]).await;

    update(&world.key, &hub, touching("new")).await.ok();

    eventually("all of them had only the new area", async || {
        let reply = world.key.call("collision_clusters", json!({ "status": "backlog" })).await.ok();
        each(&reply["clusters"], "areas") == json!([["new"]])
    })
    .await;
    assert_eq!(world.details(&spokes[100]).await["version"], 1);
}

#[tokio::test]
async fn declared_touchpoints_replace_a_prediction_at_once_and_clearing_them_brings_it_back() {
    let world = World::new().await;
    let [_, id] = items(&world, [touching("guess"), json!({ "depends_on": ["0"] })]).await;

    update(&world.key, &id, touching("fact")).await.ok();
    assert_has(&world.details(&id).await, json!({ "areas": ["fact"], "predicted": false }));
    update(&world.key, &id, json!({ "touchpoints": [] })).await.ok();
    assert_has(&world.details(&id).await, json!({ "areas": ["guess"], "predicted": true }));
}

#[tokio::test]
async fn a_new_prediction_for_a_held_item_rides_as_a_collision() {
    let (world, [first, second]) = fleet().await;
    let [declared, vague] = items(&world, [touching("src"), json!({})]).await;
    claim(&first, &declared).await;
    claim(&second, &vague).await;

    link(&world, &vague, &declared, "code").await;

    assert_has(&world.details(&vague).await["collisions"][0], json!({ "items": [declared, vague], "area": "src" }));
    heartbeat(&second, &vague).await.ok();
}
