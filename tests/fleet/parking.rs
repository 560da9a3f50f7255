//! Parked claims rely on each other's empty looks. That must never cost one of them work that only it can take.

use std::slice::from_ref;

use super::steps::*;

const CROWD: usize = 8;

/// Claims of one kind, to be parked.
#[derive(Clone, Copy)]
struct Waiting<'a> {
    agents: &'a [Agent],
    tool: &'a str,
    arguments: &'a Value,
}

impl<'a> Waiting<'a> {
    fn for_work(agents: &'a [Agent]) -> Self {
        Self { agents, tool: "claim_next", arguments: &Value::Null }
    }

    fn for_reviews(agents: &'a [Agent]) -> Self {
        Self { tool: "claim_review", ..Self::for_work(agents) }
    }

    async fn park(self, seconds: u32) -> Vec<Reply> {
        let arguments =
            with(self.arguments.as_object().cloned().unwrap_or_default().into(), json!({ "wait_seconds": seconds }));
        join_all(self.agents.iter().map(|agent| agent.call(self.tool, arguments.clone()))).await
    }
}

/// Parks the crowd and then the one, lets `cause` happen, and returns the one's reply. It waits only until it would
/// first look again by itself, so it must have been woken.
async fn amid<T>(world: &World, crowd: Waiting<'_>, one: Waiting<'_>, cause: impl Future<Output = T>) -> Reply {
    let the_one = async {
        until_parked(world, crowd.agents).await;
        let cause = async {
            if row_of(world, &one.agents[0]).await["state"] == "idle" {
                until_parked(world, one.agents).await;
            }
            cause.await
        };
        tokio::join!(one.park(5), cause).0.remove(0)
    };
    tokio::select! {
        reply = the_one => reply,
        replies = crowd.park(25) => panic!("the crowd stopped waiting: {replies:?}"),
    }
}

#[track_caller]
fn assert_got(reply: Reply, id: &str) {
    assert_eq!(reply.ok()["item"]["id"], id);
}

#[tokio::test]
async fn a_builder_gets_what_is_pinned_to_it_whether_or_not_it_names_it() {
    for arguments in [json!({}), json!({ "id": "APP-1" }), json!({ "skip": ["APP-2"] })] {
        let (world, crowd) = fleet::<CROWD>().await;
        let builder = world.agent().await;
        let id = built(&world, &builder, json!({})).await;
        let one = Waiting { arguments: &arguments, ..Waiting::for_work(from_ref(&builder)) };

        assert_got(amid(&world, Waiting::for_work(&crowd), one, bounce(&world, &id, "No")).await, &id);
    }
}

#[tokio::test]
async fn a_bound_agent_gets_its_item_back() {
    let (world, crowd) = fleet::<CROWD>().await;
    let id = world.item(json!({})).await;
    let child = world.key.register(on(&delegate(&crowd[0], &id, json!({})).await.ok())).await;
    hand_over(&child, &id).await;

    let reply = amid(&world, Waiting::for_work(&crowd), Waiting::for_work(from_ref(&child)), bounce(&world, &id, "No"));

    assert_got(reply.await, &id);
}

#[tokio::test]
async fn a_holder_gets_work_that_only_its_own_reservation_covers() {
    let (world, crowd) = fleet::<CROWD>().await;
    let holder = world.agent().await;
    claim(&holder, &world.item(touching("src")).await).await;
    // A busy agent shows no sign of having parked, so the crowd is first woken by work that nobody can take.
    let cause = async {
        for _ in 0..5 {
            world.item(json!({ "blocker": "Later" })).await;
        }
        world.item(touching("src/a.rs")).await
    };

    assert_got(amid(&world, Waiting::for_work(&crowd), Waiting::for_work(from_ref(&holder)), cause).await, "APP-7");
}

#[tokio::test]
async fn claims_that_skip_an_item_or_name_another_speak_for_nobody_else() {
    for arguments in [json!({ "skip": ["APP-2"] }), json!({ "id": "APP-1" })] {
        for (tool, status) in [("claim_next", "next"), ("claim_review", "review")] {
            let (world, crowd) = fleet::<CROWD>().await;
            let agent = world.agent().await;
            let [_, freed] = items(&world, [(); 2].map(|()| json!({ "status": "blocked" }))).await;
            let crowd = Waiting { agents: &crowd, tool, arguments: &arguments };
            let one = Waiting { tool, ..Waiting::for_work(from_ref(&agent)) };

            assert_got(amid(&world, crowd, one, set_status(&world, &freed, status)).await, &freed);
        }
    }
}

#[tokio::test]
async fn bound_agents_speak_for_nobody_else() {
    let (world, [agent]) = fleet().await;
    let mut crowd = Vec::new();
    for id in plan(&world, vec![json!({}); CROWD]).await {
        let child = world.key.register(on(&delegate(&agent, &id, json!({})).await.ok())).await;
        hand_over(&child, &id).await;
        crowd.push(child);
    }

    let reply = amid(&world, Waiting::for_work(&crowd), Waiting::for_work(from_ref(&agent)), world.item(json!({})));

    assert_got(reply.await, "APP-9");
}

#[tokio::test]
async fn the_only_independent_reviewer_gets_the_review() {
    for tool in ["claim_review", "claim_next"] {
        let (world, crowd) = fleet::<CROWD>().await;
        let (builder, reviewer, id) = (world.agent().await, outsider(&world).await, world.item(json!({})).await);
        claim(&builder, &id).await;
        let crowd = Waiting { tool, ..Waiting::for_work(&crowd) };

        assert_got(amid(&world, crowd, Waiting::for_reviews(from_ref(&reviewer)), hand_over(&builder, &id)).await, &id);
    }
}

#[tokio::test]
async fn a_review_that_is_given_up_or_lapses_reaches_a_parked_reviewer() {
    for how in ["release", "skip", "retask", "lapse"] {
        let (world, [builder]) = fleet().await;
        let (holder, reviewer) = (outsider(&world).await, outsider(&world).await);
        let id = built(&world, &builder, json!({})).await;
        claim_review(&holder, json!({ "lease_seconds": if how == "lapse" { 1 } else { 3_600 } })).await;
        let cause = async {
            if how != "lapse" {
                until_parked(&world, from_ref(&reviewer)).await;
            }
            match how {
                "release" => release(&holder, &id).await.ok(),
                "skip" => claim_review(&holder, json!({ "skip": [id] })).await,
                "retask" => retask(&world, &holder, "worker").await,
                _ => Value::Null,
            }
        };

        assert_got(tokio::join!(Waiting::for_reviews(from_ref(&reviewer)).park(5), cause).0.remove(0), &id);
    }
}

#[tokio::test]
async fn an_agent_in_a_crowd_hears_of_a_new_role_or_its_retirement_at_once() {
    for retires in [false, true] {
        let (world, crowd) = fleet::<CROWD>().await;
        let seat = seat(&world, json!({ "role": "worker" })).await;
        let agent = world.key.register(on(&seat)).await;
        let cause =
            async { if retires { revoke(&world, &seat).await } else { retask(&world, &agent, "reviewer").await } };

        let reply = amid(&world, Waiting::for_work(&crowd), Waiting::for_work(from_ref(&agent)), cause).await;

        if retires {
            assert_says(&reply.refused("unauthorized"), "retired");
        } else {
            assert_eq!(reply.ok()["directive"]["role"], "reviewer");
        }
    }
}

#[tokio::test]
async fn each_new_item_reaches_one_of_many_parked_agents() {
    use futures_util::{StreamExt, stream::FuturesUnordered};

    for (tool, status) in [("claim_next", "next"), ("claim_review", "review")] {
        let (world, agents) = fleet::<20>().await;
        let claims: FuturesUnordered<_> =
            agents.iter().map(|agent| agent.call(tool, json!({ "wait_seconds": 25 }))).collect();
        let first_six = claims.take(6).map(|reply| reply.ok()["item"].take()).collect::<Vec<_>>();
        let create = async {
            until_parked(&world, &agents).await;
            let item = json!({ "title": "New", "status": status });
            join_all((0..6).map(|_| world.person.rest("POST", "/api/items", item.clone()))).await
        };

        let mut claimed = ids(&tokio::join!(first_six, create).0.into());

        claimed.sort();
        assert_eq!(claimed, ["APP-1", "APP-2", "APP-3", "APP-4", "APP-5", "APP-6"]);
    }
}
