use super::steps::*;

async fn related(world: &World, id: &str) -> Value {
    world.key.call("related_work", json!({ "id": id, "limit": 200 })).await.ok()["results"].take()
}

#[tokio::test]
async fn areas_conflict_relate_or_do_neither() {
    const CONFLICT: Option<bool> = Some(true);
    const RELATED: Option<bool> = Some(false);
    let (world, [holder, other]) = fleet().await;
    for (one, another, conflicts) in [
        ("./src/a.rs", "SRC\\a.rs", CONFLICT),
        ("src/api", "src/api/v1/user.rs", CONFLICT),
        ("src/**", "src/api/v1/user.rs", CONFLICT),
        ("src/*/mod.rs", "src/api/*.rs", CONFLICT),
        ("src/{a,b}/x.rs", "src/a/x.rs::run", CONFLICT),
        ("src/Acme.Web", "src/Acme.Web/Startup.cs", CONFLICT),
        ("*", "deep/down/here.txt", CONFLICT),
        ("**/*.rs", "lib/x/../ÜBER.rs", CONFLICT),
        ("src/a.rs", "src/b.rs", RELATED),
        ("src/api", "src/db", RELATED),
        ("src/**/*.rs", "src/**/*.md", RELATED),
        ("src/a/**", "src/ab/**", None),
        ("app/[id]/page.tsx", "app/i/page.tsx", None),
        ("README.md", "LICENSE.md", None),
    ] {
        let [a, b] = items(&world, [touching(one), touching(another)]).await;
        for id in [&a, &b] {
            assert_eq!(
                each(&related(&world, id).await, "conflicts"),
                json!(Vec::from_iter(conflicts)),
                "{one}, {another}"
            );
        }
        claim(&holder, &a).await;
        assert_eq!(try_claim(&other, &b).await["claimed"], conflicts != CONFLICT, "{one}, {another}");
        delete(&world, &a).await;
        delete(&world, &b).await;
    }
}

#[tokio::test]
async fn related_work_comes_open_first_and_then_by_score() {
    let world = World::new().await;
    let both = json!({ "touchpoints": ["src/a.rs", "docs/a.md"] });
    let entries =
        [both.clone(), both.clone(), touching("x.rs"), touching("src/b.rs"), touching("y.rs"), both, touching("z.rs")];
    let [item, closed, tagged, beside, waiting, twin, _] = items(&world, entries).await;
    link(&world, &item, &tagged, "tag").await;
    link(&world, &item, &tagged, "semantic").await;
    depend(&world, &waiting, &item).await.ok();
    set_status(&world, &closed, "done").await;

    let rows = related(&world, &item).await;

    assert_eq!(ids(&rows), [twin, waiting, beside, tagged, closed]);
    assert_eq!(each(&rows, "score"), json!([4, 3, 2, 1, 4]));
    assert_has(&rows[0], json!({ "shared": ["src/a.rs", "docs/a.md"], "conflicts": true, "link_types": ["code"] }));
    assert_has(&rows[3], json!({ "shared": [], "conflicts": false, "link_types": ["semantic", "tag"] }));
    let page = world.key.rest("GET", &format!("/api/items/{item}/related?limit=2&offset=2"), Value::Null).await.ok();
    assert_has(&page, json!({ "results": [rows[2], rows[3]], "total": 5, "has_more": true }));
}

#[tokio::test]
async fn a_derived_code_link_is_never_stored_and_follows_the_touchpoints() {
    let world = World::new().await;
    let [a, b] = items(&world, [touching("src/a.rs"), touching("src/a.rs")]).await;

    assert_eq!(unlink(&world, &a, &b).await["removed"], 0);
    assert_eq!(related(&world, &a).await[0]["link_types"], json!(["code"]));

    update(&world.key, &b, touching("docs/b.md")).await.ok();
    assert_eq!(related(&world, &a).await, json!([]));
    update(&world.key, &a, touching("docs")).await.ok();
    assert_eq!(ids(&related(&world, &a).await), [b]);
}

#[tokio::test]
async fn a_crowded_directory_gives_two_hundred_neighbours_with_the_conflict_among_them() {
    let world = World::new().await;
    plan(&world, (0..250).map(|n| touching(&format!("src/file{n}.rs")))).await;
    let [item, twin] = items(&world, [touching("src/zebra.rs"), touching("src/zebra.rs")]).await;

    let page = world.key.call("related_work", json!({ "id": item })).await.ok();

    assert_eq!(page["total"], 200);
    assert_has(&page["results"][0], json!({ "id": twin, "conflicts": true }));
}

#[tokio::test]
async fn an_item_with_hundreds_of_touchpoints_does_not_hide_its_neighbours() {
    let (world, [agent]) = fleet().await;
    let files: Vec<String> = (100..400).map(|n| format!("gen/{n}.rs")).collect();
    let [wide, narrow] = items(&world, [json!({ "touchpoints": files }), touching("gen/399.rs")]).await;

    assert_eq!(ids(&related(&world, &wide).await), [&*narrow]);
    assert_eq!(ids(&related(&world, &narrow).await), [&*wide]);
    assert_eq!(ids(&agent.call("claim_cluster", json!({})).await.ok()["items"]), [wide, narrow]);
}
