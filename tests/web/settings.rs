//! Keys, members, and the settings of a project and of a person.

use super::reader::{Reader, Site};
use crate::support::{Agent, Value, json};

#[tokio::test]
async fn a_key_is_shown_once_has_the_rights_chosen_and_stops_when_revoked() {
    let site = Site::new().await;
    let form = site.org_page("/keys").await.form("Make key").with("name", "watcher");
    let made = site.reader.submit(form.with("access", "read").with("days", "7")).await;
    let key = Agent { secret: made.text("#new-key"), ..site.world.key.clone() };
    key.call("search_items", json!({})).await.ok();
    key.call("create_item", json!({ "title": "No" })).await.refused("unauthorized");

    let listed = site.org_page("/keys").await;
    assert!(!listed.text("main").contains(&key.secret));
    assert_eq!(listed.texts("tbody tr:first-child td[data-label]"), ["APP", "read", "just now", "in 7d"]);
    let revoked = site.reader.submit(listed.form_in("tbody tr:first-child", "Revoke")).await;
    assert_eq!(revoked.texts("tbody b"), [site.world.key.name.as_str()]);
    assert_eq!(key.call("search_items", json!({})).await.status, 401);
}

#[tokio::test]
async fn an_admin_changes_a_members_access_removes_them_and_revokes_an_invitation() {
    let site = Site::new().await;
    let member = site.world.person.invite("member", json!([])).await;
    member.rest("PATCH", "/api/me", json!({ "name": "Second User" })).await.ok();
    let reader = Reader::signed_in(&member).await;
    assert_eq!(reader.get(&site.project).await.status, 404);

    let editor = site.reader.follow(&site.org_page("/members").await, "Edit Second User").await;
    let members = site.reader.submit(editor.form("Save").with(&format!("access-{}", site.world.project), "read")).await;
    assert!(members.texts("td[data-label=Projects]").contains(&"APP (read)".to_owned()));
    assert_eq!(reader.get(&site.project).await.status, 200);

    let members = site.reader.submit(editor.form("Remove")).await;
    assert_eq!(members.text(".toast"), "Removed from the org.");
    assert_eq!(Reader::signed_in(&member).await.get(&site.project).await.status, 404);

    let invited = site.reader.submit(members.form("Make invitation link").with("email", "new@example.com")).await;
    assert_eq!(site.reader.submit(invited.form("Revoke")).await.texts("tbody b"), ["Test User"]);
}

#[tokio::test]
async fn saving_settings_never_silently_overwrites_the_invariants_that_an_agent_wrote_meanwhile() {
    let site = Site::new().await;
    let form = site.project_page("/settings").await.form("Save");
    site.world.key.rest("PATCH", "/api/projects/APP", json!({ "invariants": "Tests pass.\nNo warnings." })).await.ok();

    let conflict = site.reader.submit(form.clone().with("invariants", "Mine")).await;
    assert_eq!((conflict.status, conflict.text("#conflict .quoted").as_str()), (409, "Tests pass. No warnings."));
    assert_eq!(conflict.form("Save").value("invariants"), "Mine");

    let saved = site.reader.submit(form.with("name", "Renamed")).await;
    assert_eq!(saved.text(".toast"), "Saved.");
    let form = saved.form("Save");
    assert_eq!([form.value("name"), form.value("invariants")], ["Renamed", "Tests pass.\nNo warnings."]);
}

#[tokio::test]
async fn a_project_is_deleted_only_after_a_page_that_says_what_goes() {
    let site = Site::new().await;
    site.world.item(json!({})).await;
    site.world.person.project("OTHER").await;
    assert_eq!(site.org_page("").await.texts("main .row-title"), ["APP", "OTHER"]);

    let question = site.reader.follow(&site.project_page("/settings").await, "Delete project").await;
    assert!(question.text("main form p").contains("1 item"), "{}", question.text("main"));
    assert_eq!(site.project_page("").await.status, 200);

    let landing = site.reader.submit(question.form("Delete for good")).await;
    assert_eq!(landing.address, format!("{}/p/OTHER?done=deleted", site.org));
    assert_eq!(site.project_page("").await.status, 404);
}

#[tokio::test]
async fn a_person_changes_their_name_and_password_and_deletes_their_account() {
    let site = Site::new().await;
    let elsewhere = Reader::signed_in(&site.world.person).await;
    let profile = site.reader.submit(site.org_page("/profile").await.form("Save").with("name", "New Name")).await;
    assert!(profile.text("#navigation").contains("New Name"));

    let change = profile.form("Change password").with("new_password", "a new password");
    assert!(site.reader.submit(change.clone().with("current_password", "wrong")).await.has("#refusal"));
    let profile = site.reader.submit(change.with("current_password", &site.world.person.password)).await;
    assert_eq!(profile.text("h1"), "Profile");
    assert_eq!(elsewhere.get(&site.project).await.text("h1"), "Sign in");

    let delete = site.reader.follow(&profile, "Delete account").await.form("Delete for good");
    assert!(site.reader.submit(delete.clone().with("password", "wrong")).await.has("#refusal"));
    let sign_in = site.reader.submit(delete.with("password", "a new password")).await;
    assert_eq!(site.reader.sign_in(&sign_in, &site.world.person.email, "a new password").await.status, 401);
}

#[tokio::test]
async fn a_new_project_needs_review_unless_the_person_says_otherwise() {
    let site = Site::new().await;
    let form = site.org_page("/new-project").await.form("Create project").with("name", "Other");
    site.reader.submit(form.clone().with("tag", "NO")).await;
    site.reader.submit(form.with("tag", "YES").with("allow_self_review", "true")).await;

    for (tag, is_allowed) in [("NO", false), ("YES", true)] {
        let project = site.world.person.rest("GET", &format!("/api/projects/{tag}"), Value::Null).await.ok();
        assert_eq!(project["allow_self_review"], is_allowed, "{tag}");
    }
}

#[tokio::test]
async fn the_harness_policy_and_preferences_reach_a_supervisor() {
    let site = Site::new().await;
    let form = site.project_page("/settings").await.form("Save");
    let refused = site.reader.submit(form.clone().with("vendors", &"v".repeat(201))).await;
    assert_eq!(refused.attributes("details[open] [aria-invalid]", "name"), ["vendors"]);
    site.reader.submit(form.clone().with("harnesses", "codex\n\n gbagent")).await;
    // The same stale form, which must not undo the list.
    site.reader.submit(form.with("local_models_only", "true")).await;
    let form = site.org_page("/profile").await.form("Save preferences");
    let profile = site.reader.submit(form.with("order", "b\na/x").with("excluded", "c")).await;
    assert_eq!(profile.form("Save preferences").value("order"), "b\na/x");

    assert_eq!(
        site.world.key.rest("GET", "/api/fleet/policy", Value::Null).await.ok(),
        json!({
            "policy": { "harnesses": ["codex", "gbagent"], "vendors": [], "local_models_only": true },
            "preferences": { "order": ["b", "a/x"], "excluded": ["c"] },
        }),
    );
}
