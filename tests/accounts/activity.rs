use super::steps::*;
use crate::support::{Person, Server, Value, World, json, unique};

async fn activity(world: &World, filter: Value) -> Value {
    world.key.call("get_activity", filter).await.ok()
}

#[tokio::test]
async fn a_row_says_who_changed_what_and_from_where_newest_first() {
    let world = World::new().await;
    world.key.rest("PATCH", "/api/projects/APP", json!({ "invariants": "Tests pass." })).await.ok();
    world.item(json!({})).await;

    let page = activity(&world, json!({})).await;

    assert_eq!(column(&page, "action"), ["create_item", "update_project", "create_api_key", "create_project"]);
    assert_eq!(column(&page, "target"), ["APP-1", "APP", &format!("key:{}", world.key.name), "APP"]);
    assert_eq!(column(&page, "origin"), ["mcp", "rest", "rest", "rest"]);
    assert_eq!(column(&page, "principal"), [&world.person.handle; 4]);
    let (by_key, by_person) = (&page["results"][1], &page["results"][2]);
    assert_eq!((text(&by_key["agent"]), &by_person["agent"]), (&*world.key.name, &Value::Null));
    assert_eq!(by_key["changes"], json!({ "invariants": { "from": "", "to": "Tests pass." } }));
    assert_eq!(by_key["more"], Value::Null);
}

#[tokio::test]
async fn filters_narrow_the_ledger_without_regard_to_case() {
    let world = World::new().await;
    let colleague = world.person.invite("admin", json!([])).await;
    let bot = colleague.key(json!({ "name": "Night Bot", "project_id": "APP" })).await;
    world.item(json!({})).await;
    bot.call("create_item", json!({ "title": "Second" })).await.ok();
    bot.call("update_item", json!({ "id": "APP-1", "effort": 3 })).await.ok();
    let latest = activity(&world, json!({ "limit": 1 })).await;

    for (filter, targets) in [
        (json!({ "id": "app-1" }), vec!["APP-1", "APP-1"]),
        (json!({ "id": "app" }), vec!["APP"]),
        (json!({ "id": "KEY:Night Bot" }), vec!["key:night bot"]),
        (json!({ "id": "APP-9" }), vec![]),
        (json!({ "agent": "night BOT" }), vec!["APP-1", "APP-2"]),
        (json!({ "principal": colleague.handle.to_uppercase() }), vec!["APP-1", "APP-2", "key:night bot"]),
        (json!({ "action": "Create_Item", "id": "" }), vec!["APP-2", "APP-1"]),
        (json!({ "action": "create_item", "agent": "Night Bot" }), vec!["APP-2"]),
        (json!({ "since": latest["results"][0]["at"] }), vec!["APP-1"]),
    ] {
        let page = activity(&world, filter.clone()).await;
        assert_eq!(page["total"], targets.len(), "{filter}");
        assert_eq!(column(&page, "target"), targets, "{filter}");
    }
}

#[tokio::test]
async fn a_project_shows_nothing_of_anothers_ledger() {
    let (world, rival) = (World::new().await, World::new().await);
    world.person.project("WEB").await;
    let entry = &get(&world.person, "/api/activity?project_id=WEB").await.ok()["results"][0]["entry"];

    assert_eq!(activity(&world, json!({ "id": "WEB" })).await["total"], 0);
    get(&world.person, &format!("/api/activity/{entry}?project_id=WEB")).await.ok();
    get(&world.person, &format!("/api/activity/{entry}?project_id=APP")).await.refused("not_found");
    get(&rival.person, &format!("/api/activity/{entry}")).await.refused("not_found");
}

#[tokio::test]
async fn long_values_are_shortened_with_a_route_to_the_whole_and_paging_loses_no_row() {
    let world = World::new().await;
    let invariants = |round| format!("{round}{}", "\"é".repeat(9_000));
    for round in 0..12 {
        world.person.rest("PATCH", "/api/projects/APP", json!({ "invariants": invariants(round) })).await.ok();
    }

    let (mut rows, mut pages) = (Vec::new(), 0);
    loop {
        let page = activity(&world, json!({ "action": "update_project", "offset": rows.len() })).await;
        assert!(page.to_string().len() < 25_000);
        rows.extend_from_slice(page["results"].as_array().unwrap());
        pages += 1;
        if page["has_more"] == false {
            break;
        }
    }

    assert!(pages > 1);
    assert_eq!(rows.len(), 12);
    for (row, round) in rows.iter().zip((0..12).rev()) {
        let start = text(&row["changes"]["invariants"]["to"]);
        assert!(start.len() > 100 && invariants(round).starts_with(start));
        let whole = world.key.rest("GET", text(&row["more"]), Value::Null).await.ok();
        assert_eq!(whole["changes"]["APP"]["invariants"]["to"], invariants(round));
    }
}

#[tokio::test]
async fn a_row_with_many_targets_is_found_by_each_and_still_fits() {
    let person = Person::sign_up(Server::shared().await).await;
    let tag = "T".repeat(64);
    person.project(&tag).await;
    let key = person.key(json!({})).await;
    let items: Vec<_> = (1..=200).map(|n| json!({ "ref": format!("r{n}"), "title": format!("Step {n}") })).collect();
    key.call("plan_items", json!({ "items": items })).await.ok();

    let page = key.call("get_activity", json!({ "id": format!("{tag}-150") })).await.ok();

    let row = &page["results"][0];
    assert_eq!(row["changes"]["title"]["to"], "Step 150");
    assert!(row.to_string().len() <= 4_000);
    let whole = get(&person, text(&row["more"])).await.ok();
    assert_eq!(whole["changes"].as_object().unwrap().len(), 200);
}

#[tokio::test]
async fn each_change_to_an_account_gets_one_row_and_a_repeat_gets_none() {
    let (server, world) = (Server::shared().await, World::new().await);
    let (owner, org) = (&world.person, org_id(&world.person).await);
    let member = member_path(&owner.invite("member", json!([])).await).await;
    let key = format!("/api/api-keys/{}", column(&get(owner, "/api/api-keys").await.ok(), "id")[0]);
    let before = actions_in(server, &org).await;
    assert_eq!(before, ["register", "create_project", "create_api_key", "create_invitation", "register"]);

    for (method, path, body) in [
        ("PATCH", "/api/me", json!({ "name": "Renamed" })),
        ("PATCH", "/api/projects/APP", json!({ "name": "Renamed" })),
        ("PATCH", &member, json!({ "role": "admin", "projects": grant(&world.project, "read") })),
        ("DELETE", &key, Value::Null),
        ("DELETE", &member, Value::Null),
    ] {
        owner.rest(method, path, body.clone()).await.ok();
        owner.rest(method, path, body).await;
    }

    let changes = ["update_profile", "update_project", "update_member", "revoke_api_key", "remove_member"];
    assert_eq!(actions_in(server, &org).await[before.len()..], changes);
}

#[tokio::test]
async fn no_secret_is_stored_and_nothing_personal_reaches_the_ledger() {
    let (server, world) = (Server::shared().await, World::new().await);
    let (person, name, invited) = (&world.person, unique("Name"), format!("{}@example.com", unique("invited")));
    let token = invite(person, json!({ "email": invited })).await;
    person.rest("PATCH", "/api/me", json!({ "name": name })).await.ok();
    let new_password = unique("password");
    let change = json!({ "current_password": person.password, "new_password": new_password });
    let session = person.rest("POST", "/api/me/password", change).await.ok();

    for secret in [&*person.password, &new_password, &world.key.secret, &token, text(&session["refresh_token"])] {
        assert_eq!(tables_holding(server, secret).await, [""; 0]);
    }
    for personal in [&*person.email, &name, "$argon2id$"] {
        assert_eq!(tables_holding(server, personal).await, ["people"]);
    }
    assert_eq!(tables_holding(server, &invited).await, ["invitations"]);
}
