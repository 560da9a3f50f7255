//! What a supervisor reads before it launches anything.

use super::steps::*;

const PREFERENCES: &str = "/api/me/harness-preferences";

async fn read(key: &Agent) -> Value {
    key.rest("GET", "/api/fleet/policy", Value::Null).await.ok()
}

#[tokio::test]
async fn the_policy_allows_everything_until_a_person_narrows_it() {
    let world = World::new().await;
    let path = format!("/api/projects/{}", world.project);
    let policy = json!({ "harnesses": ["cli"], "vendors": ["acme"], "local_models_only": true });

    world.key.rest("PATCH", &path, json!({ "harness_policy": policy })).await.refused("unauthorized");
    assert_eq!(read(&world.key).await["policy"], json!({ "harnesses": [], "vendors": [], "local_models_only": false }));

    world.person.rest("PATCH", &path, json!({ "harness_policy": policy })).await.ok();
    assert_eq!(read(&world.key).await["policy"], policy);
}

#[tokio::test]
async fn a_key_reads_its_owners_preferences_and_cannot_set_them() {
    let world = World::new().await;
    let colleague = world.person.invite("member", json!([{ "project_id": world.project, "access": "write" }])).await;
    let preferences = json!({ "excluded": ["ide"], "order": ["cli/small", "cli"] });

    world.person.rest("PUT", PREFERENCES, preferences.clone()).await.ok();
    world.key.rest("PUT", PREFERENCES, json!({})).await.refused("unauthorized");
    world.person.rest("PUT", PREFERENCES, json!({ "order": [" "] })).await.refused("validation");

    assert_eq!(read(&world.key).await["preferences"], preferences);
    assert_eq!(read(&colleague.key(json!({})).await).await["preferences"], json!({ "excluded": [], "order": [] }));

    world.person.rest("PUT", PREFERENCES, json!({ "order": ["ide"] })).await.ok();
    let replaced = world.person.rest("GET", PREFERENCES, Value::Null).await.ok();
    assert_eq!(replaced, json!({ "excluded": [], "order": ["ide"] }));
}
