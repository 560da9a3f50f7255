//! After any edits, what the server has stored equals a recomputation.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{
    model::{Item, Model},
    steps::*,
};

const EDITS: usize = 150;
/// Few, so that most edits touch items that are already entangled.
const MOST_ITEMS: usize = 12;

/// A person's REST call.
type Request = (&'static str, String, Value);

fn id(number: u32) -> String {
    format!("APP-{number}")
}

struct Editor {
    rng: StdRng,
    /// As it will be if the edit is accepted.
    model: Model,
    last_number: u32,
}

impl Editor {
    fn pick(&mut self, others: &[u32]) -> u32 {
        *others.choose(&mut self.rng).unwrap()
    }

    fn status(&mut self) -> &'static str {
        let choices = if self.rng.random() { &STATUSES[..] } else { &["backlog", "next"] };
        choices.choose(&mut self.rng).unwrap()
    }

    fn edit(&mut self) -> Request {
        let known: Vec<u32> = self.model.items.keys().copied().collect();
        let roll = self.rng.random_range(0..20);
        if known.len() < 3 || (roll < 4 && known.len() < MOST_ITEMS) {
            return self.create(known);
        }
        let [a, b] = known.sample_array(&mut self.rng).unwrap();
        let item = self.model.items.get_mut(&a).unwrap();
        match roll {
            4..8 => {
                item.depends_on.insert(b);
                ("POST", "/api/links".to_owned(), json!({ "a": id(a), "b": id(b) }))
            }
            8..10 => {
                let b = item.depends_on.first().copied().unwrap_or(b);
                item.depends_on.remove(&b);
                ("DELETE", "/api/links".to_owned(), json!({ "a": id(a), "b": id(b) }))
            }
            10..12 => {
                self.model.delete(a);
                ("DELETE", format!("/api/items/{}", id(a)), json!({ "confirm": true }))
            }
            _ => self.update(a, &known),
        }
    }

    /// One item, or a plan whose entries may name each other.
    fn create(&mut self, mut known: Vec<u32>) -> Request {
        let (first, is_plan) = (self.last_number + 1, known.is_empty() || self.rng.random());
        let new = first..first + if is_plan { self.rng.random_range(2..5) } else { 1 };
        known.extend(new.clone().filter(|_| is_plan));
        let name = |number: u32| if number < first { id(number) } else { format!("ref{number}") };

        let mut entries = Vec::new();
        for number in new {
            let item = Item {
                status: self.status(),
                has_blocker: self.rng.random_ratio(1, 8),
                priority: self.rng.random_range(0..5),
                effort: 10 * self.rng.random_range(0..3),
                parent: self.rng.random::<bool>().then(|| self.pick(&known)),
                depends_on: (0..self.rng.random_range(-1..3)).map(|_| self.pick(&known)).collect(),
            };
            entries.push(json!({
                "ref": is_plan.then(|| name(number)), "title": "Task", "status": item.status,
                "blocker": item.has_blocker.then_some("Later"), "priority": item.priority, "effort": item.effort,
                "parent": item.parent.map(name),
                "depends_on": Vec::from_iter(item.depends_on.iter().copied().map(name)),
            }));
            self.model.items.insert(number, item);
        }
        match is_plan {
            true => ("POST", "/api/plans".to_owned(), json!({ "items": entries })),
            false => ("POST", "/api/items".to_owned(), entries.remove(0)),
        }
    }

    /// Several fields at once, since their effects have to add up.
    fn update(&mut self, number: u32, known: &[u32]) -> Request {
        let (mut item, mut fields) = (self.model.items[&number].clone(), json!({}));
        if self.rng.random_ratio(1, 3) {
            item.has_blocker = self.rng.random_ratio(1, 3);
            fields["blocker"] = json!(if item.has_blocker { "Later" } else { "" });
            if !item.has_blocker && item.status == "blocked" {
                item.status = "next";
            }
        }
        if self.rng.random() {
            item.status = self.status();
            fields["status"] = json!(item.status);
        }
        if self.rng.random() {
            item.parent = self.rng.random_ratio(4, 5).then(|| self.pick(known));
            fields["parent"] = json!(item.parent.map(id).unwrap_or_default());
        }
        if self.rng.random_ratio(1, 4) {
            (item.priority, item.effort) = (self.rng.random_range(0..5), self.rng.random_range(0..40));
            fields = with(fields, json!({ "priority": item.priority, "effort": item.effort }));
        }
        self.model.items.insert(number, item);
        ("PATCH", format!("/api/items/{}", id(number)), fields)
    }
}

fn readiness(model: &Model, number: u32) -> Value {
    let blocked_by = Vec::from_iter(model.blocked_by(number).into_iter().map(id));
    json!({
        "id": id(number), "status": model.items[&number].status, "ready": model.is_ready(number),
        "blocked_by": blocked_by,
    })
}

async fn assert_backlog_matches(world: &World, model: &Model, after: &str) {
    let shown = backlog(world).await;
    let shown = shown.as_array().unwrap().iter().map(|row| {
        let score = (10.0 * row["score"].as_f64().unwrap()).round() as i64;
        json!({
            "id": row["id"], "status": row["status"], "ready": row["ready"], "blocked_by": row["blocked_by"],
            "unblocks": row["unblocks"], "score": score,
        })
    });
    let expected = model.backlog().into_iter().map(|number| {
        with(readiness(model, number), json!({ "unblocks": model.unblocks(number), "score": model.score(number) }))
    });
    assert_eq!(Value::from_iter(shown), Value::from_iter(expected), "after {after}");
}

/// This covers the items that the backlog leaves out.
async fn assert_details_match(world: &World, model: &Model) {
    for (&number, item) in &model.items {
        let expected = with(readiness(model, number), json!({ "parent": item.parent.map(id) }));
        assert_has(&observe(world, &id(number)).await, expected);
    }
    let top = model.backlog().first().copied().filter(|&number| model.is_ready(number));
    assert_eq!(world.key.call("suggest_next", json!({})).await.ok()["item"]["id"], json!(top.map(id)));
}

/// Returns how many edits were refused.
async fn run(seed: u64) -> usize {
    let world = World::new().await;
    let mut editor = Editor { rng: StdRng::seed_from_u64(seed), model: Model::default(), last_number: 0 };
    let mut refused = 0;
    for step in 1..=EDITS {
        let before = editor.model.clone();
        let (method, path, body) = editor.edit();
        let edit = format!("seed {seed}, edit {step}: {method} {path} {body}");

        let reply = world.person.rest(method, &path, body).await;

        let refusal = editor.model.refusal();
        // A plan that is too deep and has a cycle as well may be refused for either.
        let is_too_deep = refusal.is_some() && reply.body["field"] == "parent" && path == "/api/plans";
        assert!(is_too_deep || reply.code() == refusal.unwrap_or("accepted"), "{edit}: {refusal:?}, but {reply:?}");
        if refusal.is_some() {
            (editor.model, refused) = (before, refused + 1);
        }
        editor.last_number = editor.model.items.keys().fold(editor.last_number, |last, &number| last.max(number));
        assert_backlog_matches(&world, &editor.model, &edit).await;
        if step % 10 == 0 {
            assert_details_match(&world, &editor.model).await;
        }
    }
    refused
}

#[tokio::test]
async fn stored_readiness_rank_and_refusals_match_a_plain_model() {
    for refused in join_all((0..3).map(run)).await {
        assert!((EDITS / 20..EDITS / 2).contains(&refused), "{refused} refusals make a poor mix of edits");
    }
}
