//! Items whose touchpoints overlap, in an imagined repository.

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

use crate::support::{Value, World, ids, json};

const FILES: [&str; 6] = ["mod.rs", "read.rs", "write.rs", "inner/deep.rs", "guide.md", "notes.md"];

/// A file of the repository, by its module and its name there.
pub type File = (usize, &'static str);

/// A touchpoint, and the files that it stands for. They are listed, so the check shares no code with the server.
fn touchpoint(random: &mut StdRng, modules: usize) -> (String, Vec<File>) {
    let (module, other) = (random.random_range(0..modules), random.random_range(0..modules));
    let file = *FILES.choose(random).unwrap();
    let all_of = |files: &[&'static str]| files.iter().map(|&file| (module, file)).collect();
    match random.random_range(0..200) {
        0 => ("src/*/notes.md".to_owned(), (0..modules).map(|module| (module, "notes.md")).collect()),
        1..20 => (format!("src/m{module}"), all_of(&FILES)),
        20..40 => (format!("src/m{module}/**"), all_of(&FILES)),
        40..60 => (format!("src/m{module}/*.rs"), all_of(&FILES[..3])),
        60..80 => (format!("src/m{module}/**/*.rs"), all_of(&FILES[..4])),
        80..100 => (format!("src/{{m{module},m{other}}}/{file}"), vec![(module, file), (other, file)]),
        100..120 => (format!("./SRC/m{module}/{file}::run"), vec![(module, file)]),
        _ => (format!("src/m{module}/{file}"), vec![(module, file)]),
    }
}

/// Creates an item for each of `entries`, with a title and touchpoints added. Returns each one's id and files.
pub async fn plan(
    world: &World,
    random: &mut StdRng,
    modules: usize,
    mut entries: Vec<Value>,
) -> Vec<(String, Vec<File>)> {
    let mut files_of_each = Vec::new();
    for (n, entry) in entries.iter_mut().enumerate() {
        let (paths, files): (Vec<_>, Vec<_>) =
            (0..random.random_range(1..=2)).map(|_| touchpoint(random, modules)).unzip();
        (entry["ref"], entry["title"], entry["touchpoints"]) = (json!(n.to_string()), json!("A task"), json!(paths));
        files_of_each.push(files.concat());
    }
    let plan = world.key.call("plan_items", json!({ "items": entries })).await.ok();
    ids(&plan["created"]).into_iter().zip(files_of_each).collect()
}

/// The items that any kind of claim gave.
pub fn claimed(reply: &Value) -> Vec<String> {
    match [&reply["items"], &reply["cluster"]].into_iter().find(|rows| rows.is_array()) {
        Some(rows) => ids(rows),
        None => Vec::from_iter(reply["item"]["id"].as_str().map(str::to_owned)),
    }
}
