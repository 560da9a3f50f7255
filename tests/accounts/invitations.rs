use super::steps::*;
use crate::support::{Person, Server, World, json, unique};

fn new_email() -> String {
    format!("{}@example.com", unique("invited"))
}

#[tokio::test]
async fn signing_up_by_invitation_joins_the_org_with_the_access_offered() {
    let (server, world) = (Server::shared().await, World::new().await);
    world.person.project("OTHER").await;
    let (email, projects) = (new_email(), grant(&world.project, "read"));
    let token = invite(&world.person, json!({ "email": email, "projects": projects })).await;
    let pending = get(&world.person, "/api/invitations").await.ok();
    assert_eq!((column(&pending, "email"), &pending["results"][0]["projects"]), (vec![&*email], &projects));

    let session = register(server, json!({ "email": email.to_uppercase(), "invitation": token })).await.ok();

    let me = profile_of(server, &session).await.ok();
    assert_eq!((text(&me["org"]["slug"]), text(&me["org"]["role"])), (&*world.person.handle, "member"));
    assert_eq!((&me["orgs"][0]["slug"], text(&me["orgs"][0]["role"])), (&me["handle"], "owner"));
    let guest = Person { token: text(&session["access_token"]).to_owned(), ..world.person.clone() };
    assert_eq!(column(&get(&guest, "/api/projects").await.ok(), "tag"), ["APP"]);
    assert_eq!(get(&guest, "/api/projects/APP").await.ok()["access"], "read");
    assert_eq!(get(&world.person, "/api/invitations").await.ok()["total"], 0);
}

#[tokio::test]
async fn an_invitation_is_for_its_address_alone() {
    let server = Server::shared().await;
    let [owner, invited, other] = [(); 3].map(|()| Person::sign_up(server));
    let (owner, invited, other) = tokio::join!(owner, invited, other);
    let token = invite(&owner, json!({ "email": invited.email, "role": "admin" })).await;

    accept(&other, &token).await.refused("unauthorized");
    register(server, json!({ "invitation": token })).await.refused("unauthorized");
    let joined = accept(&invited, &token).await.ok();

    assert_eq!((text(&joined["slug"]), text(&joined["role"])), (&*owner.handle, "admin"));
    assert_eq!(actions_in(server, text(&joined["id"])).await, ["register", "create_invitation", "accept_invitation"]);
}

#[tokio::test]
async fn an_invitation_works_once_even_in_a_race() {
    let server = Server::shared().await;
    let (owner, guest) = (Person::sign_up(server).await, Person::sign_up(server).await);
    let token = invite(&owner, json!({ "email": guest.email })).await;

    let hold = format!("SELECT FROM invitations WHERE email = '{}' FOR UPDATE", guest.email);
    let replies = race_behind(server, &hold, vec![accept(&guest, &token), accept(&guest, &token)]).await;

    assert_eq!(codes(&replies), ["accepted", "not_found"]);
    delete(&owner, &member_path(&guest).await).await.ok();
    accept(&guest, &token).await.refused("not_found");
}

#[tokio::test]
async fn an_invitation_revoked_during_the_sign_up_makes_no_account() {
    let server = Server::shared().await;
    let (owner, email) = (Person::sign_up(server).await, new_email());
    let token = invite(&owner, json!({ "email": email })).await;

    let revoke = format!("DELETE FROM invitations WHERE email = '{email}'");
    let replies =
        race_behind(server, &revoke, vec![register(server, json!({ "email": email, "invitation": token }))]).await;

    assert_eq!(codes(&replies), ["not_found"]);
    register(server, json!({ "email": email })).await.ok();
}

#[tokio::test]
async fn an_invitation_dies_when_revoked_replaced_or_after_fourteen_days() {
    let server = Server::shared().await;
    let (owner, guest) = (Person::sign_up(server).await, Person::sign_up(server).await);
    let form = json!({ "email": guest.email });

    let revoked = owner.rest("POST", "/api/invitations", form.clone()).await.ok();
    let path = format!("/api/invitations/{}", text(&revoked["id"]));
    delete(&guest, &path).await.refused("not_found");
    delete(&owner, &path).await.ok();
    accept(&guest, token_of(text(&revoked["link"]))).await.refused("not_found");

    let replaced = invite(&owner, json!({ "email": guest.email.to_uppercase() })).await;
    let latest = invite(&owner, form).await;
    accept(&guest, &replaced).await.refused("not_found");

    for (days, still_open) in [(13, 1), (1, 0)] {
        let pass = format!("UPDATE invitations SET expires_at = expires_at - interval '{days} days'");
        execute(server, &format!("{pass} WHERE email = '{}'", guest.email)).await;
        assert_eq!(get(&owner, "/api/invitations").await.ok()["total"], still_open);
    }
    accept(&guest, &latest).await.refused("not_found");
}

#[tokio::test]
async fn an_invitation_never_offers_more_than_its_maker_still_has() {
    let owner = Person::sign_up(Server::shared().await).await;
    let (admin, second_owner) = (owner.invite("admin", json!([])).await, owner.invite("owner", json!([])).await);
    let as_role = |role| json!({ "email": new_email(), "role": role });
    let open_roles = async || column(&get(&owner, "/api/invitations").await.ok(), "role").join(" ");

    admin.rest("POST", "/api/invitations", as_role("owner")).await.refused("unauthorized");
    invite(&admin, as_role("member")).await;
    invite(&second_owner, as_role("admin")).await;
    invite(&second_owner, as_role("owner")).await;
    assert_eq!(open_roles().await, "owner admin member");

    let demote =
        async |role: &str| owner.rest("PATCH", &member_path(&second_owner).await, json!({ "role": role })).await.ok();
    demote("admin").await;
    assert_eq!(open_roles().await, "admin member");
    demote("member").await;
    assert_eq!(open_roles().await, "member");
    delete(&owner, &member_path(&admin).await).await.ok();
    assert_eq!(open_roles().await, "");
}

#[tokio::test]
async fn a_refused_invitation_leaves_the_earlier_one_standing() {
    let (world, rival) = (World::new().await, World::new().await);
    let email = &rival.person.email;
    let token = invite(&world.person, json!({ "email": email })).await;
    let read = &grant(&world.project, "read")[0];

    for (form, code) in [
        (json!({ "email": email, "projects": grant(&rival.project, "read") }), "not_found"),
        (json!({ "email": email, "projects": [read, read] }), "validation"),
        (json!({ "email": world.person.email.to_uppercase() }), "conflict"),
        (json!({ "email": "not an address" }), "validation"),
    ] {
        world.person.rest("POST", "/api/invitations", form).await.refused(code);
    }

    accept(&rival.person, &token).await.ok();
}

#[tokio::test]
async fn an_invitation_outlives_a_project_that_it_offered() {
    let (world, guest) = (World::new().await, Person::sign_up(Server::shared().await).await);
    let token =
        invite(&world.person, json!({ "email": guest.email, "projects": grant(&world.project, "write") })).await;

    delete(&world.person, "/api/projects/APP?confirm=true").await.ok();

    accept(&guest, &token).await.ok();
}

#[tokio::test]
async fn the_inviter_is_warned_only_when_the_link_is_local() {
    let local = Server::shared().await;
    let public = Server::start(local.database(), &[("GRAPHBAN_PUBLIC_URL", "https://graphban.example.com")]).await;
    let owner = Person::sign_up(local).await;
    let create = async |server: &Server| {
        server.rest("POST", "/api/invitations", &owner.token, json!({ "email": new_email() })).await.ok()
    };

    let (here, anywhere) = (create(local).await, create(&public).await);

    assert!(text(&here["warning"]).contains("GRAPHBAN_PUBLIC_URL"));
    assert!(text(&anywhere["link"]).starts_with("https://graphban.example.com/join/"));
    assert!(anywhere["warning"].is_null());
}
