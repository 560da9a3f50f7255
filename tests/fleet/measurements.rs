//! How each harness and model does, from reports and verdicts.

use super::steps::*;

async fn cells(world: &World) -> Value {
    world.key.call("fleet_status", json!({ "lane": "backend" })).await.ok()["measurements"].take()
}

/// How many samples the usual cell has, and how many of them are good.
async fn score(world: &World) -> (u64, f64) {
    let cell = cells(world).await[0].take();
    let samples = cell["samples"].as_u64().unwrap();
    (samples, (cell["quality"].as_f64().unwrap() * samples as f64).round())
}

async fn repeat(world: &World, times: usize, run: Value) {
    for reply in join_all((0..times).map(|_| report(&world.key, run.clone()))).await {
        reply.ok();
    }
}

/// A project whose usual cell is measured, from five failures.
async fn measured() -> World {
    let world = World::new().await;
    repeat(&world, 5, json!({ "outcome": "crashed" })).await;
    world
}

async fn finished(world: &World, id: &str, agent: &Agent) {
    report(&world.key, json!({ "id": id, "target_agent_id": agent.name })).await.ok();
}

#[tokio::test]
async fn a_cell_has_no_figures_below_five_samples_and_some_runs_are_none() {
    let (world, [builder]) = fleet().await;
    for outcome in ["gave_up", "stuck", "budget_spent", "crashed", "unreachable", "not_started"] {
        report(&world.key, json!({ "outcome": outcome, "duration_seconds": 1 })).await.ok();
    }
    let id = built(&world, &builder, json!({})).await;

    let awaiting = report(&world.key, json!({ "id": id, "duration_seconds": 30 })).await.ok();

    let unmeasured = json!({ "status": "unmeasured", "samples": 4, "quality": null, "latency_seconds": null });
    assert_has(&awaiting["measurement"], unmeasured);
    set_status(&world, &id, "done").await;
    assert_has(
        &cells(&world).await[0],
        json!({ "status": "measured", "samples": 5, "quality": 0.2, "latency_seconds": 30.0 }),
    );
}

#[tokio::test]
async fn a_verdict_counts_alike_before_and_after_the_report() {
    let world = measured().await;
    let (builder, reviewer) = (world.agent().await, outsider(&world).await);
    for (is_reported_first, is_good, expected) in
        [(true, true, (6, 1.0)), (false, true, (7, 2.0)), (true, false, (8, 2.0)), (false, false, (9, 2.0))]
    {
        let id = built(&world, &builder, json!({})).await;
        if is_reported_first {
            finished(&world, &id, &builder).await;
        }
        if is_good { sign_off(&reviewer, &id).await } else { send_back(&reviewer, &id).await }.ok();
        if !is_reported_first {
            finished(&world, &id, &builder).await;
        }

        assert_eq!(score(&world).await, expected);
    }
}

#[tokio::test]
async fn a_bounce_is_charged_to_the_run_that_earned_it_and_not_to_the_next() {
    for is_same_agent in [true, false] {
        let world = measured().await;
        let first = world.agent().await;
        let second = if is_same_agent { first.clone() } else { world.agent().await };
        let id = built(&world, &first, json!({})).await;
        bounce(&world, &id, "No").await.ok();
        age(&world, "items", "reserved_until", "15 minutes").await;
        hand_over(&second, &id).await;
        set_status(&world, &id, "done").await;

        finished(&world, &id, &first).await;
        assert_eq!(score(&world).await, (6, 0.0));
        finished(&world, &id, &second).await;
        assert_eq!(score(&world).await, (7, 1.0));
    }
}

#[tokio::test]
async fn a_run_that_never_held_the_item_gets_no_credit_for_it() {
    let world = measured().await;
    let (builder, too_late) = (world.agent().await, world.agent().await);
    let id = built(&world, &builder, json!({})).await;
    finished(&world, &id, &too_late).await;

    set_status(&world, &id, "done").await;

    assert_eq!(score(&world).await, (5, 0.0));
}

#[tokio::test]
async fn only_the_last_fifty_samples_count_and_latency_is_their_median() {
    let world = World::new().await;
    let run =
        |outcome: &str, seconds: u32| json!({ "role": "reviewer", "outcome": outcome, "duration_seconds": seconds });
    repeat(&world, 10, run("crashed", 1)).await;
    repeat(&world, 25, run("finished", 10)).await;
    repeat(&world, 20, run("finished", 1_000)).await;
    repeat(&world, 3, run("not_started", 1)).await;
    assert_eq!(score(&world).await, (50, 45.0));

    repeat(&world, 5, run("finished", 10)).await;

    assert_has(&cells(&world).await[0], json!({ "samples": 50, "quality": 1.0, "latency_seconds": 10.0 }));
}

#[tokio::test]
async fn each_lane_role_harness_and_model_is_a_cell_of_its_own() {
    let world = World::new().await;
    for (field, value) in
        [("lane", "backend"), ("lane", "web"), ("role", "planner"), ("harness", "ide"), ("model", "big")]
    {
        let recorded = report(&world.key, json!({ "outcome": "stuck", field: value })).await.ok();
        assert_has(&recorded["measurement"], json!({ field: value, "samples": 1 }));
    }

    assert_eq!(each(&cells(&world).await, "lane"), json!(vec!["backend"; 4]));
    assert_eq!(roster(&world).await.get("measurements"), None);
}
