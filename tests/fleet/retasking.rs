//! `assign_role`, and its races with the agent that it re-tasks.

use sqlx::Connection;

use super::steps::*;

#[tokio::test]
async fn the_agents_items_reservations_and_review_are_given_back() {
    let (world, [planner, agent, other]) = fleet().await;
    let [held, rival] = items(&world, [touching("src"), touching("src/a.rs")]).await;
    let reviewed = world.item(json!({})).await;
    set_status(&world, &reviewed, "review").await;
    claim(&agent, &held).await;
    claim_review(&agent, json!({})).await;

    let reply = assign(&planner, &agent, "planner").await.ok();

    let released = json!([held, reviewed]);
    assert_eq!(reply, json!({ "key": agent.name, "active_role": "planner", "released": released, "pending": true }));
    assert_has(&observe(&world, &held).await, json!({ "status": "next", "claimed_by": null }));
    assert_has(&observe(&world, &reviewed).await, json!({ "status": "review", "claimed_by": null }));
    assert_eq!(actions(&world, &held).await, json!(["plan_items", "claim_next", "assign_role"]));
    claim(&other, &rival).await;
}

#[tokio::test]
async fn the_same_role_again_changes_nothing() {
    let (world, [planner]) = fleet().await;
    let (worker, id) = (hinted(&world, "worker").await, world.item(json!({})).await);
    claim(&worker, &id).await;

    assert_has(&assign(&planner, &worker, "worker").await.ok(), json!({ "released": [], "pending": false }));
    assert_eq!(heartbeat(&worker, &id).await.ok().get("directive"), None);

    assign(&planner, &worker, "reviewer").await.ok();
    assert_has(&assign(&planner, &worker, "reviewer").await.ok(), json!({ "released": [], "pending": true }));
}

#[tokio::test]
async fn the_target_is_another_agent_of_the_project_within_both_ceilings() {
    let (world, [planner, agent]) = fleet().await;
    let narrow = new_key(&world, json!({ "roles": ["planner", "worker"] })).await;
    let narrow = narrow.register(json!({ "role_hint": "planner" })).await;
    world.person.project("WEB").await;
    let foreign = world.person.key(json!({})).await.register(json!({ "project_id": "WEB" })).await;
    let by_secret = Agent { name: agent.agent_id.clone().unwrap(), ..agent.clone() };

    assign(&planner, &foreign, "worker").await.refused("not_found");
    assert!(!assign(&planner, &by_secret, "worker").await.refused("not_found").contains(&by_secret.name));
    assign(&planner, &planner, "worker").await.refused("unauthorized");
    for role in ["reviewer", "all-in-one"] {
        assert_says(&assign(&planner, &narrow, role).await.refused("unauthorized"), &narrow.name);
        assert_says(&assign(&narrow, &agent, role).await.refused("unauthorized"), "your key");
    }
    assign(&narrow, &agent, "worker").await.ok();
}

#[tokio::test]
async fn a_retired_agent_takes_no_new_role() {
    let (world, [planner]) = fleet().await;
    let seat = seat(&world, json!({ "role": "worker" })).await;
    let agent = world.key.register(on(&seat)).await;
    revoke(&world, &seat).await;

    assign(&planner, &agent, "reviewer").await.refused("conflict");
}

/// Makes `change` and then `call` queue up behind the project's lock, so that `call` passed its gates before the change.
async fn overtaken<T>(world: &World, call: impl Future<Output = Reply>, change: impl Future<Output = T>) -> Reply {
    let mut connection = connect().await;
    let mut holder = connection.begin().await.unwrap();
    let lock = sqlx::query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))").bind(&world.project);
    lock.execute(&mut *holder).await.unwrap();
    let (first_waits, second_may_start) = tokio::sync::oneshot::channel();
    let referee = async {
        until_blocking(&mut holder, 1).await;
        first_waits.send(()).unwrap();
        until_blocking(&mut holder, 2).await;
        holder.commit().await.unwrap();
    };
    let second = async {
        second_may_start.await.unwrap();
        call.await
    };
    tokio::join!(change, second, referee).1
}

async fn until_blocking(holder: &mut sqlx::PgConnection, calls: i64) {
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
    eventually("the calls waited for the lock", async || {
        sqlx::query_scalar::<_, i64>(waiting).fetch_one(&mut *holder).await.unwrap() >= calls
    })
    .await;
}

#[tokio::test]
async fn a_call_that_a_change_of_role_or_a_retirement_overtakes_takes_nothing() {
    let (world, [builder]) = fleet().await;
    let (free, waiting) = (world.item(json!({})).await, built(&world, &builder, json!({})).await);
    for (role, tool, arguments, when_retasked) in [
        ("worker", "claim_cluster", json!({}), "accepted"),
        ("worker", "update_item", json!({ "id": free, "status": "in_progress" }), "unauthorized"),
        ("reviewer", "claim_review", json!({}), "accepted"),
        ("reviewer", "sign_off", json!({ "id": waiting }), "unauthorized"),
    ] {
        let agent = seated(&world, role).await;
        let reply = overtaken(&world, agent.call(tool, arguments.clone()), retask(&world, &agent, "planner")).await;
        assert_eq!(reply.code(), when_retasked, "{tool}");

        let seat = seat(&world, json!({ "role": role })).await;
        let agent = world.key.register(on(&seat)).await;
        overtaken(&world, agent.call(tool, arguments), revoke(&world, &seat)).await.refused("unauthorized");

        assert_has(&observe(&world, &free).await, json!({ "status": "backlog", "claimed_by": null }));
        assert_has(&observe(&world, &waiting).await, json!({ "status": "review", "claimed_by": null }));
    }
}

#[tokio::test]
async fn however_claims_race_with_a_planner_no_agent_keeps_work_that_it_may_not_hold() {
    let (world, [planner]) = fleet().await;
    plan(&world, vec![json!({}); 24]).await;
    let (mut retasked, mut retired) = (Vec::new(), Vec::new());
    for _ in 0..4 {
        retasked.push(hinted(&world, "worker").await);
        retired.push(world.key.register(on(&mint(&planner, json!({ "role": "worker" })).await)).await);
    }
    let claim_three = async |agent: &Agent| {
        for _ in 0..3 {
            let reply = agent.call("claim_next", json!({})).await;
            assert!(["accepted", "unauthorized"].contains(&reply.code()), "{}", reply.body);
        }
    };

    tokio::join!(
        join_all(retasked.iter().chain(&retired).map(claim_three)),
        join_all(retasked.iter().map(async |agent| assign(&planner, agent, "reviewer").await.ok())),
        async { planner.call("retire_wave", json!({})).await.ok() },
    );

    assert_eq!(search(&world, json!({ "status": "in_progress" })).await["total"], 0);
}

/// An agent's call locks its item and then its own row, so a planner that took them the other way round would deadlock.
#[tokio::test]
async fn a_planner_that_waits_for_an_item_has_not_locked_its_holder() {
    for retires in [false, true] {
        let world = World::new().await;
        let seat = seat(&world, json!({ "role": "worker" })).await;
        let agent = world.key.register(on(&seat)).await;
        claim(&agent, &world.item(json!({})).await).await;
        let mut connection = connect().await;
        let mut call = connection.begin().await.unwrap();
        let lock_item = sqlx::query("SELECT FROM graphban.items WHERE project_id = $1::uuid FOR NO KEY UPDATE");
        lock_item.bind(&world.project).execute(&mut *call).await.unwrap();

        let change =
            async { if retires { revoke(&world, &seat).await } else { retask(&world, &agent, "planner").await } };
        tokio::join!(change, async {
            until_blocking(&mut call, 1).await;
            let lock_agent = "SELECT FROM graphban.agents WHERE project_id = $1::uuid FOR NO KEY UPDATE NOWAIT";
            sqlx::query(lock_agent).bind(&world.project).execute(&mut *call).await.unwrap();
            call.commit().await.unwrap();
        });

        assert_has(&observe(&world, "APP-1").await, json!({ "status": "next" }));
    }
}
