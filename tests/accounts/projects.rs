use std::collections::BTreeSet;

use super::steps::*;
use crate::support::{Person, Reply, Server, Value, World, join_all, json};

async fn create(person: &Person, form: Value) -> Reply {
    person.rest("POST", "/api/projects", form).await
}

#[tokio::test]
async fn a_free_tag_is_derived_from_a_name_in_any_script() {
    let person = Person::sign_up(Server::shared().await).await;
    for (name, tag) in [
        ("api", "API"),
        ("Graphban", "GRAP"),
        ("Graphs", "GRAP2"),
        ("mobile app 2", "MA2"),
        ("Team's one two three four five", "TOTTF"),
        ("2027 roadmap", "ROAD"),
        ("Éclair", "ECLA"),
        ("Проект", "PROE"),
        ("北京", "BJ"),
        ("x", "PRJ"),
        ("123 !!!", "PRJ2"),
    ] {
        let project = create(&person, json!({ "name": name })).await.ok();
        assert_eq!((text(&project["name"]), text(&project["tag"])), (name, tag));
    }
}

#[tokio::test]
async fn a_tag_is_matched_without_case_and_never_reused_in_its_org() {
    let (world, rival) = (World::new().await, World::new().await);
    let person = &world.person;
    assert_eq!(get(person, "/api/projects/app").await.ok()["id"], world.project);
    assert_eq!(get(&rival.person, "/api/projects/app").await.ok()["id"], rival.project);
    create(person, json!({ "name": "Again", "tag": "app" })).await.refused("conflict");

    delete(person, "/api/projects/APP?confirm=true").await.ok();

    create(person, json!({ "name": "Again", "tag": "APP" })).await.refused("conflict");
    assert_eq!(create(person, json!({ "name": "App" })).await.ok()["tag"], "APP2");
}

#[tokio::test]
async fn a_tag_that_could_not_begin_an_id_is_refused() {
    let person = Person::sign_up(Server::shared().await).await;
    for tag in ["1APP", "A-B", "ÄPP", "A B", "abcdef0123456789abcdef0123456789"] {
        let reply = create(&person, json!({ "name": "A project", "tag": tag })).await;
        assert_eq!((reply.code(), reply.body["field"].as_str()), ("validation", Some("tag")), "{tag}");
    }
}

#[tokio::test]
async fn racing_creates_each_get_a_tag_of_their_own() {
    let person = Person::sign_up(Server::shared().await).await;

    let derived = join_all((0..24).map(|_| create(&person, json!({ "name": "Same" })))).await;
    let chosen = join_all((0..3).map(|_| create(&person, json!({ "name": "Same", "tag": "ONE" })))).await;

    let tags: BTreeSet<_> = derived.into_iter().map(|reply| text(&reply.ok()["tag"]).to_owned()).collect();
    assert_eq!(tags.len(), 24);
    assert_eq!(codes(&chosen), ["accepted", "conflict", "conflict"]);
}

#[tokio::test]
async fn a_plain_member_may_write_in_the_project_that_they_make_but_not_delete_it() {
    let world = World::new().await;
    let member = world.person.invite("member", json!([])).await;

    let made = member.key(json!({})).await.call("create_project", json!({ "name": "Mine" })).await.ok();

    assert_eq!(made["access"], "write");
    assert_eq!(get(&member, "/api/projects/MINE").await.ok(), made);
    assert_eq!(column(&get(&member, "/api/projects").await.ok(), "tag"), ["MINE"]);
    assert_eq!(column(&get(&world.person, "/api/projects").await.ok(), "tag"), ["APP", "MINE"]);
    delete(&member, "/api/projects/MINE?confirm=true").await.refused("unauthorized");
}

#[tokio::test]
async fn a_bound_key_lists_only_its_project_and_makes_no_other() {
    let world = World::new().await;
    world.person.project("WEB").await;
    let unbound = world.person.key(json!({})).await;

    let only = world.key.call("list_projects", json!({})).await.ok();

    let app = json!({ "id": world.project, "name": "APP", "tag": "APP" });
    assert_eq!(only, json!({ "results": [app], "total": 1, "has_more": false }));
    assert_eq!(column(&unbound.call("list_projects", json!({})).await.ok(), "tag"), ["APP", "WEB"]);
    world.key.call("create_project", json!({ "name": "Another" })).await.refused("unauthorized");
}

#[tokio::test]
async fn a_key_changes_only_invariants_and_nobody_changes_the_tag() {
    let world = World::new().await;
    let path = "/api/projects/APP";

    world.key.rest("PATCH", path, json!({ "invariants": "Tests pass." })).await.ok();
    world.key.rest("PATCH", path, json!({ "name": "Mine", "invariants": "" })).await.refused("unauthorized");
    world.key.rest("PATCH", path, json!({ "description": "Mine" })).await.refused("unauthorized");
    world.person.rest("PATCH", path, json!({ "tag": "NEW" })).await.refused("validation");
    world.person.rest("PATCH", path, json!({ "name": "Renamed", "description": "What it is" })).await.ok();

    let project = get(&world.person, path).await.ok();
    let fields = ["tag", "name", "description", "invariants"].map(|field| text(&project[field]));
    assert_eq!(fields, ["APP", "Renamed", "What it is", "Tests pass."]);
}

#[tokio::test]
async fn racing_changes_to_different_settings_both_stay() {
    let world = World::new().await;
    let patch = |fields| world.person.rest("PATCH", "/api/projects/APP", fields);

    let hold = format!("SELECT FROM projects WHERE id = '{}' FOR UPDATE", world.project);
    let calls = vec![patch(json!({ "name": "Renamed" })), patch(json!({ "invariants": "Tests pass." }))];
    race_behind(Server::shared().await, &hold, calls).await;

    let project = get(&world.person, "/api/projects/APP").await.ok();
    assert_eq!((text(&project["name"]), text(&project["invariants"])), ("Renamed", "Tests pass."));
}
