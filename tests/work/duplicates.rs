use super::steps::*;

async fn duplicates_of(world: &World, title: &str) -> Value {
    world.key.call("create_item", json!({ "title": title })).await.ok()["possible_duplicates"].take()
}

#[tokio::test]
async fn a_title_that_shares_four_fifths_of_its_stems_is_a_warning() {
    let world = World::new().await;
    let title = "Retry failed image uploads automatically";
    let id = world.item(json!({ "title": title })).await;

    for (other, is_alike) in [
        ("automatically retrying FAILING image upload", true),
        ("Retry failed video uploads automatically", true),
        ("Retry failed video downloads automatically", false),
        ("Retry", false),
        ("???", false),
    ] {
        let expected = is_alike.then(|| json!({ "id": id, "title": title, "status": "backlog" }));
        let created = world.key.call("create_item", json!({ "title": other })).await.ok();
        assert_eq!(created["possible_duplicates"], json!(Vec::from_iter(expected)), "{other}");
        delete(&world, created["id"].as_str().unwrap()).await;
    }
}

#[tokio::test]
async fn at_most_three_are_named_and_an_exact_repeat_is_first() {
    let world = World::new().await;
    let title = |n| format!("Translate the settings page into language {n}");
    let all = plan(&world, (0..50).map(|n| json!({ "title": title(n) }))).await;

    let found = ids(&duplicates_of(&world, &title(7)).await);

    assert_eq!((found.len(), &found[0]), (3, &all[7]));
}

#[tokio::test]
async fn only_open_items_count_under_their_present_titles() {
    let world = World::new().await;
    let titles = ["In review", "Closed", "Reopened", "Old name"];
    let [in_review, closed, reopened, renamed] = items(&world, titles.map(|title| json!({ "title": title }))).await;
    for (id, status) in [(&in_review, "review"), (&closed, "done"), (&reopened, "cancelled"), (&reopened, "next")] {
        set_status(&world, id, status).await;
    }
    world.patch(&renamed, json!({ "title": "New name" })).await;

    for (title, expected) in [
        ("In review", Some(in_review)),
        ("Closed", None),
        ("Reopened", Some(reopened)),
        ("Old name", None),
        ("New name", Some(renamed)),
    ] {
        assert_eq!(ids(&duplicates_of(&world, title).await), Vec::from_iter(expected), "{title}");
    }
}
