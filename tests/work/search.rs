use super::steps::*;

async fn found(world: &World, query: &str) -> Vec<String> {
    ids(&search(world, json!({ "query": query })).await["results"])
}

fn titled(title: &str) -> Value {
    json!({ "title": title })
}

#[tokio::test]
async fn all_words_must_match_stemmed_and_in_any_order() {
    let world = World::new().await;
    let spread = json!({ "title": "Retry the failed uploads", "tags": ["storage"], "description": "Use backoff." });
    let [id, other, common] = items(&world, [spread, titled("Upload avatars"), titled("To do")]).await;

    for query in ["retrying upload", "UPLOADING retries", "backoff storage fail", "retry of an upload", "backoff."] {
        assert_eq!(found(&world, query).await, [&*id], "{query}");
    }
    assert_eq!(found(&world, "retry avatars").await, NONE);
    assert_eq!(found(&world, "uploaded").await, [other, id]);
    assert_eq!(found(&world, "to do").await, [common]);
}

#[tokio::test]
async fn the_title_counts_most_and_then_the_tags() {
    let world = World::new().await;
    let entries = [titled("Cache"), json!({ "tags": ["cache"] }), json!({ "description": "A cache of cached caches" })];
    let best_first = items(&world, entries).await;

    assert_eq!(found(&world, "cache").await, best_first);
}

#[tokio::test]
async fn a_path_or_a_file_name_finds_its_item() {
    let world = World::new().await;
    let entries = [touching("src/api/user_profile.rs"), touching("src/user_profile/api.rs"), touching("web\\a.tsx")];
    let [profile, api, short] = items(&world, entries).await;

    for query in ["src/api/user_profile.rs", "user_profile.rs", "./SRC/api/", "src\\api", "task user_profile.rs"] {
        assert_eq!(found(&world, query).await, [&*profile], "{query}");
    }
    assert_eq!(found(&world, "api.rs").await, [api]);
    assert_eq!(found(&world, "web/a.tsx").await, [short]);
    assert_eq!(found(&world, "b.tsx").await, NONE);
}

#[tokio::test]
async fn the_last_of_five_hundred_touchpoints_is_found() {
    let world = World::new().await;
    let files: Vec<String> = (0..500).map(|n| format!("src/dir{n}/file{n}.rs")).collect();
    let id = world.item(json!({ "touchpoints": files })).await;

    for query in ["file0.rs", "file499.rs", "src/dir499/file499.rs"] {
        assert_eq!(found(&world, query).await, [&*id], "{query}");
    }
    assert_eq!(found(&world, "dir498/file499.rs").await, NONE);
}

#[tokio::test]
async fn an_id_or_an_external_ref_puts_its_item_first() {
    let world = World::new().await;
    let url = "https://example.com/browse/OLD-7?x=1";
    let entries = [json!({ "external_ref": "gh#41" }), json!({ "external_ref": url }), titled("Follow up on APP-1")];
    let [first, second, mention] = items(&world, entries).await;

    assert_eq!(found(&world, " app-1 ").await, [&*first, &mention]);
    assert_eq!(found(&world, "gh#41").await, [first]);
    assert_eq!(found(&world, url).await, [second]);
    assert_eq!(found(&world, "WEB-2").await, NONE);
}

#[tokio::test]
async fn an_edit_changes_what_finds_the_item() {
    let world = World::new().await;
    let id = world.item(json!({})).await;
    for (field, is_list) in [("description", false), ("title", false), ("tags", true), ("touchpoints", true)] {
        for word in ["apple", field] {
            update(&world.key, &id, json!({ field: if is_list { json!([word]) } else { json!(word) } })).await.ok();
            assert_eq!(found(&world, "apple").await.len(), usize::from(word == "apple"), "{field}");
        }
    }
    assert_eq!(found(&world, "description title tags touchpoints").await, [id]);
}

#[tokio::test]
async fn filters_narrow_a_list_and_a_search_alike() {
    let (world, [agent]) = fleet().await;
    let entries = [
        json!({ "tags": ["ui"] }),
        json!({ "tags": ["db", "slow"], "parent": "0" }),
        json!({ "status": "next", "parent": "0" }),
        json!({ "tags": ["ui"] }),
    ];
    let [epic, held, next, done] = items(&world, entries).await;
    claim(&agent, &held).await;
    set_status(&world, &done, "done").await;

    for (filter, expected) in [
        (json!({}), vec![&done, &next, &held, &epic]),
        (json!({ "status": "next" }), vec![&next]),
        (json!({ "tags": ["db", "ui"] }), vec![&done, &held, &epic]),
        (json!({ "parent": epic }), vec![&next, &held]),
        (json!({ "claimed_by": agent.name.to_lowercase() }), vec![&held]),
        (json!({ "tags": ["ui"], "status": "done" }), vec![&done]),
        (json!({ "tags": ["none"] }), vec![]),
    ] {
        for query in [" ", "task"] {
            let page = search(&world, with(filter.clone(), json!({ "query": query }))).await;
            assert_eq!(
                (each(&page["results"], "id"), &page["total"]),
                (json!(expected), &json!(expected.len())),
                "{filter}"
            );
        }
    }
    let full = world.key.rest("GET", "/api/items?tags=db&tags=none&fields=full", Value::Null).await.ok();
    assert_has(&full["results"][0], json!({ "id": held, "claimed_by": agent.name }));
    world.key.call("search_items", json!({ "parent": "APP-99" })).await.refused("not_found");
}

#[tokio::test]
async fn pages_of_a_search_give_every_match_once() {
    let world = World::new().await;
    let mut newest_first = plan(&world, vec![titled("Tidy the logs"); 45]).await;
    newest_first.reverse();
    world.item(json!({})).await;

    for (offset, rows) in (0..).step_by(20).zip(newest_first.chunks(20)) {
        let page = search(&world, json!({ "query": "log", "offset": offset })).await;
        assert_eq!(ids(&page["results"]), rows);
        assert_has(&page, json!({ "total": 45, "has_more": offset < 40 }));
    }
    world.key.call("search_items", json!({ "limit": 201 })).await.refused("validation");
}

#[tokio::test]
async fn a_query_is_only_ever_words() {
    let world = World::new().await;
    let [id, _] = items(&world, [titled("Fix <Button> in O'Brien's form"), titled("Other")]).await;

    for query in
        ["<Button>", "o'brien's", "!button", "button & (form", "button:*", "\"form\" | button'; --", "\\button"]
    {
        assert_eq!(found(&world, query).await, [&*id], "{query}");
    }
    let project_word = format!("@{}", world.project);
    let long = ["a/b ".repeat(256), "🦀".repeat(1_024), "語".repeat(1_024), "x.".repeat(512)];
    let junk = ["'", "\\", "%", "_", "&|!", "<->", "...", "$1", "' OR 1=1 --", "APP-99999999999", &project_word];
    for query in junk.into_iter().chain(long.iter().map(String::as_str)) {
        assert_eq!(found(&world, query).await, NONE, "{query}");
    }
    assert_eq!(search(&world, json!({ "tags": ["{\"", "?"], "claimed_by": "%' ? $2" })).await["total"], 0);
}

#[tokio::test]
async fn words_of_other_languages_are_found_without_case() {
    let world = World::new().await;
    let titles = [
        "Größe der Übersicht",
        "Исправить ОШИБКУ входа",
        "修复 登录，问题",
        "تسجيل الدخول",
        "लॉगिन त्रुटि",
        "로그인 오류",
    ];
    let created = plan(&world, titles.map(titled)).await;

    for (query, id) in
        ["übersicht GRÖßE", "ошибку исправить", "登录", "الدخول", "त्रुटि", "오류"].into_iter().zip(created)
    {
        assert_eq!(found(&world, query).await, [id], "{query}");
    }
}

#[tokio::test]
async fn a_search_stays_within_its_project() {
    let world = World::new().await;
    world.person.project("WEB").await;
    let secret = json!({ "title": "Secret", "external_ref": "x", "project_id": "WEB" });
    world.person.rest("POST", "/api/items", secret).await.ok();
    world.item(json!({})).await;

    for query in ["secret", "x", "WEB-1"] {
        assert_eq!(found(&world, query).await, NONE, "{query}");
    }
    assert_eq!(world.person.rest("GET", "/api/items?query=secret&project_id=WEB", Value::Null).await.ok()["total"], 1);
}
