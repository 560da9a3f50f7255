//! `fleet_status`: who is there, what they hold, and why they are idle.

use super::steps::*;

async fn assert_why(world: &World, agent: &Agent, part: &str, is_stuck: bool) {
    let row = row_of(world, agent).await;
    assert_says(text(&row["why"]), part);
    assert_eq!(row["stuck"], is_stuck, "{row}");
}

#[tokio::test]
async fn it_shows_what_each_agent_declared_and_holds_but_no_secret() {
    let (world, [builder]) = fleet().await;
    assert_eq!(roster(&world).await["posture"], "single-agent");
    let declared = json!({ "label": "One", "capabilities": { "vendor": "acme" }, "worktree": "/w", "branch": "b" });
    let worker = world.key.register(with(declared.clone(), json!({ "role_hint": "worker" }))).await;
    let reviewer = outsider(&world).await;
    let (held, reviewed) = (world.item(touching("src")).await, built(&world, &builder, json!({})).await);
    claim(&worker, &held).await;
    claim_review(&reviewer, json!({})).await;

    let status = builder.call("fleet_status", json!({ "fields": "full" })).await.ok();

    let by_role = json!({ "planner": 0, "worker": 1, "reviewer": 1, "all-in-one": 1 });
    assert_has(&status, json!({ "online": 3, "total": 3, "by_role": by_role, "posture": "fleet", "in_review": 1 }));
    assert_eq!(each(&status["agents"], "state"), json!(["idle", "working", "reviewing"]));
    assert_eq!(each(&status["agents"], "holdings"), json!([[], [held], [reviewed]]));
    assert_has(&status["agents"][1], with(declared, json!({ "key": worker.name, "why": null, "last_refusal": null })));
    assert_has(&status["agents"][1]["leases"][0], json!({ "id": held, "lapsed": false, "areas": ["src"] }));
    assert!(!status.to_string().contains(&worker.agent_id.unwrap()));
}

#[tokio::test]
async fn an_unregistered_key_is_listed_while_it_holds_work() {
    let (world, [agent]) = fleet().await;
    let id = world.item(json!({})).await;
    let listed = async || each(&agent.call("fleet_status", json!({})).await.ok()["agents"], "key");
    assert_eq!(listed().await, json!([agent.name]));

    claim(&world.key, &id).await;

    assert_eq!(listed().await, json!([world.key.name, agent.name]));
}

#[tokio::test]
async fn why_follows_what_last_happened_to_the_agent() {
    let world = World::new().await;
    let seat = seat(&world, json!({ "role": "worker" })).await;
    let agent = world.key.register(on(&seat)).await;
    assert_why(&world, &agent, "not asking for work", false).await;

    claim_next(&agent).await;
    assert_why(&world, &agent, "there is no open work", false).await;

    sign_off(&agent, "APP-1").await.refused("unauthorized");
    assert_why(&world, &agent, "sign_off was refused", true).await;
    pulse(&agent).await;
    assert_why(&world, &agent, "sign_off was refused", false).await;
    assert_has(&row_of(&world, &agent).await["last_refusal"], json!({ "tool": "sign_off", "code": "unauthorized" }));

    claim(&agent, &world.item(json!({})).await).await;
    lapse_leases(&world).await;
    assert_why(&world, &agent, "lease on APP-1 lapsed", true).await;

    retask(&world, &agent, "all-in-one").await;
    assert_why(&world, &agent, "role is now all-in-one", false).await;

    revoke(&world, &seat).await;
    assert_why(&world, &agent, "may still be running", false).await;
    assert_eq!(roster(&world).await["by_role"]["all-in-one"], 0);
}

#[tokio::test]
async fn silence_makes_an_agent_offline_and_ends_nothing() {
    // Without Redis, a pod that an agent never called knows of it only from Postgres, where time can be moved.
    let (database, no_redis) = (Database::create().await, [("REDIS_URL", "")]);
    let (first, second) = (Server::start(&database, &no_redis).await, Server::start(&database, &no_redis).await);
    let mut world = World::on(&first).await;
    let (idle, holder, back) = (hinted(&world, "worker").await, hinted(&world, "worker").await, world.agent().await);
    let id = world.item(json!({})).await;
    claim(&holder, &id).await;
    world.person.url.clone_from(&second.url);

    age_in(&database, &world, "agents", "last_call_at", "150 seconds").await;
    pulse(&back.on(&second)).await;

    let status = roster(&world).await;
    assert_has(&status, json!({ "online": 1, "total": 3, "posture": "single-agent" }));
    assert_eq!(each(&status["agents"], "key"), json!([back.name, holder.name, idle.name]));
    assert_eq!(each(&status["agents"], "state"), json!(["idle", "offline", "offline"]));
    assert_why(&world, &holder, "and holds APP-1", true).await;
    assert_why(&world, &idle, "Silent", false).await;

    age_in(&database, &world, "agents", "last_call_at", "1 day").await;
    pulse(&back.on(&second)).await;
    assert_eq!(each(&roster(&world).await["agents"], "key"), json!([back.name, holder.name]));

    heartbeat(&holder, &id).await.ok();
    assert_has(&row_of(&world, &holder).await, json!({ "state": "working", "why": null }));
}

/// Every page of agents, each of which must fit a tool's result.
async fn pages(caller: &Agent, arguments: Value) -> Vec<Value> {
    let (mut pages, mut offset) = (Vec::<Value>::new(), 0);
    while pages.last().is_none_or(|page| page["has_more"] == true) {
        let page = caller.call("fleet_status", with(json!({ "offset": offset }), arguments.clone())).await.ok();
        assert!(page.to_string().len() < 25_000, "{} bytes at offset {offset}", page.to_string().len());
        offset += list(&page["agents"]).len();
        pages.push(page);
    }
    pages
}

#[tokio::test]
async fn pages_list_every_agent_once() {
    let (_world, agents) = fleet::<7>().await;

    let pages = pages(&agents[0], json!({ "limit": 3 })).await;

    let mut names: Vec<_> = pages.iter().flat_map(|page| list(&each(&page["agents"], "key"))).collect();
    names.sort_by_key(Value::to_string);
    assert_eq!((pages.len(), names), (3, agents.map(|agent| json!(agent.name)).to_vec()));
}

#[tokio::test]
async fn it_fits_a_tools_result_with_everything_at_its_limit() {
    // A control character takes six bytes as JSON.
    let long = |characters: usize| format!("x{}", "\u{1}".repeat(characters - 1));
    let (world, [planner]) = fleet().await;
    let seats = join_all((0..12).map(|_| mint(&planner, json!({ "role": "worker", "wave": long(64) })))).await;
    let declared = json!({
        "label": long(200), "worktree": long(1_024), "branch": long(1_024), "capabilities": { "a": "x".repeat(3_990) },
    });
    let large = world.key.register(with(on(&seats[0]), declared)).await;
    let held =
        plan(&world, (0..8).map(|index| json!({ "title": "x".repeat(500), "touchpoints": [index.to_string()] }))).await;
    let own = world.item(json!({})).await;
    claim(&planner, &own).await;
    for (index, id) in held.iter().enumerate() {
        claim(&large, id).await;
        let diff = json!({ "overlaps": [{ "agent": planner.name, "files": ["x".repeat(1_024)] }] });
        let run =
            json!({ "id": id, "diff": diff, "lane": "a", "harness": "x".repeat(200), "model": long(100 + index) });
        report(&planner, run).await.ok();
    }
    large.call("heartbeat", json!({ long(500): 1 })).await.refused("validation");

    let pages = pages(&planner, json!({ "lane": "a", "fields": "full", "limit": 200 })).await;

    assert_eq!(pages.len(), 2);
    assert_has(&pages[1]["agents"][0], json!({ "key": large.name, "branch": long(1_024), "holdings": held }));
    for page in &pages {
        assert_eq!(page["shortened"], json!(["collisions", "seats", "measurements"]));
    }
}

#[tokio::test]
async fn stuck_agents_can_be_put_first_or_asked_for_alone() {
    let world = World::new().await;
    let (worker, planner, refused) =
        (hinted(&world, "worker").await, hinted(&world, "planner").await, hinted(&world, "worker").await);
    refused.call("claim_review", json!({})).await.refused("unauthorized");
    let status = async |arguments: Value| planner.call("fleet_status", arguments).await.ok();
    let names =
        |fleet: &Value| list(&fleet["agents"]).iter().map(|agent| text(&agent["key"]).to_owned()).collect::<Vec<_>>();

    let (grouped, stuck) = (status(json!({ "by_group": true })).await, status(json!({ "group": "stuck" })).await);

    assert_eq!(names(&grouped), [refused.name.clone(), planner.name.clone(), worker.name.clone()]);
    assert_eq!((names(&stuck), &stuck["total"]), (vec![refused.name.clone()], &json!(1)));
    assert_eq!(stuck["by_group"], json!({ "stuck": 1, "planners": 1, "workers": 1 }));
    pulse(&refused).await;
    assert_eq!(status(json!({ "group": "stuck" })).await["total"], 0);
}

#[tokio::test]
async fn a_refusal_in_another_project_is_not_quoted_on_this_roster() {
    let world = World::new().await;
    world.person.project("HUSH").await;
    let agent = world.person.key(json!({})).await.register(json!({ "project_id": "APP" })).await;

    agent.call("get_item_details", json!({ "id": "HUSH-7" })).await.refused("not_found");

    let row = row_of(&world, &agent).await;
    assert_eq!(row["last_refusal"]["code"], "not_found");
    assert!(!row.to_string().contains("HUSH"), "{row}");
}
