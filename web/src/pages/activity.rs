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
    "has_child_key",
    "lease_expires_at",
    "reserved_for",
    "reserved_until",
    "retired",
    "reviewed_by",
    "revoked",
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
    let filters = visit.form.arguments(&[], FILTERS);
    let is_filtered = !filters.is_empty();
    let (shell, entries) =
        tokio::join!(Shell::load(&visit, "activity"), Listing::fetch::<GetActivity>(&visit, filters));
    let (shell, entries) = (shell?, visit.or_show_refusal(entries)?.unwrap_or_default());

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
    let (shell, entry) =
        tokio::try_join!(Shell::load(&visit, "activity"), visit.run(GetActivityEntry { entry: number }))?;
    visit.render(&EntryPage { visit: &visit, shell, number, entry })
}

#[derive(PartialEq)]
enum Target {
    Item,
    /// A seat or an attempt. Its id would tell a reader nothing, so it is never shown.
    Unnamed,
    Other,
}

impl Target {
    fn of(name: &str) -> Self {
        match name.parse::<ItemId>() {
            Ok(_) => Self::Item,
            Err(_) if name.starts_with("seat:") || name.starts_with("attempt:") => Self::Unnamed,
            Err(_) => Self::Other,
        }
    }
}

pub fn shows_target(entry: &Activity) -> bool {
    Target::of(&entry.target) != Target::Unnamed
}

/// How many more of its target's kind an entry is about.
pub fn other_targets(entry: &Activity) -> usize {
    let kind = Target::of(&entry.target);
    entry.targets.iter().filter(|name| **name != entry.target && Target::of(name) == kind).count()
}

/// What an action reads as, between who did it and to what.
pub fn deed(entry: &Activity) -> String {
    let phrase = match (entry.action.as_str(), Target::of(&entry.target)) {
        ("register_agent", Target::Item) => "registered, and claimed",
        ("register_agent", Target::Unnamed) => "registered on a seat",
        ("assign_role", Target::Item) => "re-tasked an agent, which released",
        ("commit_allocation", Target::Item) => "committed an allocation, which released",
        ("retire_wave", Target::Item) => "retired a wave, which released",
        ("retire_wave", Target::Unnamed) => match other_targets(entry) {
            0 => "retired a wave of one seat",
            others => return format!("retired a wave of {} seats", others + 1),
        },
        ("revoke_seat", Target::Item) => "revoked a seat, which released",
        ("revoke_seat", Target::Unnamed) => "revoked a seat",
        ("delegate", Target::Unnamed) => "delegated an item",
        ("record_attempt", Target::Unnamed) => "reported a run",
        (action, _) => return usual_deed(action),
    };
    phrase.to_owned()
}

fn usual_deed(action: &str) -> String {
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
        "claim_review" => "began reviewing",
        "sign_off" => "signed off",
        "assign_role" => "re-tasked",
        "commit_allocation" => "committed an allocation, which re-tasked",
        "mint_enrolment" => "issued a seat",
        "create_child_key" => "traded a seat for a child key",
        "revoke_seat" => "revoked the seat of",
        "retire_wave" => "retired the wave of",
        "delegate" => "delegated",
        "record_attempt" => "reported a run on",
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
            ("independence", Value::String(rung)) => {
                rung.parse().map_or(rung.as_str(), |rung| wording::independence(&rung)).to_owned()
            }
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
        Value::Bool(is_on) => if *is_on { "yes" } else { "no" }.to_owned(),
        Value::Number(_) => value.to_string(),
    }
}
