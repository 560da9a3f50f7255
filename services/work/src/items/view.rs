//! Items as callers see them.

use graphban_contract::{
    ItemId,
    work::{Fields, Item, ItemRow, ItemSummary, More, PullRequest, Rest},
};
use graphban_kernel::{
    Error, ProjectUnit, Result,
    fit::{self, Part},
};
use serde::Serialize;

use super::Stored;

pub type Parts<'a> = Vec<(&'static str, &'a mut dyn Part)>;

/// An entry of a list is given whole or not at all. This much fits in a reply beside an item's other fields.
pub const ENTRY_BYTES: usize = 9_000;

/// Refuses an entry that no tool's reply could show.
pub fn check_entry(field: &str, entry: &impl Serialize) -> Result<()> {
    if fit::json_bytes(entry) <= ENTRY_BYTES {
        return Ok(());
    }
    Err(Error::validation(field, format!("takes more than {ENTRY_BYTES} bytes"), "put the long text in a comment"))
}

/// The item with nothing shortened.
pub fn whole(unit: &ProjectUnit, stored: Stored) -> Item {
    let is_pinned = stored.live_pin(unit.now()).is_some();
    Item {
        id: unit.project.item_id(stored.number),
        project_id: stored.project_id,
        title: stored.title,
        status: stored.status,
        priority: stored.priority,
        effort: stored.effort,
        fidelity: stored.fidelity,
        tags: stored.tags,
        touchpoints: stored.touchpoints,
        assignee: stored.assignee,
        blocker: stored.blocker,
        parent: stored.parent.map(|number| unit.project.item_id(number)),
        branch: stored.branch,
        pr: stored.pr.map(pull_request),
        github_url: stored.github_url,
        external_ref: stored.external_ref,
        evidence: stored.evidence.0,
        version: stored.version,
        created_at: stored.created_at,
        updated_at: stored.updated_at,
        claimed_by: stored.claimed_by,
        lease_expires_at: stored.lease_expires_at,
        built_by: stored.built_by,
        reviewed_by: stored.reviewed_by,
        independence: stored.independence,
        bounce_reason: stored.bounce_reason,
        reserved_for: stored.reserved_for.filter(|_| is_pinned),
        reserved_until: stored.reserved_until.filter(|_| is_pinned),
        more: More::new(),
    }
}

fn pull_request(url: String) -> PullRequest {
    let after_pull = url.split_once("/pull/").and_then(|(_, rest)| rest.split(['/', '#', '?']).next());
    PullRequest { number: after_pull.and_then(|number| number.parse().ok()), url }
}

/// The item as the main thing in a reply.
pub fn item(unit: &ProjectUnit, stored: Stored) -> Item {
    within(unit, stored, unit.reply_bytes() / 2)
}

pub fn within(unit: &ProjectUnit, stored: Stored, bytes: usize) -> Item {
    let mut item = whole(unit, stored);
    let excess = fit::json_bytes(&item).saturating_sub(bytes);
    for (part, kept) in fit::shorten(long_parts(&mut item), excess) {
        item.more.insert(part.to_owned(), rest(&item.id, part, kept));
    }
    item
}

/// The fields of an item that can outgrow a reply.
pub fn long_parts(item: &mut Item) -> Parts<'_> {
    let mut parts: Parts<'_> = vec![
        ("tags", &mut item.tags),
        ("touchpoints", &mut item.touchpoints),
        ("blocker", &mut item.blocker),
        ("evidence", &mut item.evidence),
        ("bounce_reason", &mut item.bounce_reason),
        ("branch", &mut item.branch),
        ("github_url", &mut item.github_url),
    ];
    if let Some(pr) = &mut item.pr {
        parts.push(("pr", &mut pr.url));
    }
    parts
}

pub fn rest(id: &ItemId, part: &str, offset: usize) -> Rest {
    Rest { offset, call: format!("get_item_details(id={id}, part={part}, offset={offset})") }
}

pub fn summary(unit: &ProjectUnit, stored: Stored) -> ItemSummary {
    ItemSummary { id: unit.project.item_id(stored.number), title: stored.title, status: stored.status }
}

pub fn row(unit: &ProjectUnit, stored: Stored, fields: Fields) -> ItemRow {
    match fields {
        Fields::Compact => ItemRow::Compact(summary(unit, stored)),
        Fields::Full => ItemRow::Full(Box::new(item(unit, stored))),
    }
}
