use super::steps::*;
use crate::support::{Person, Server, World, json, unique};

/// Puts a word that is found nowhere else into the project's settings, an item and a comment.
async fn fill(world: &World) -> String {
    let word = unique("private");
    world.person.rest("PATCH", "/api/projects/APP", json!({ "invariants": word })).await.ok();
    let epic = world.item(json!({ "title": word, "description": word, "idempotency_key": "once" })).await;
    world.item(json!({ "parent": epic })).await;
    world.key.call("add_comment", json!({ "id": epic, "text": word })).await.ok();
    word
}

#[tokio::test]
async fn deleting_a_project_says_what_goes_then_leaves_only_who_did_what() {
    let (server, world) = (Server::shared().await, World::new().await);
    let word = fill(&world).await;
    world.person.project("KEPT").await;

    let asked = delete(&world.person, "/api/projects/APP").await;
    assert!(asked.refused("validation").contains("the project APP with 2 items, 1 comment and 1 API key"));
    assert!(tables_holding(server, &word).await.contains(&"ledger".to_owned()));
    let mut actions = actions_in(server, &org_id(&world.person).await).await;

    delete(&world.person, "/api/projects/APP?confirm=true").await.ok();

    assert_eq!(tables_holding(server, &word).await, [""; 0]);
    actions.push("delete_project".to_owned());
    assert_eq!(actions_in(server, &org_id(&world.person).await).await, actions);
    assert_eq!(world.key.call("list_projects", json!({})).await.status, 401);
    assert_eq!(get(&world.person, "/api/activity").await.ok()["results"][0]["changes"]["name"]["to"], "KEPT");
}

#[tokio::test]
async fn a_deleted_project_is_not_replayed() {
    let server = Server::shared().await;
    let (person, name) = (Person::sign_up(server).await, unique("private"));
    let form = json!({ "name": name, "tag": "APP", "idempotency_key": "once" });
    person.rest("POST", "/api/projects", form.clone()).await.ok();

    delete(&person, "/api/projects/APP?confirm=true").await.ok();

    assert_eq!(tables_holding(server, &name).await, [""; 0]);
    person.rest("POST", "/api/projects", form).await.refused("conflict");
}

#[tokio::test]
async fn a_write_that_races_a_projects_deletion_leaves_no_text_behind() {
    let (server, world) = (Server::shared().await, World::new().await);
    let word = unique("private");
    let write = json!({ "invariants": word });

    let hold = format!("SELECT FROM projects WHERE id = '{}' FOR UPDATE", world.project);
    let calls = [("PATCH", write), ("DELETE", json!({ "confirm": true }))];
    let calls = calls.map(|(method, body)| world.person.rest(method, "/api/projects/APP", body));
    let replies = race_behind(server, &hold, calls.into()).await;

    assert!(["accepted", "not_found"].contains(&replies[0].code()) && replies[1].is_ok(), "{replies:?}");
    assert_eq!(tables_holding(server, &word).await, [""; 0]);
}

#[tokio::test]
async fn deleting_an_account_needs_confirmation_and_the_password_then_takes_its_own_org() {
    let (server, world) = (Server::shared().await, World::new().await);
    let (person, word, org) = (&world.person, fill(&world).await, org_id(&world.person).await);

    let what_goes = delete(person, "/api/me").await.refused("validation");
    assert!(what_goes.contains(&format!("the org {} with 1 project and 2 items", person.handle)), "{what_goes}");
    for form in [json!({ "confirm": true }), json!({ "confirm": true, "password": "mistyped" })] {
        assert_eq!(person.rest("DELETE", "/api/me", form).await.body["field"], "password");
    }
    let mut actions = actions_in(server, &org).await;

    delete_account(person).await.ok();

    assert_eq!(get(person, "/api/me").await.status, 401);
    assert_eq!(world.key.call("list_projects", json!({})).await.status, 401);
    assert_eq!(tables_holding(server, &word).await, [""; 0]);
    assert_eq!(tables_holding(server, &person.email).await, [""; 0]);
    assert_eq!(tables_holding(server, &org).await, ["ledger", "ledger_targets"]);
    actions.push("delete_account".to_owned());
    assert_eq!(actions_in(server, &org).await, actions);
}

#[tokio::test]
async fn a_deleted_persons_work_in_a_shared_org_stays_theirs() {
    let (server, world) = (Server::shared().await, World::new().await);
    let leaver = world.person.invite("admin", json!([])).await;
    let own_org = org_id(&acting_in(&leaver, &leaver.handle).await).await;
    leaver.key(json!({})).await.call("create_item", json!({ "title": "Left behind" })).await.ok();

    delete_account(&leaver).await.ok();

    let row = &get(&world.person, "/api/activity?id=APP-1").await.ok()["results"][0];
    assert_eq!((text(&row["principal"]), text(&row["changes"]["title"]["to"])), (&*leaver.handle, "Left behind"));
    assert!(!tables_holding(server, &own_org).await.contains(&"orgs".to_owned()));
    register(server, json!({ "handle": leaver.handle.to_uppercase() })).await.refused("conflict");
    register(server, json!({ "email": leaver.email })).await.ok();
}

#[tokio::test]
async fn the_last_owner_of_a_shared_org_must_hand_it_on_first() {
    let World { person: owner, .. } = World::new().await;
    let admin = owner.invite("admin", json!([])).await;

    delete(&owner, "/api/me").await.refused("conflict");
    assert!(delete_account(&owner).await.refused("conflict").contains(&owner.handle));
    owner.rest("PATCH", &member_path(&admin).await, json!({ "role": "owner" })).await.ok();
    delete_account(&owner).await.ok();

    assert_eq!(column(&get(&admin, "/api/projects").await.ok(), "tag"), ["APP"]);
}

#[tokio::test]
async fn two_owners_who_delete_their_accounts_at_once_cannot_strand_the_rest() {
    let server = Server::shared().await;
    let one = Person::sign_up(server).await;
    let (two, admin) = (one.invite("owner", json!([])).await, one.invite("admin", json!([])).await);

    let hold = format!("SELECT FROM org_members WHERE org_id = '{}' FOR UPDATE", org_id(&one).await);
    let replies = race_behind(server, &hold, vec![delete_account(&one), delete_account(&two)]).await;

    assert_eq!(codes(&replies), ["accepted", "conflict"]);
    assert_eq!(column(&get(&admin, "/api/members").await.ok(), "role"), ["owner", "admin"]);
}
