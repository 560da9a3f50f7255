use super::steps::*;
use crate::support::{Person, Server, Value, World, json};

#[tokio::test]
async fn owners_and_admins_see_the_orgs_people_in_pages() {
    let world = World::new().await;
    let member = world.person.invite("member", grant(&world.project, "read")).await;

    let first = get(&world.person, "/api/members?limit=1").await.ok();
    let second = get(&world.person, "/api/members?limit=1&offset=1").await.ok();

    assert_eq!(column(&first, "handle"), [&world.person.handle]);
    assert_eq!((&first["total"], &first["has_more"], &second["has_more"]), (&json!(2), &json!(true), &json!(false)));
    assert_eq!(column(&second, "email"), [&member.email]);
    assert_eq!(second["results"][0]["projects"], grant(&world.project, "read"));
    get(&member, "/api/members").await.refused("unauthorized");
}

#[tokio::test]
async fn a_change_of_access_binds_the_persons_keys_from_the_next_call() {
    let world = World::new().await;
    let member = world.person.invite("member", grant(&world.project, "write")).await;
    let (key, path) = (member.key(json!({ "project_id": "APP" })).await, member_path(&member).await);
    let write = || key.call("create_item", json!({ "title": "A task", "project_id": "APP" }));

    for (change, outcome) in [
        (json!({}), "accepted"),
        (json!({ "projects": grant(&world.project, "read") }), "unauthorized"),
        (json!({ "projects": [] }), "not_found"),
        (json!({ "role": "admin" }), "accepted"),
    ] {
        world.person.rest("PATCH", &path, change).await.ok();
        assert_eq!(write().await.code(), outcome);
    }
}

#[tokio::test]
async fn a_refused_change_of_a_member_changes_nothing() {
    let (world, rival) = (World::new().await, World::new().await);
    let member = world.person.invite("member", json!([])).await;
    let path = member_path(&member).await;

    let with_foreign_project = json!({ "role": "admin", "projects": grant(&rival.project, "write") });
    world.person.rest("PATCH", &path, with_foreign_project).await.refused("not_found");
    rival.person.rest("PATCH", &path, json!({ "role": "admin" })).await.refused("not_found");
    delete(&rival.person, &path).await.refused("not_found");

    assert_eq!(get(&member, "/api/me").await.ok()["org"]["role"], "member");
}

#[tokio::test]
async fn only_an_owner_makes_or_unmakes_owners() {
    let founder = Person::sign_up(Server::shared().await).await;
    let (owner, admin) = (founder.invite("owner", json!([])).await, founder.invite("admin", json!([])).await);
    let (owner_path, admin_path) = (member_path(&owner).await, member_path(&admin).await);

    admin.rest("PATCH", &admin_path, json!({ "role": "owner" })).await.refused("unauthorized");
    admin.rest("PATCH", &owner_path, json!({ "role": "admin" })).await.refused("unauthorized");
    delete(&admin, &owner_path).await.refused("unauthorized");

    assert_eq!(founder.rest("PATCH", &admin_path, json!({ "role": "owner" })).await.ok()["role"], "owner");
    delete(&admin, &owner_path).await.ok();
}

#[tokio::test]
async fn of_two_owners_who_step_down_at_once_one_must_stay() {
    let server = Server::shared().await;
    for (method, body) in [("PATCH", json!({ "role": "admin" })), ("DELETE", Value::Null)] {
        let one = Person::sign_up(server).await;
        let two = one.invite("owner", json!([])).await;
        let (path_one, path_two) = (member_path(&one).await, member_path(&two).await);

        let hold = format!("SELECT FROM org_members WHERE org_id = '{}' FOR UPDATE", org_id(&one).await);
        let calls = vec![one.rest(method, &path_one, body.clone()), two.rest(method, &path_two, body)];

        assert_eq!(codes(&race_behind(server, &hold, calls).await), ["accepted", "conflict"]);
    }
}

#[tokio::test]
async fn of_two_owners_who_demote_each_other_the_slower_has_lost_the_right() {
    let server = Server::shared().await;
    let founder = Person::sign_up(server).await;
    let (one, two) = (founder.invite("owner", json!([])).await, founder.invite("owner", json!([])).await);
    let (path_one, path_two) = (member_path(&one).await, member_path(&two).await);
    let demotion = json!({ "role": "member" });

    let hold = format!("SELECT FROM org_members WHERE org_id = '{}' FOR UPDATE", org_id(&one).await);
    let calls = vec![one.rest("PATCH", &path_two, demotion.clone()), two.rest("PATCH", &path_one, demotion)];

    assert_eq!(codes(&race_behind(server, &hold, calls).await), ["accepted", "unauthorized"]);
}

#[tokio::test]
async fn removal_ends_a_persons_sessions_and_keys_in_that_org_for_good() {
    let world = World::new().await;
    let member = world.person.invite("member", grant(&world.project, "write")).await;
    let (key, at_home) = (member.key(json!({})).await, acting_in(&member, &member.handle).await);

    delete(&world.person, &member_path(&member).await).await.ok();
    assert_eq!(get(&member, "/api/me").await.status, 401);
    accept(&at_home, &invite(&world.person, json!({ "email": member.email })).await).await.ok();

    assert_eq!(get(&member, "/api/me").await.status, 401);
    assert_eq!(key.call("list_projects", json!({})).await.status, 401);
    assert_eq!(get(&acting_in(&member, &world.person.handle).await, "/api/projects").await.ok()["total"], 0);
}

#[tokio::test]
async fn someone_removed_from_their_only_org_signs_in_to_one_new_org() {
    let server = Server::shared().await;
    let founder = Person::sign_up(server).await;
    let successor = founder.invite("owner", json!([])).await;
    delete(&successor, &member_path(&founder).await).await.ok();
    register(server, json!({ "handle": format!("{}-2", founder.handle) })).await.ok();

    let hold = format!("SELECT FROM people WHERE handle = '{}' FOR UPDATE", founder.handle);
    let sign_in = || login(server, &founder.email, &founder.password);

    for reply in race_behind(server, &hold, vec![sign_in(), sign_in()]).await {
        let me = profile_of(server, &reply.ok()).await.ok();
        assert_eq!((text(&me["org"]["slug"]), text(&me["org"]["role"])), (&*format!("{}-3", founder.handle), "owner"));
        assert_eq!(me["orgs"], json!([me["org"]]));
    }
}
