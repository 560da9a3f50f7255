//! Each rung of the ladder, and what a sign-off records of it.

use super::steps::*;

const REFUSED: &str = "unauthorized";

/// The `independence` of a sign-off of `builder`'s work, or the refusal's code.
async fn ground(world: &World, reviewer: &Agent, builder: &Agent) -> String {
    let reply = sign_off(reviewer, &built(world, builder, json!({})).await).await;
    reply.body["independence"].as_str().unwrap_or(reply.code()).to_owned()
}

fn declaring(capability: &str, value: &str) -> Value {
    if capability == "worktree" {
        json!({ "worktree": value })
    } else {
        json!({ "capabilities": { capability: value } })
    }
}

#[tokio::test]
async fn a_person_is_independent_and_a_builder_never() {
    let (world, [builder]) = fleet().await;
    assert_eq!(ground(&world, &world.key, &world.key).await, REFUSED);
    assert_eq!(ground(&world, &builder, &builder).await, REFUSED);

    let item = world.person.rest("POST", "/api/items/APP-2/sign-off", json!({})).await.ok();

    assert_has(&item, json!({ "independence": "human", "reviewed_by": world.person.handle }));
}

#[tokio::test]
async fn a_builder_that_becomes_a_reviewer_is_still_the_builder() {
    let world = World::new().await;
    let agent = seated(&world, "worker").await;
    let id = built(&world, &agent, json!({})).await;
    retask(&world, &agent, "reviewer").await;

    assert_says(&sign_off(&agent, &id).await.refused(REFUSED), "you built it");
}

#[tokio::test]
async fn nobody_in_a_call_tree_reviews_another_whatever_their_keys() {
    let (world, [root]) = fleet().await;
    let under = async |parent: &Agent| {
        new_key(&world, json!({})).await.register(json!({ "parent_agent_id": parent.name })).await
    };
    let (child, sibling) = (under(&root).await, under(&root).await);
    let grandchild = under(&child).await;

    for (reviewer, builder) in [(&root, &grandchild), (&grandchild, &root), (&sibling, &child), (&sibling, &grandchild)]
    {
        assert_eq!(ground(&world, reviewer, builder).await, REFUSED, "{} of {}", reviewer.name, builder.name);
    }
    assert_eq!(ground(&world, &child, &world.agent().await).await, "credential");
}

#[tokio::test]
async fn a_seat_that_traces_back_to_the_builder_does_not_count() {
    let (world, [builder, stranger]) = fleet().await;
    let key = new_key(&world, json!({})).await;
    let from = async |minter: &Agent, role: &str| key.register(on(&mint(minter, json!({ "role": role })).await)).await;
    let subagent = key.register(json!({ "parent_agent_id": builder.name })).await;

    for minter in [&builder, &from(&builder, "planner").await, &subagent] {
        let reviewer = from(minter, "reviewer").await;
        assert_eq!(ground(&world, &reviewer, &builder).await, REFUSED, "minted by {}", minter.name);
        assert_eq!(ground(&world, &reviewer, &stranger).await, "credential");
    }
}

#[tokio::test]
async fn another_key_is_a_credential_registered_or_not() {
    let world = World::new().await;
    let key = new_key(&world, json!({ "name": world.key.name })).await;

    assert_eq!(ground(&world, &key, &world.key).await, "credential");
    assert_eq!(ground(&world, &key.register(json!({})).await, &seated(&world, "worker").await).await, "credential");
}

#[tokio::test]
async fn on_one_key_a_seat_counts_and_a_child_key_is_its_parent() {
    let (world, [planner]) = fleet().await;
    let child = async |role: &str| {
        let seat = mint(&planner, json!({ "role": role })).await;
        child_key(&world.key, &seat).await.register(on(&seat)).await
    };
    let (builder, reviewer) = (child("worker").await, child("reviewer").await);

    assert_eq!(ground(&world, &reviewer, &builder).await, "seat");
    assert_eq!(ground(&world, &reviewer, &world.key).await, "seat");
    assert_eq!(ground(&world, &world.key, &builder).await, REFUSED);
    assert_eq!(ground(&world, &planner, &builder).await, REFUSED);
    assert_eq!(ground(&world, &seated(&world, "reviewer").await, &planner).await, "seat");
}

#[tokio::test]
async fn no_declaration_helps_against_a_seated_or_unregistered_builder() {
    let world = World::new().await;
    let reviewer = world.key.register(declaring("host", "one")).await;
    assert_eq!(ground(&world, &reviewer, &world.key).await, REFUSED);
    assert_eq!(ground(&world, &world.key, &reviewer).await, REFUSED);

    let seat = seat(&world, json!({ "role": "worker" })).await;
    let builder = world.key.register(with(on(&seat), declaring("host", "two"))).await;
    assert_eq!(ground(&world, &reviewer, &builder).await, REFUSED);
}

#[tokio::test]
async fn a_difference_counts_only_in_what_both_declared() {
    let world = World::new().await;
    let mut cases = vec![
        (json!({}), json!({}), REFUSED),
        (declaring("model", "a"), declaring("model", "b"), REFUSED),
        (declaring("host", "a"), declaring("instance", "b"), REFUSED),
        (declaring("host", "a"), declaring("host", " "), REFUSED),
        (declaring("vendor", "Acme"), declaring("vendor", "acme "), REFUSED),
        (declaring("worktree", "/repo"), declaring("worktree", "/repo/"), REFUSED),
    ];
    cases.extend(
        ["instance", "worktree", "host", "vendor"].map(|name| (declaring(name, "a"), declaring(name, "b"), "declared")),
    );
    for (ours, theirs, expected) in cases {
        let (reviewer, builder) = (world.key.register(ours.clone()).await, world.key.register(theirs.clone()).await);
        assert_eq!(ground(&world, &reviewer, &builder).await, expected, "{ours} of {theirs}");
    }
}

#[tokio::test]
async fn every_earlier_holder_counts_and_the_weakest_ground_is_recorded() {
    let world = World::new().await;
    let (early, reviewer) =
        (world.key.register(declaring("host", "a")).await, world.key.register(declaring("host", "b")).await);
    let last = new_key(&world, json!({})).await;
    let id = world.item(json!({})).await;
    claim(&early, &id).await;
    release(&early, &id).await.ok();
    hand_over(&last, &id).await;

    sign_off(&early, &id).await.refused(REFUSED);
    assert_eq!(sign_off(&reviewer, &id).await.ok()["independence"], "declared");
}

#[tokio::test]
async fn work_that_no_agent_built_is_recorded_as_such() {
    let (world, [reviewer]) = fleet().await;
    let id = world.item(json!({})).await;
    set_status(&world, &id, "review").await;

    assert_eq!(sign_off(&reviewer, &id).await.ok()["independence"], "no_builder");
}
