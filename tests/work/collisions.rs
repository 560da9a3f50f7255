//! Held items whose areas come to conflict.

use super::steps::*;

#[tokio::test]
async fn a_collision_is_accepted_and_recorded_once_for_both_items() {
    let (world, [first, second]) = fleet().await;
    let [a, b] = items(&world, [touching("src/api"), touching("docs")]).await;
    claim(&first, &a).await;
    claim(&second, &b).await;

    let reply = update(&second, &b, touching("src/api/user.rs")).await.ok();

    let collision = json!({
        "items": [a, b], "agents": [first.name, second.name], "area": "src/api/user.rs",
        "at": reply["updated_at"],
    });
    assert_eq!(reply["collisions"], json!([collision]));
    let again = update(&first, &a, touching("src")).await.ok();
    assert_eq!(again["collisions"], json!([collision]));
    for (agent, id) in [(&first, &a), (&second, &b)] {
        assert_eq!(world.details(id).await["collisions"], json!([collision]));
        heartbeat(agent, id).await.ok();
    }
}

#[tokio::test]
async fn a_pair_that_collides_again_under_later_claims_has_one_record_of_the_latest() {
    let (world, [first, second, third]) = fleet().await;
    let [a, b] = items(&world, ["src", "docs"].map(touching)).await;
    claim(&first, &a).await;
    claim(&second, &b).await;
    update(&second, &b, touching("src/old.rs")).await.ok();
    update(&second, &b, json!({ "status": "next", "touchpoints": ["docs"] })).await.ok();
    claim(&third, &b).await;

    let reply = update(&third, &b, touching("src/new.rs")).await.ok();

    let latest =
        json!({ "items": [a, b], "agents": [first.name, third.name], "area": "src/new.rs", "at": reply["updated_at"] });
    assert_eq!(world.details(&a).await["collisions"], json!([latest]));
}

#[tokio::test]
async fn later_claims_use_the_corrected_areas() {
    let (world, [holder, other]) = fleet().await;
    let [held, old, new] = items(&world, ["docs", "docs", "src"].map(touching)).await;
    claim(&holder, &held).await;

    world.patch(&held, touching("src")).await;

    assert_eq!(try_claim(&other, &new).await["held_by"], json!([holder.name]));
    claim(&other, &old).await;
}

#[tokio::test]
async fn nothing_collides_with_its_own_holder_or_while_nobody_holds_it() {
    let (world, [holder]) = fleet().await;
    let [held, own, unheld] = items(&world, ["src", "docs", "web"].map(touching)).await;
    claim(&holder, &held).await;
    claim(&holder, &own).await;

    for id in [&own, &unheld] {
        assert_eq!(update(&holder, id, touching("src")).await.ok()["collisions"], json!([]));
    }
    assert_eq!(world.details(&held).await["collisions"], json!([]));
}

#[tokio::test]
async fn two_holders_that_move_onto_one_file_at_once_are_recorded() {
    let (world, [first, second]) = fleet().await;
    for round in 0..6 {
        let [a, b] = items(&world, [json!({}), json!({})]).await;
        tokio::join!(claim(&first, &a), claim(&second, &b));
        let file = touching(&format!("{round}.rs"));

        tokio::join!(update(&first, &a, file.clone()), update(&second, &b, file));

        assert_eq!(each(&world.details(&a).await["collisions"], "items"), json!([[a, b]]));
    }
}

#[tokio::test]
async fn a_lapsed_lease_revives_beside_a_collision_but_not_under_areas_that_moved_in_since() {
    let (world, [slow, steady]) = fleet().await;
    let [riding, overtaken, beside, mover] = items(&world, ["a", "b", "c", "d"].map(touching)).await;
    claim(&steady, &beside).await;
    claim(&steady, &mover).await;
    claim_for(&slow, &overtaken, 1).await;
    claim_for(&slow, &riding, 1).await;
    update(&slow, &riding, touching("c")).await.ok();
    lapse().await;
    assert_eq!(update(&steady, &mover, touching("b")).await.ok()["collisions"], json!([]));

    assert_eq!(slow.call("heartbeat", json!({})).await.ok()["holdings"], json!([riding]));
}
