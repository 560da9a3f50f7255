//! The project's ledger.

use askama::Template;
use graphban_contract::{
    Access, ItemId, Right,
    activity::{Activity, ActivityEntry, Change, GetActivity, GetActivityEntry},
};
use serde_json::Value;

use crate::{paging::Listing, problem::Reply, shell::Shell, visit::Visit, wording};

const FILTERS: &[&str] = &["id", "agent", "principal", "action", "since"];
/// Changes that only follow from the action, or hold an id or a time that tells a reader nothing.
const BOOKKEEPING: &[&str] = &[
    "built_by",
    "claimed_by",
    "comment",
    "independence",
    "lease_expires_at",
    "reserved_for",
    "reserved_until",
    "reviewed_by",
];

#[derive(Template)]
#[template(path = "activity/list.html")]
struct ActivityPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    entries: Listing<Activity>,
    actions: Vec<&'static str>,
    is_filtered: bool,
}

pub async fn page(mut visit: Visit) -> Reply {
    visit.prefill(FILTERS);
    let shell = Shell::load(&visit, "activity").await?;
    let filters = visit.form.arguments(&[], FILTERS);
    let is_filtered = !filters.is_empty();
    let entries = Listing::load::<GetActivity>(&mut visit, filters).await?;

    let operations = visit.kernel.registry().operations().iter();
    let writes = operations.filter(|operation| operation.access == Access::Project(Right::Write));
    let mut actions: Vec<_> = writes.map(|operation| operation.name).collect();
    actions.sort_unstable();
    visit.render(&ActivityPage { visit: &visit, shell, entries, actions, is_filtered })
}

#[derive(Template)]
#[template(path = "activity/entry.html")]
struct EntryPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    number: i64,
    entry: ActivityEntry,
}

pub async fn entry_page(visit: Visit) -> Reply {
    let number = visit.param("entry")?;
    let shell = Shell::load(&visit, "activity").await?;
    let entry = visit.run(GetActivityEntry { entry: number }).await?;
    visit.render(&EntryPage { visit: &visit, shell, number, entry })
}

/// What an action reads as, between who did it and to what.
pub fn deed(action: &str) -> String {
    let phrase = match action {
        "create_item" => "created",
        "plan_items" => "planned",
        "update_item" => "updated",
        "delete_item" => "deleted",
        "add_comment" => "commented on",
        "delete_comment" => "deleted a comment on",
        "link_items" => "linked",
        "unlink_items" => "unlinked",
        "claim_next" | "claim_cluster" | "next_cluster" => "claimed",
        "release_item" => "released",
        "bounce" => "bounced",
        "register_agent" => "registered as",
        "create_project" => "created the project",
        "update_project" => "changed the settings of",
        "create_api_key" => "made the key",
        "revoke_api_key" => "revoked the key",
        other => return format!("called {other} on"),
    };
    phrase.to_owned()
}

/// The item that an entry is about, if it has a page.
pub fn item_of(entry: &Activity) -> Option<ItemId> {
    entry.target.parse().ok().filter(|_| entry.action != "delete_item")
}

/// A change, as a line of the list tells it.
pub struct Gist {
    pub field: String,
    pub from: String,
    pub to: String,
}

/// What a reader cares about, the status first. The entry's own page has every change.
pub fn gist(entry: &Activity) -> Vec<Gist> {
    let mut changes: Vec<_> =
        entry.changes.iter().filter(|(field, _)| !BOOKKEEPING.contains(&field.as_str())).collect();
    changes.sort_by_key(|(field, _)| *field != "status");
    let gists = changes.into_iter().map(|(field, Change { from, to })| {
        let describe = |value: &Value| match (field.as_str(), value) {
            ("status", Value::String(status)) => wording::label(status),
            ("priority", Value::Number(level)) => wording::priority(&(level.as_i64().unwrap_or(-1) as i32)).to_owned(),
            ("evidence", Value::Array(receipts)) => text_of(&receipts.iter().map(|one| one["kind"].clone()).collect()),
            _ => text_of(value),
        };
        Gist { field: wording::label(field), from: describe(from), to: describe(to) }
    });
    gists.collect()
}

/// A field's earlier or later value, as text. Empty if it had none.
fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(entries) => entries.iter().map(text_of).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| format!("{name}: {}", text_of(value)));
            fields.collect::<Vec<_>>().join(" · ")
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}
