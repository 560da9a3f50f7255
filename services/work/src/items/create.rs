//! `create_item` and `plan_items`: from what was asked to checked drafts.

use std::collections::{HashMap, HashSet};

use graphban_contract::{
    ItemId,
    work::{CreateItem, CreatedItem, Fidelity, ItemSummary, Plan, PlanItems, PlannedItem, Status},
};
use graphban_db::sql;
use graphban_domain::titles;
use graphban_kernel::{Call, Error, Result};
use sea_orm::FromQueryResult;

use super::{
    Stored, fields,
    insert::{self, Draft, Reference},
    keys::{self, Stage},
    moves, view,
};
use crate::review::sabotage;

/// The entries of a plan, by ref.
type Refs = HashMap<String, usize>;

pub async fn create_item(call: &Call, input: CreateItem) -> Result<CreatedItem> {
    let draft = draft(call, input, None, None).await?;
    let possible_duplicates = possible_duplicates(call, &draft.item.title).await?;
    let item = insert::insert(call, vec![draft]).await?.remove(0);
    Ok(CreatedItem { item: view::item(call, item), possible_duplicates })
}

pub async fn plan_items(call: &Call, input: PlanItems) -> Result<Plan> {
    let mut refs = Refs::new();
    let mut external_refs = HashSet::new();
    for (index, entry) in input.items.iter().enumerate() {
        let repeats = |field: &str, value: &str| {
            let problem = format!("repeats {value:?}");
            Error::validation(&format!("items[{index}].{field}"), problem, format!("give each entry its own {field}"))
        };
        if refs.insert(entry.r#ref.clone(), index).is_some() {
            return Err(repeats("ref", &entry.r#ref));
        }
        let external_ref = entry.item.fields.external_ref.as_deref().filter(|text| !fields::is_blank(text));
        if let Some(repeated) = external_ref.filter(|&text| !external_refs.insert(text)) {
            return Err(repeats("external_ref", repeated));
        }
    }

    let mut drafts = Vec::new();
    let mut names = Vec::new();
    for entry in input.items {
        let drafted = draft(call, entry.item, Some(entry.r#ref.clone()), Some(&refs)).await;
        drafts.push(drafted.map_err(|error| error.within(format_args!("entry {:?}", entry.r#ref)))?);
        names.push(entry.r#ref);
    }
    let items = insert::insert(call, drafts).await?;
    let created =
        names.into_iter().zip(items).map(|(r#ref, item)| PlannedItem { r#ref, id: call.project.item_id(item.number) });
    Ok(Plan { created: created.collect() })
}

async fn draft(call: &Call, input: CreateItem, name: Option<String>, refs: Option<&Refs>) -> Result<Draft> {
    let CreateItem { title, fields: mut given, depends_on } = input;
    let status = given.status.unwrap_or(Status::Backlog);
    if !status.is_unstarted() && !call.caller.is_person() {
        return Err(Error::unauthorized(
            format!("an agent can't create an item as {status}"),
            "create it in backlog, next or blocked, and then claim it",
        ));
    }
    let parent = given.parent.take().filter(|text| !fields::is_blank(text));
    let description = given.description.take().unwrap_or_default();
    let mut item = blank(call, title);
    fields::apply(call, &mut item, given)?;
    moves::request(call, &mut item, status).await?;
    sabotage::remember_effort(&mut item);
    Ok(Draft {
        name,
        item,
        description,
        parent: parent.map(|text| reference(call, "parent", &text, refs)).transpose()?,
        depends_on: depends_on.iter().map(|text| reference(call, "depends_on", text, refs)).collect::<Result<_>>()?,
    })
}

fn reference(call: &Call, field: &str, text: &str, refs: Option<&Refs>) -> Result<Reference> {
    if let Some(&index) = refs.and_then(|refs| refs.get(text)) {
        return Ok(Reference::Entry(index));
    }
    match (text.parse::<ItemId>(), refs) {
        (Ok(id), _) if id.tag == call.project.tag => Ok(Reference::Item(id.number)),
        (Ok(id), None) => Err(Error::no_such_item(&id)),
        (Err(error), None) => {
            Err(Error::validation(field, format_args!("is wrong: {error}"), "find the id with search_items"))
        }
        // A ref such as "step-2" looks like an id from another project.
        (_, Some(_)) => Err(Error::validation(
            field,
            format_args!("names {text:?}, which is neither a ref in this plan nor an id in {}", call.project.tag),
            "check its spelling against the entries' refs",
        )),
    }
}

fn blank(call: &Call, title: String) -> Stored {
    let now = call.now();
    Stored {
        org_id: call.project.org,
        project_id: call.project.id,
        number: 0,
        title,
        status: Status::Backlog,
        status_since: now,
        priority: 2,
        effort: 0,
        fidelity: Fidelity::Low,
        tags: Vec::new(),
        touchpoints: Vec::new(),
        areas: Vec::new(),
        assignee: None,
        blocker: None,
        parent: None,
        ancestors: Vec::new(),
        branch: None,
        pr: None,
        github_url: None,
        external_ref: None,
        evidence: Default::default(),
        version: 1,
        created_at: now,
        updated_at: now,
        holder_id: None,
        claimed_by: None,
        lease_expires_at: None,
        lease_seconds: None,
        builders: Default::default(),
        built_by: None,
        reviewed_by: None,
        independence: None,
        has_runs: false,
        needs_sabotage: false,
        bounces: 0,
        bounce_reason: None,
        reserved_for_id: None,
        reserved_for: None,
        reserved_until: None,
        waiting: false,
    }
}

#[derive(FromQueryResult)]
struct Titled {
    number: i32,
    title: String,
    status: Status,
}

/// Reads only the newest few items under each key, so that it costs the same in a project of any size.
async fn possible_duplicates(call: &Call, title: &str) -> Result<Vec<ItemSummary>> {
    let select = sql!(
        "SELECT number, title, status FROM items WHERE project_id = $1 AND number = ANY (ARRAY(
             SELECT hit.number FROM unnest($3) wanted, LATERAL (
                 SELECT number FROM item_keys WHERE project_id = $1 AND stage = $2 AND key = wanted
                 ORDER BY number DESC LIMIT 5
             ) hit
         ))",
        call.project.id,
        Stage::Building as i16,
        keys::title_keys(title).collect::<Vec<_>>(),
    );
    let candidates: Vec<Titled> = call.tx.rows(select).await?;
    let mut alike: Vec<_> =
        candidates.into_iter().filter_map(|other| Some((titles::likeness(title, &other.title)?, other))).collect();
    alike.sort_by(|(a, first), (b, second)| b.total_cmp(a).then(first.number.cmp(&second.number)));
    let summary = |Titled { number, title, status }| ItemSummary { id: call.project.item_id(number), title, status };
    Ok(alike.into_iter().take(3).map(|(_, other)| summary(other)).collect())
}
