//! Retiring seats together.

use super::steps::*;

async fn retire(planner: &Agent, wave: Option<&str>) -> Value {
    planner.call("retire_wave", json!({ "wave": wave })).await.ok()
}

#[tokio::test]
async fn retiring_revokes_seats_and_releases_work_in_one_step() {
    let (world, [planner, other]) = fleet().await;
    let seat_for = async |role: &str| mint(&planner, json!({ "role": role })).await;
    let worker = world.key.register(on(&seat_for("worker").await)).await;
    let reviewer = world.key.register(on(&seat_for("reviewer").await)).await;
    let unused = seat_for("worker").await;
    let [held, rival] = items(&world, [json!({ "touchpoints": ["a.rs", "b.rs"] }), touching("a.rs")]).await;
    let reviewed = built(&world, &other, json!({})).await;
    claim(&worker, &held).await;
    claim_review(&reviewer, json!({})).await;

    let expected = json!({
        "seats_revoked": 3, "agents": 2, "leases_released": 2, "reservations_released": 2,
        "agents_still_running": [worker.name, reviewer.name],
    });
    assert_eq!(retire(&planner, None).await, expected);

    assert_has(&observe(&world, &held).await, json!({ "status": "next", "claimed_by": null }));
    assert_has(&observe(&world, &reviewed).await, json!({ "status": "review", "claimed_by": null }));
    claim(&other, &rival).await;
    redeem(&world.key, &unused).await.refused("unauthorized");
    assert_has(&retire(&planner, None).await, json!({ "seats_revoked": 0, "agents": 0 }));
}

#[tokio::test]
async fn a_retired_agent_cannot_write_and_every_heartbeat_says_so() {
    let world = World::new().await;
    let seat = seat(&world, json!({ "role": "worker" })).await;
    let (agent, id) = (world.key.register(on(&seat)).await, world.item(json!({})).await);
    claim(&agent, &id).await;
    revoke(&world, &seat).await;

    for (tool, arguments) in [
        ("claim_next", json!({})),
        ("add_comment", json!({ "id": id, "text": "Still here" })),
        ("update_item", json!({ "id": id, "status": "review" })),
        ("register_agent", json!({})),
    ] {
        assert_says(&agent.call(tool, arguments).await.refused("unauthorized"), "retired");
    }
    for reply in [heartbeat(&agent, &id).await.ok(), pulse(&agent).await] {
        assert_eq!((&reply["directive"]["type"], &reply["holdings"]), (&json!("session_expired"), &json!([])));
    }
    agent.call("get_item_details", json!({ "id": id })).await.ok();
}

#[tokio::test]
async fn an_agent_retires_its_own_seats_or_a_wave_on_its_key_and_a_person_any() {
    let (world, [planner, colleague]) = fleet().await;
    let stranger = new_key(&world, json!({})).await.register(json!({})).await;
    for minter in [&planner, &colleague, &stranger] {
        for wave in ["one", "two"] {
            mint(minter, json!({ "role": "worker", "wave": wave })).await;
        }
    }
    seat(&world, json!({ "role": "worker", "wave": "one" })).await;
    let standing = async || {
        let seats = list(&roster(&world).await["seats"]).into_iter().rev().filter(|seat| seat["state"] == "unused");
        seats.map(|seat| json!([seat["minted_by"], seat["wave"]])).collect::<Value>()
    };

    assert_eq!(retire(&planner, Some("one")).await["seats_revoked"], 2);
    assert_eq!(retire(&planner, None).await["seats_revoked"], 1);
    assert_eq!(world.person.rest("POST", "/api/fleet/retire", json!({ "wave": "one" })).await.ok()["seats_revoked"], 2);

    assert_eq!(standing().await, json!([[colleague.name, "two"], [stranger.name, "two"]]));
}

#[tokio::test]
async fn a_planner_on_a_child_key_retires_only_what_it_minted() {
    let (world, [supervisor]) = fleet().await;
    let own = mint(&supervisor, json!({ "role": "planner", "wave": "one" })).await;
    let planner = child_key(&world.key, &own).await.register(on(&own)).await;
    mint(&planner, json!({ "role": "worker", "wave": "one" })).await;

    assert_has(&retire(&planner, Some("one")).await, json!({ "seats_revoked": 1, "agents": 0 }));
}

#[tokio::test]
async fn a_registration_that_races_a_retirement_leaves_no_agent_at_work() {
    let (world, [planner]) = fleet().await;
    let mut seats = Vec::new();
    for id in plan(&world, vec![json!({}); 6]).await {
        seats.push(delegate(&planner, &id, json!({})).await.ok());
    }

    let (replies, retired) =
        tokio::join!(join_all(seats.iter().map(|seat| redeem(&world.key, seat))), retire(&planner, None));

    let began = replies.iter().filter(|reply| reply.is_ok()).count();
    assert_has(&retired, json!({ "seats_revoked": 6, "agents": began, "leases_released": began }));
    assert_eq!(search(&world, json!({ "status": "in_progress" })).await["total"], 0);
}

#[tokio::test]
async fn a_wave_includes_the_agents_that_its_planner_seated() {
    let world = World::new().await;
    let planner = world.key.register(on(&seat(&world, json!({ "role": "planner", "wave": "w1" })).await)).await;
    world.key.register(on(&mint(&planner, json!({ "role": "worker" })).await)).await;

    let retired = world.person.rest("POST", "/api/fleet/retire", json!({ "wave": "w1" })).await.ok();

    assert_eq!(retired["agents"], 2);
}
