//! Advice on who should build and who should review, and a person's acceptance of it.

use super::steps::*;

/// Each agent's proposed role and cluster, in the order of `agents`.
async fn proposed(world: &World, agents: &[&Agent]) -> Value {
    let mapping = list(&world.key.call("propose_allocation", json!({})).await.ok()["mapping"]);
    assert_eq!(mapping.len(), agents.len());
    let placed = |agent: &&Agent| mapping.iter().find(|entry| entry["agent"] == agent.name).unwrap();
    agents.iter().map(placed).map(|entry| json!([entry["role"], entry["cluster"]])).collect()
}

async fn commit(world: &World, mapping: &[(&Agent, &str)]) -> Reply {
    let mapping: Value = mapping.iter().map(|(agent, role)| json!({ "agent": agent.name, "role": role })).collect();
    world.person.rest("POST", "/api/fleet/allocation", json!({ "mapping": mapping })).await
}

#[tokio::test]
async fn a_lone_agent_works_and_the_proposal_changes_nothing() {
    let world = World::new().await;
    assert_eq!(proposed(&world, &[]).await, json!([]));
    let (agent, id) = (hinted(&world, "reviewer").await, world.item(json!({})).await);

    assert_eq!(proposed(&world, &[&agent]).await, json!([["worker", [id]]]));

    assert_eq!(pulse(&agent).await.get("directive"), None);
    assert_eq!(actions(&world, &id).await, json!(["create_item"]));
}

#[tokio::test]
async fn free_clusters_get_a_worker_each_by_rank_and_another_vendor_reviews() {
    let world = World::new().await;
    let of =
        async |vendor| world.key.register(json!({ "role_hint": "worker", "capabilities": { "vendor": vendor } })).await;
    let (first, odd, second) = (of("a").await, of("b").await, of("a").await);
    let last = json!({ "priority": 4 });
    let [wide, narrow, urgent, _] =
        items(&world, [touching("src"), touching("src/a.rs"), json!({ "priority": 0 }), last]).await;

    let expected = json!([["worker", [urgent]], ["reviewer", null], ["worker", [wide, narrow]]]);
    assert_eq!(proposed(&world, &[&first, &odd, &second]).await, expected);
    assert_has(&odd.call("propose_allocation", json!({})).await.ok(), json!({ "workers": 2, "reviewers": 1 }));
}

#[tokio::test]
async fn reserved_work_gets_no_worker_and_some_agents_keep_their_role() {
    let (world, [all_in_one]) = fleet().await;
    let (planner, busy, idle) =
        (hinted(&world, "planner").await, hinted(&world, "worker").await, hinted(&world, "worker").await);
    let only_builds = new_key(&world, json!({ "roles": ["worker"] })).await.register(json!({})).await;
    let gone = seat(&world, json!({ "role": "worker" })).await;
    redeem(&world.key, &gone).await.ok();
    revoke(&world, &gone).await;
    let [held, _] = items(&world, [touching("src"), touching("src/a.rs")]).await;
    claim(&busy, &held).await;

    let roles = proposed(&world, &[&all_in_one, &planner, &busy, &only_builds, &idle]).await;

    let expected = ["all-in-one", "planner", "worker", "worker", "reviewer"].map(|role| json!([role, null]));
    assert_eq!(roles, json!(expected));
}

#[tokio::test]
async fn committing_retasks_the_idle_and_skips_those_who_took_work() {
    let world = World::new().await;
    let (idle, busy, same) =
        (hinted(&world, "worker").await, hinted(&world, "worker").await, hinted(&world, "worker").await);
    let id = world.item(json!({})).await;
    claim(&busy, &id).await;

    let reply = commit(&world, &[(&idle, "reviewer"), (&busy, "reviewer"), (&same, "worker")]).await.ok();

    assert_eq!(reply, json!({ "retasked": [idle.name], "skipped": [busy.name] }));
    assert_eq!(pulse(&idle).await["directive"]["role"], "reviewer");
    assert_eq!(heartbeat(&busy, &id).await.ok().get("directive"), None);
}

#[tokio::test]
async fn a_commit_is_all_or_nothing_and_for_people() {
    let (world, [agent]) = fleet().await;
    let narrow = new_key(&world, json!({ "roles": ["worker"] })).await.register(json!({})).await;
    let unknown = Agent { name: "APP-A99".to_owned(), ..agent.clone() };

    commit(&world, &[(&agent, "worker"), (&narrow, "reviewer")]).await.refused("unauthorized");
    assert_says(&commit(&world, &[(&agent, "worker"), (&unknown, "worker")]).await.refused("not_found"), "mapping[1]");
    let mapping = json!({ "mapping": [{ "agent": agent.name, "role": "worker" }] });
    world.key.rest("POST", "/api/fleet/allocation", mapping).await.refused("unauthorized");

    assert_eq!(row_of(&world, &agent).await["active_role"], "all-in-one");
}
