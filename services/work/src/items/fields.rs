//! The fields that creating and updating set alike.

use graphban_contract::work::ItemFields;
use graphban_db::sql;
use graphban_domain::areas;
use graphban_kernel::{Call, Error, Result};
use url::Url;

use super::{Stored, evidence};

/// Sets the fields given, except `description`, `status` and `parent`, which have consequences of their own.
pub fn apply(call: &Call, item: &mut Stored, fields: ItemFields) -> Result<()> {
    item.priority = fields.priority.unwrap_or(item.priority);
    item.effort = fields.effort.unwrap_or(item.effort);
    item.fidelity = fields.fidelity.unwrap_or(item.fidelity);
    if let Some(tags) = fields.tags {
        item.tags = tags;
    }
    if let Some(touchpoints) = fields.touchpoints {
        set_touchpoints(item, "touchpoints", touchpoints)?;
    }
    set_or_clear(&mut item.assignee, fields.assignee);
    set_or_clear(&mut item.blocker, fields.blocker);
    set_or_clear(&mut item.branch, fields.branch);
    set_or_clear(&mut item.external_ref, fields.external_ref);
    set_or_clear(&mut item.pr, web_address("pr", fields.pr)?);
    set_or_clear(&mut item.github_url, web_address("github_url", fields.github_url)?);
    evidence::add(call, item, fields.evidence.unwrap_or_default())
}

pub fn set_touchpoints(item: &mut Stored, field: &str, touchpoints: Vec<String>) -> Result<()> {
    if touchpoints != item.touchpoints {
        item.areas = areas::normalise(&touchpoints)
            .map_err(|error| Error::validation(field, format_args!("is wrong: {error}"), error.hint()))?;
        item.touchpoints = touchpoints;
    }
    Ok(())
}

pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn set_or_clear(field: &mut Option<String>, given: Option<String>) {
    if let Some(text) = given {
        *field = (!is_blank(&text)).then_some(text);
    }
}

/// These become links in pages, so no other scheme is stored.
fn web_address(field: &str, given: Option<String>) -> Result<Option<String>> {
    match &given {
        Some(text)
            if !is_blank(text) && !Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) =>
        {
            Err(Error::validation(field, "must be an http or https address", "send the full URL, or \"\" to clear it"))
        }
        _ => Ok(given),
    }
}

/// Names the item that already has one of these references. A unique index settles races.
pub async fn refuse_taken_refs(call: &Call, external_refs: Vec<String>) -> Result<()> {
    if external_refs.is_empty() {
        return Ok(());
    }
    let select = sql!(
        "SELECT * FROM items WHERE project_id = $1 AND external_ref = ANY ($2) LIMIT 1",
        call.project.id,
        external_refs
    );
    let Some(owner) = call.tx.row::<Stored>(select).await? else { return Ok(()) };
    let id = call.project.item_id(owner.number);
    Err(Error::conflict(
        format!("{id} already has the external_ref {:?}", owner.external_ref.unwrap_or_default()),
        format!("update {id}, or use another reference"),
    ))
}
