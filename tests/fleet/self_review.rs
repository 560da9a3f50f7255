//! A project's `allow_self_review`.

use super::steps::*;

async fn allow(world: &World) {
    let path = format!("/api/projects/{}", world.project);
    world.person.rest("PATCH", &path, json!({ "allow_self_review": true })).await.ok();
}

async fn finish(agent: &Agent, id: &str) -> Reply {
    update(agent, id, json!({ "status": "done" })).await
}

#[tokio::test]
async fn it_is_off_until_a_person_turns_it_on() {
    let (world, [agent]) = fleet().await;
    let id = built(&world, &agent, json!({})).await;
    let path = format!("/api/projects/{}", world.project);

    world.key.rest("PATCH", &path, json!({ "allow_self_review": true })).await.refused("unauthorized");
    finish(&agent, &id).await.refused("unauthorized");

    allow(&world).await;
    assert_has(&sign_off(&agent, &id).await.ok(), json!({ "independence": "self", "reviewed_by": agent.name }));
}

#[tokio::test]
async fn an_all_in_one_agent_finishes_any_open_item() {
    let (world, [agent]) = fleet().await;
    allow(&world).await;
    for caller in [&agent, &world.key] {
        for status in ["backlog", "next", "in_progress", "blocked"] {
            let id = world.item(json!({ "effort": 5 })).await;
            set_status(&world, &id, status).await;
            assert_has(&finish(caller, &id).await.ok(), json!({ "status": "done", "independence": "self" }));
        }
        let held = world.item(json!({})).await;
        claim(caller, &held).await;
        let expected = json!({ "independence": "self", "built_by": caller.name, "claimed_by": null });
        assert_has(&finish(caller, &held).await.ok(), expected);
    }
}

#[tokio::test]
async fn closed_work_and_what_another_holds_stay_out_of_reach() {
    let (world, [agent, other]) = fleet().await;
    allow(&world).await;
    let [held, cancelled] = items(&world, [json!({}), json!({})]).await;
    claim(&other, &held).await;
    set_status(&world, &cancelled, "cancelled").await;
    let reviewed = built(&world, &agent, json!({})).await;
    claim_review(&outsider(&world).await, json!({})).await;

    finish(&agent, &held).await.refused("conflict");
    finish(&agent, &cancelled).await.refused("conflict");
    finish(&agent, &reviewed).await.refused("unauthorized");
}

#[tokio::test]
async fn only_what_would_not_have_passed_is_recorded_as_self() {
    let (world, [builder]) = fleet().await;
    allow(&world).await;
    let reviewer = new_key(&world, json!({})).await;

    for (effort, independence) in [(0, "credential"), (3, "self")] {
        let id = built(&world, &builder, json!({ "effort": effort })).await;
        assert_eq!(finish(&reviewer, &id).await.ok()["independence"], independence);
    }
}

#[tokio::test]
async fn it_gives_nothing_to_an_agent_with_a_role_or_to_a_bounce() {
    let (world, [builder]) = fleet().await;
    allow(&world).await;
    let id = built(&world, &builder, json!({})).await;

    for agent in [hinted(&world, "worker").await, hinted(&world, "reviewer").await, world.key.clone()] {
        finish(&agent, &id).await.refused("unauthorized");
    }
    send_back(&builder, &id).await.refused("unauthorized");
}
