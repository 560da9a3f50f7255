//! No item may come to wait on itself.

use super::steps::*;

#[tokio::test]
async fn a_dependency_cycle_is_shown_and_leaves_nothing_behind() {
    let world = World::new().await;
    let [a, _, c] = items(&world, [json!({ "depends_on": ["1"] }), json!({ "depends_on": ["2"] }), json!({})]).await;
    let before = backlog(&world).await;

    assert_says(&depend(&world, &c, &a).await.refused("conflict"), "APP-1 -> APP-2 -> APP-3 -> APP-1");

    assert_eq!(backlog(&world).await, before);
    link(&world, &c, &a, "semantic").await;
    depend(&world, &a, &c).await.ok();
}

#[tokio::test]
async fn a_cycle_through_closed_work_is_refused_since_it_can_reopen() {
    let world = World::new().await;
    let [a, b] = items(&world, [json!({ "depends_on": ["1"] }), json!({})]).await;
    set_status(&world, &a, "done").await;

    depend(&world, &b, &a).await.refused("conflict");
}

#[tokio::test]
async fn a_link_cannot_close_a_cycle_through_an_epic() {
    let world = World::new().await;
    let entries = [
        json!({}),
        json!({ "parent": "0" }),
        json!({ "parent": "1" }),
        json!({ "depends_on": ["2"] }),
        json!({ "depends_on": ["0"] }),
        json!({ "parent": "0" }),
    ];
    let [epic, _, leaf, after_leaf, after_epic, sibling] = items(&world, entries).await;

    for (a, b) in [(&leaf, &epic), (&epic, &leaf), (&epic, &after_leaf), (&leaf, &after_epic)] {
        let refusal = depend(&world, a, b).await.refused("conflict");
        assert_says(&refusal, a);
        assert_says(&refusal, b);
    }
    depend(&world, &sibling, &leaf).await.ok();
    depend(&world, &after_epic, &leaf).await.ok();
}

#[tokio::test]
async fn a_parent_cannot_close_a_cycle() {
    let world = World::new().await;
    let entries = [json!({ "depends_on": ["3"] }), json!({ "parent": "0" }), json!({ "depends_on": ["0"] }), json!({})];
    let [epic, child, after, before] = items(&world, entries).await;

    for (id, parent) in [(&epic, &epic), (&epic, &child), (&after, &epic), (&after, &child), (&before, &child)] {
        assert_says(&update(&world.key, id, json!({ "parent": parent })).await.refused("conflict"), "cycle");
        assert_has(&world.details(id).await, json!({ "parent": null }));
    }
}

#[tokio::test]
async fn a_new_item_cannot_close_a_cycle_through_existing_ones() {
    let world = World::new().await;
    let [epic, after] = items(&world, [json!({}), json!({ "depends_on": ["0"] })]).await;

    for dependency in [&epic, &after] {
        let item = json!({ "title": "New", "parent": epic, "depends_on": [dependency] });
        assert_says(&world.key.call("create_item", item).await.refused("conflict"), "the new item");
    }
    let entries = json!([
        { "ref": "part", "title": "P", "parent": epic, "depends_on": ["late"] },
        { "ref": "late", "title": "L", "depends_on": [after] },
    ]);
    assert_says(&world.key.call("plan_items", json!({ "items": entries })).await.refused("conflict"), "\"late\"");

    assert_eq!(item_count(&world).await, 2);
    assert_eq!(world.details(&epic).await["ready"], true);
}

#[tokio::test]
async fn a_long_cycle_is_shown_by_its_ends() {
    let world = World::new().await;
    let chain = plan(&world, (0..200).map(|n| json!({ "depends_on": (n < 199).then(|| [(n + 1).to_string()]) }))).await;

    let refusal = depend(&world, &chain[199], &chain[0]).await.refused("conflict");

    assert_says(&refusal, "APP-200 -> APP-1");
    assert!(refusal.len() < 1_000, "{refusal}");
}

#[tokio::test]
async fn of_racing_writes_that_would_form_a_cycle_exactly_one_is_refused() {
    let world = World::new().await;
    // Each makes its first item wait on its second.
    let wait = async |by_link: bool, a: &str, b: &str| match by_link {
        true => depend(&world, a, b).await,
        false => update(&world.key, b, json!({ "parent": a })).await,
    };
    for routes in
        [&[true, true][..], &[true, false], &[false, false], &[true; 4], &[true, false, true, false]].repeat(4)
    {
        let ring = plan(&world, routes.iter().map(|_| json!({}))).await;
        let writes =
            routes.iter().enumerate().map(|(n, &by_link)| wait(by_link, &ring[n], &ring[(n + 1) % ring.len()]));

        let replies = join_all(writes).await;

        let refused: Vec<&str> = replies.iter().filter(|reply| !reply.is_ok()).map(Reply::code).collect();
        assert_eq!(refused, ["conflict"], "{routes:?}");
    }
}
