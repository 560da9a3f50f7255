//! A tool's result stays under 25 KB whatever is stored, and what it leaves out can be read in ranges.

use super::steps::*;

/// Characters that take four and six bytes of JSON.
const WIDE: [&str; 2] = ["🦀", "\u{1}"];

async fn small(agent: &Agent, tool: &str, arguments: Value) -> Value {
    let reply = agent.call(tool, arguments).await.ok();
    let (bytes, brief) = (reply.to_string().len(), reply["brief"].to_string().len());
    assert!(bytes < 25_000 && brief < 12_000, "{tool} gave {bytes} bytes, with a brief of {brief}");
    reply
}

fn padded(start: impl ToString, filler: &str, characters: usize) -> String {
    let start = start.to_string();
    let padding = filler.repeat(characters - start.chars().count());
    format!("{start}{padding}")
}

/// Every field that is one line, at its limit.
fn longest_lines(filler: &str, n: usize) -> Value {
    let url = padded("https://example.com/", filler, 2_048);
    json!({
        "title": padded("Task ", filler, 500), "assignee": filler.repeat(200), "branch": filler.repeat(1_024),
        "pr": url, "github_url": url, "external_ref": padded(n, filler, 500),
    })
}

/// Every field at its limit, but for most touchpoints and the number of receipts.
fn longest(filler: &str) -> Value {
    let receipt = json!({
        "kind": "sabotage", "detail": "d".repeat(5_000), "url": "u".repeat(2_048), "claim": "c".repeat(500),
        "mutation": "m".repeat(500), "tests_failed": 1,
    });
    let touchpoints = (0..500).map(|n| padded(format!("src/{n}"), filler, if n < 8 { 1_024 } else { 12 }));
    let long_parts = json!({
        "description": padded("## Acceptance\n", filler, 100_000),
        "tags": Vec::from_iter((0..50).map(|n| padded(n, filler, 64))),
        "touchpoints": Vec::from_iter(touchpoints),
        "evidence": [receipt, receipt, receipt, { "detail": filler.repeat(1_400) }],
    });
    with(longest_lines(filler, 0), long_parts)
}

/// An unregistered agent whose name is at its limit.
async fn long_named(world: &World, filler: &str, n: usize) -> Agent {
    world.person.key(json!({ "name": padded(n, filler, 200), "project_id": world.project })).await
}

/// Follows `more` from `first` to the end of one part, which each reply has at `pointer`.
async fn reassemble(world: &World, first: &Value, part: &str, pointer: &str) -> Value {
    let (mut whole, mut offset) = (first.pointer(pointer).unwrap().clone(), first["more"][part]["offset"].as_u64());
    while let Some(from) = offset {
        let mut next =
            small(&world.key, "get_item_details", json!({ "id": first["id"], "part": part, "offset": from })).await;
        offset = next["more"][part]["offset"].as_u64();
        assert!(offset.is_none_or(|offset| offset > from), "{part} is stuck at {from}");
        match (&mut whole, next.pointer_mut(pointer).unwrap().take()) {
            (Value::String(text), Value::String(rest)) => text.push_str(&rest),
            (Value::Array(list), Value::Array(rest)) => list.extend(rest),
            (_, other) => panic!("{part} went on as {other}"),
        }
    }
    whole
}

#[tokio::test]
async fn every_tool_fits_an_item_at_every_limit() {
    for filler in WIDE {
        let world = World::new().await;
        let (agent, long_text) = (long_named(&world, filler, 0).await, filler.repeat(65_536));
        plan(&world, (1..=3).map(|n| with(longest_lines(filler, n), json!({ "priority": 4, "touchpoints": ["src"] }))))
            .await;

        let created = small(&agent, "create_item", longest(filler)).await;

        assert_eq!(ids(&created["possible_duplicates"]).len(), 3);
        let id = created["id"].as_str().unwrap();
        small(&agent, "update_item", json!({ "id": id, "status": "review" })).await;
        bounce(&world, id, &long_text).await.ok();
        let full = json!({ "fields": "full" });
        for (tool, arguments) in [
            ("suggest_next", json!({})),
            ("get_backlog", full.clone()),
            ("search_items", full.clone()),
            ("related_work", with(full, json!({ "id": "APP-1" }))),
            ("collision_clusters", json!({})),
            ("claim_next", json!({ "id": id })),
            ("heartbeat", json!({ "id": id })),
            ("release_item", json!({ "id": id })),
            ("claim_cluster", json!({ "max_items": 20 })),
            ("release_item", json!({ "id": id, "to_status": "blocked", "reason": long_text })),
            ("get_item_details", json!({ "id": id })),
            ("get_activity", json!({ "id": id })),
            ("generate_digest", json!({})),
        ] {
            small(&agent, tool, arguments).await;
        }
    }
}

#[tokio::test]
async fn the_ranges_of_every_long_field_add_up_to_what_was_sent() {
    for filler in WIDE {
        let world = World::new().await;
        let id = world.item(with(longest(filler), json!({ "blocker": padded("\"\\\n", filler, 65_536) }))).await;
        let whole = observe(&world, &id).await;
        assert_has(&whole, json!({ "more": {}, "description": longest(filler)["description"] }));

        let first = small(&world.key, "get_item_details", json!({ "id": id })).await;

        for part in ["description", "blocker", "tags", "touchpoints", "areas", "evidence", "branch", "github_url", "pr"]
        {
            let pointer = if part == "pr" { "/pr/url".to_owned() } else { format!("/{part}") };
            assert!(first["more"][part].is_object(), "{part} was not shortened");
            assert!(
                Some(&reassemble(&world, &first, part, &pointer).await) == whole.pointer(&pointer),
                "{part} differs"
            );
        }
    }
}

#[tokio::test]
async fn long_comments_and_link_reasons_can_be_read_on_the_largest_item() {
    for filler in WIDE {
        let world = World::new().await;
        let agent = long_named(&world, filler, 0).await;
        let [id, other] = items(&world, [longest_lines(filler, 0), longest_lines(filler, 1)]).await;
        claim(&agent, &id).await;
        let texts = [padded("First", filler, 65_536), "Short".to_owned(), padded("Last", filler, 2_900)];
        for text in &texts {
            comment(&agent, &id, text).await;
        }
        let link = |kind, length| json!({ "a": id, "b": other, "type": kind, "reason": filler.repeat(length) });
        assert_says(&agent.call("link_items", link("tag", 5_000)).await.refused("validation"), "reason");
        for kind in ["tag", "code", "semantic"] {
            small(&agent, "link_items", link(kind, 1_400)).await;
        }

        let first = small(&agent, "get_item_details", json!({ "id": id })).await;

        assert!(reassemble(&world, &first, "links", "/links").await == observe(&world, &id).await["links"]);
        let comments = reassemble(&world, &first, "comments", "/comments").await;
        assert_eq!(each(&comments, "shortened"), json!([true, false, true]));
        for (comment, text) in ids(&comments).iter().zip(texts) {
            let start = small(&agent, "get_item_details", json!({ "id": id, "part": comment })).await;
            assert!(reassemble(&world, &start, comment, "/comments/0/text").await == text);
        }
    }
}

#[tokio::test]
async fn long_lists_of_other_items_are_read_in_ranges() {
    let world = World::new().await;
    let epic = world.item(json!({})).await;
    let children = plan(&world, vec![json!({ "parent": epic }); 450]).await;
    let last = world.item(json!({ "depends_on": children })).await;

    for (id, part, field) in
        [(&epic, "children", Some("id")), (&epic, "blocked_by", None), (&last, "links", Some("other"))]
    {
        let first = small(&world.key, "get_item_details", json!({ "id": id })).await;
        let list = reassemble(&world, &first, part, &format!("/{part}")).await;
        assert_eq!(field.map_or(list.clone(), |field| each(&list, field)), json!(children), "{part}");
    }
    let waiting = small(&world.key, "get_backlog", json!({ "ready": false })).await;
    assert_has(&waiting["results"][0], json!({ "blocked_by": children[..50], "blocked_by_total": 450 }));
}

#[tokio::test]
async fn a_part_must_be_one_that_the_item_has() {
    let world = World::new().await;
    let [id, other] = items(&world, [json!({ "description": "Short" }), json!({})]).await;
    let elsewhere = comment(&world.key, &other, "Not here").await;
    let read = async |arguments| world.key.call("get_item_details", with(json!({ "id": id }), arguments)).await;

    assert_says(&read(json!({ "part": "everything" })).await.refused("validation"), "description");
    assert_says(&read(json!({ "offset": 3 })).await.refused("validation"), "part");
    read(json!({ "part": elsewhere["id"] })).await.refused("not_found");
    assert_has(
        &read(json!({ "part": "Description", "offset": 99 })).await.ok(),
        json!({ "description": "", "more": {} }),
    );
}

#[tokio::test]
async fn a_page_that_would_be_too_large_is_cut_short_and_loses_no_row() {
    let world = World::new().await;
    let entry = json!({ "title": padded("Task ", WIDE[0], 500), "touchpoints": ["src"] });
    let all = plan(&world, vec![entry; 40]).await;

    for (tool, arguments, total) in [
        ("search_items", json!({}), 40),
        ("search_items", json!({ "query": "task", "fields": "full" }), 40),
        ("get_backlog", json!({}), 40),
        ("related_work", json!({ "id": all[0] }), 39),
    ] {
        let mut seen = std::collections::BTreeSet::new();
        while seen.len() < total {
            let (offset, paging) = (seen.len(), json!({ "limit": 200, "offset": seen.len() }));
            let page = small(&world.key, tool, with(arguments.clone(), paging)).await;
            assert!(ids(&page["results"]).into_iter().all(|id| seen.insert(id)) && seen.len() > offset);
            assert_has(&page, json!({ "total": total, "has_more": seen.len() < total }));
        }
    }
}

#[tokio::test]
async fn a_cluster_takes_no_more_items_than_its_reply_can_show() {
    let (world, agents) = fleet::<6>().await;
    let titles = ["x".repeat(200), "x".repeat(500), WIDE[1].repeat(500)];
    let tools = [("claim_cluster", "items"), ("next_cluster", "cluster")];
    for (n, agent) in agents.iter().enumerate() {
        let (title, (tool, list)) = (&titles[n / 2], tools[n % 2]);
        let files = Vec::from_iter((0..10).map(|file| padded(format!("dir{n}/{file}"), "x", 300)));
        plan(&world, vec![json!({ "title": title, "touchpoints": files, "description": "- [ ] x\n".repeat(100) }); 20])
            .await;

        let claimed = ids(&small(agent, tool, json!({ "max_items": 20 })).await[list]);

        assert!(claimed.len() > 1);
        assert_eq!(agent.call("heartbeat", json!({})).await.ok()["holdings"], json!(claimed));
    }
}

#[tokio::test]
async fn an_empty_claim_fits_however_many_are_in_its_way() {
    let world = World::new().await;
    let created = plan(&world, vec![json!({}); 42]).await;
    for (n, pair) in created.chunks(2).enumerate() {
        let agent = long_named(&world, WIDE[1], n).await;
        claim(&agent, &pair[0]).await;
        hand_over(&agent, &pair[1]).await;
        bounce(&world, &pair[1], "No").await.ok();
    }

    let reply = small(&world.key, "claim_next", json!({})).await;

    assert!(reply["held_by"][0].is_string() && reply["reserved"][0].is_object(), "{reply}");
}

#[tokio::test]
async fn a_digest_fits_when_every_line_is_markup() {
    let world = World::new().await;
    let agent = long_named(&world, "\\", 0).await;
    let text = "\\".repeat(500);
    let created = plan(&world, vec![json!({ "title": text, "evidence": [{ "detail": text }] }); 44]).await;
    for four in created.chunks(4) {
        claim(&agent, &four[0]).await;
        hand_over(&agent, &four[1]).await;
        hand_over(&agent, &four[2]).await;
        set_status(&world, &four[2], "done").await;
        world.patch(&four[3], json!({ "blocker": text, "fidelity": "high" })).await;
    }

    let reply = small(&agent, "generate_digest", json!({})).await;

    assert_eq!(reply["digest"].as_str().unwrap().matches("\n- APP-").count(), 40);
}

#[tokio::test]
async fn the_largest_text_of_distinct_words_is_stored_and_found() {
    let world = World::new().await;
    let words: Vec<String> = ('\u{20000}'..).take(42_000).map(String::from).collect();
    let pairs =
        |joint: &str| -> String { words.iter().zip(words.iter().rev()).flat_map(|(a, b)| [a, b, joint]).collect() };
    let description: String = pairs(" ").chars().take(100_000).collect();
    let touchpoints: Vec<String> = words.chunks(420).map(|chunk| chunk.join("+")).collect();

    let id = world.item(json!({ "description": description, "touchpoints": touchpoints })).await;

    let last_word = description.split(' ').nth_back(1).unwrap();
    assert_eq!(ids(&search(&world, json!({ "query": last_word })).await["results"]), [id]);
}
