use super::steps::*;

async fn set_invariants(world: &World, text: &str) {
    world.key.rest("PATCH", &format!("/api/projects/{}", world.project), json!({ "invariants": text })).await.ok();
}

#[tokio::test]
async fn a_brief_is_enough_to_start_on() {
    let (world, [agent]) = fleet().await;
    set_invariants(&world, "Tests pass.").await;
    let description = "Back off.\n\n## Acceptance\n\nThree tries.\n\n## Notes\n\n- [ ] Not this";
    let entries = [
        json!({
            "title": "Retry", "description": description, "fidelity": "high", "touchpoints": ["src"],
            "depends_on": ["1"],
        }),
        json!({ "branch": "base" }),
        json!({ "branch": "nearby", "touchpoints": ["src/a.rs"] }),
        json!({ "branch": "far", "touchpoints": ["docs"] }),
        json!({ "branch": "unbuilt", "touchpoints": ["src/b.rs"] }),
    ];
    let [id, base, nearby, far, _] = items(&world, entries).await;
    for (other, status) in [(&base, "done"), (&nearby, "review"), (&far, "review")] {
        set_status(&world, other, status).await;
    }
    for text in ["One", "Two", "Three"] {
        comment(&agent, &id, text).await;
    }
    update(&agent, &id, json!({ "status": "review", "branch": "first-try" })).await.ok();
    bounce(&world, &id, "No jitter").await.ok();

    let brief = claim(&agent, &id).await["brief"].take();

    assert_has(&brief, json!({ "invariants": "Tests pass.", "more": {} }));
    let item = &brief["items"][0];
    assert_has(item, json!({ "id": id, "title": "Retry", "description": description, "acceptance": "Three tries." }));
    assert_has(item, json!({ "fidelity": "high", "bounce_reason": "No jitter", "branch": "first-try" }));
    assert_eq!(each(&item["comments"], "text"), json!(["Two", "Three", "No jitter"]));
    assert_eq!(item["dependencies"], json!([{ "id": base, "status": "done", "branch": "base" }]));
    assert_eq!(item["conflicts_in_review"], json!([{ "id": nearby, "status": "review", "branch": "nearby" }]));
}

#[tokio::test]
async fn without_an_acceptance_section_the_checkboxes_stand_in() {
    let world = World::new().await;
    for (description, acceptance) in
        [("Do:\n\n- [ ] this\n- not a box\n- [x] that", Some("- [ ] this\n- [x] that")), ("Plain", None)]
    {
        let id = world.item(json!({ "description": description })).await;
        assert_has(&claim(&world.key, &id).await["brief"]["items"][0], json!({ "acceptance": acceptance }));
    }
}

#[tokio::test]
async fn a_long_brief_is_shortened_and_says_where_each_part_goes_on() {
    let world = World::new().await;
    let (invariants, story) = ("é".repeat(20_000), "語".repeat(90_000));
    let description = format!("{story}\n\n## Acceptance\n\nIt works.");
    set_invariants(&world, &invariants).await;
    let id = world.item(json!({ "description": description })).await;
    let long = comment(&world.key, &id, &"x".repeat(9_000)).await;

    let by_mcp = claim(&world.key, &id).await["brief"].take();
    let by_rest = world.key.rest("POST", "/api/claims/next", json!({ "id": id })).await.ok()["brief"].take();

    assert_eq!(by_mcp, by_rest);
    assert!((10_000..12_000).contains(&by_mcp.to_string().len()), "{}", by_mcp.to_string().len());
    let item = &by_mcp["items"][0];
    assert_eq!(item["acceptance"], "It works.");
    let kept = |part: &Value| part.as_str().unwrap().chars().count();
    let rest = |part: &str, shown: &Value| format!("get_item_details(id={id}, part={part}, offset={})", kept(shown));
    let more = json!({
        "invariants": format!("get_context(offset={})", kept(&by_mcp["invariants"])),
        "APP-1.description": rest("description", &item["description"]),
        "APP-1.comments": rest(long["id"].as_str().unwrap(), &item["comments"][0]["text"]),
    });
    assert_eq!(by_mcp["more"], more);
}

#[tokio::test]
async fn a_brief_with_room_for_only_some_comments_keeps_the_newest() {
    let world = World::new().await;
    let id = world.item(json!({ "description": "x".repeat(20_000) })).await;
    for mark in ["一", "二", "三"] {
        comment(&world.key, &id, &mark.repeat(1_400)).await;
    }

    let brief = claim(&world.key, &id).await["brief"].take();

    assert_eq!(each(&brief["items"][0]["comments"], "text"), json!(["三".repeat(1_400)]));
    assert_says(brief["more"]["APP-1.comments"].as_str().unwrap(), "part=comments");
}
