//! The form that makes an item or edits one. Saving sends only the fields that were edited.

use askama::Template;
use graphban_contract::{
    ErrorCode, ItemId,
    work::{CreateItem, ItemDetails, Status, UpdateItem},
};
use graphban_kernel::Arguments;
use serde_json::json;

use super::parts;
use crate::{
    form::{Form, TheirChange},
    problem::Reply,
    shell::Shell,
    visit::{Visit, redirect},
};

type Stored = fn(&ItemDetails) -> Option<String>;

/// Each field, and how the form shows its stored value.
const FIELDS: [(&str, Stored); 14] = [
    ("title", |details| Some(details.item.title.clone())),
    ("description", |details| Some(details.description.clone())),
    ("touchpoints", |details| Some(details.item.touchpoints.join("\n"))),
    ("blocker", |details| details.item.blocker.clone()),
    ("priority", |details| Some(details.item.priority.to_string())),
    ("effort", |details| Some(details.item.effort.to_string())),
    ("fidelity", |details| Some(details.item.fidelity.to_string())),
    ("tags", |details| Some(details.item.tags.join(", "))),
    ("parent", |details| details.item.parent.as_ref().map(ItemId::to_string)),
    ("assignee", |details| details.item.assignee.clone()),
    ("branch", |details| details.item.branch.clone()),
    ("pr", |details| details.item.pr.as_ref().map(|pr| pr.url.clone())),
    ("github_url", |details| details.item.github_url.clone()),
    ("external_ref", |details| details.item.external_ref.clone()),
];

/// The rest are one line, and a browser drops the line breaks from those.
const MULTILINE: [&str; 3] = ["description", "touchpoints", "blocker"];

#[derive(Template)]
#[template(path = "item/editor.html")]
struct EditorPage<'a> {
    visit: &'a Visit,
    shell: Shell,
    /// `None` for a new item.
    id: Option<ItemId>,
    conflict: Option<Vec<TheirChange>>,
}

fn arguments(form: &Form, is_sent: impl Fn(&str) -> bool) -> Arguments {
    let names = FIELDS.iter().map(|&(name, _)| name).chain(["status", "depends_on"]);
    let value = |name: &str| match name {
        "touchpoints" => json!(form.list(name, '\n')),
        "tags" | "depends_on" => json!(form.list(name, ',')),
        "effort" => json!(form.filled(name).unwrap_or("0")),
        _ => json!(form.get(name)),
    };
    names.filter(|name| is_sent(name)).map(|name| (name.to_owned(), value(name))).collect()
}

pub async fn new_page(mut visit: Visit) -> Reply {
    visit.prefill(&["status", "parent"]);
    visit.form.suggest("status", Status::Backlog);
    visit.form.suggest("priority", 2);
    let shell = Shell::load_for_writing(&visit, "").await?;
    visit.render(&EditorPage { visit: &visit, shell, id: None, conflict: None })
}

pub async fn create(visit: Visit) -> Reply {
    let arguments = arguments(&visit.form, |name| name == "title" || visit.form.filled(name).is_some());
    match visit.create::<CreateItem>(arguments).await {
        Ok(created) => {
            let mut warning = Form::default();
            created.possible_duplicates.iter().for_each(|similar| warning.add("similar", &similar.id));
            redirect(&warning.address(&visit.item_path(&created.item.id)))
        }
        Err(refusal) => new_page(visit.refused(refusal)).await,
    }
}

/// After a refusal, the edited fields keep what was typed and the others catch up with the item.
pub async fn edit_page(mut visit: Visit) -> Reply {
    let id: ItemId = visit.param("item")?;
    let shell = Shell::load_for_writing(&visit, "").await?;
    let details = parts::load(&visit, &id).await?;
    let is_stale = visit.form.filled("version").is_some() && !visit.form.has("version", details.item.version);

    let mut their_changes = Vec::new();
    for (field, stored) in FIELDS {
        let value = stored(&details).unwrap_or_default();
        let value = if MULTILINE.contains(&field) { value } else { value.replace(['\r', '\n'], " ") };
        their_changes.extend(visit.form.offer(field, &value));
    }
    if let Some(refusal) = visit.refusal.as_mut().filter(|refusal| is_stale && refusal.code == ErrorCode::Conflict) {
        refusal.message = format!("not saved: {id} changed while you were editing it");
        refusal.hint.clear();
    }
    visit.form.set("version", details.item.version);
    visit.render(&EditorPage { visit: &visit, shell, id: Some(id), conflict: is_stale.then_some(their_changes) })
}

pub async fn save(visit: Visit) -> Reply {
    let mut arguments = arguments(&visit.form, |name| visit.form.is_edited(name));
    let item_path = visit.item_path(&visit.param("item")?);
    if arguments.is_empty() {
        return redirect(&item_path);
    }
    arguments.extend(visit.form.arguments(&["version"], &[]));
    arguments.extend(visit.param_as("item", "id"));
    match visit.submit::<UpdateItem>(arguments).await {
        Ok(_) => redirect(&item_path),
        Err(refusal) => edit_page(visit.refused(refusal)).await,
    }
}
