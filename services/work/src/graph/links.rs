use graphban_contract::{
    ItemId, LinkId,
    activity::Changes,
    work::{Link, LinkItems, LinkType, UnlinkItems, Unlinked},
};
use graphban_db::{entities::item_link, sql};
use graphban_kernel::{Call, Error, Result, ledger};
use sea_orm::{EntityTrait, IntoActiveModel};
use serde_json::Value;

use super::{cycles, readiness};
use crate::{
    areas::prediction,
    items::{Stored, store, view::check_entry},
};

pub async fn link_items(call: &Call, input: LinkItems) -> Result<Link> {
    check_entry("reason", &input.reason)?;
    let (a, b, known) = between(call, &input.a, &input.b, Some(input.r#type)).await?;
    if let Some(link) = known.into_iter().next() {
        return Ok(view(call, link));
    }
    let link = item_link::Model {
        org_id: call.project.org,
        project_id: call.project.id,
        a: a.number,
        b: b.number,
        r#type: input.r#type,
        id: LinkId::generate(),
        reason: input.reason.filter(|reason| !reason.trim().is_empty()),
    };
    item_link::Entity::insert(link.clone().into_active_model()).exec_without_returning(&call.tx).await?;
    if link.r#type == LinkType::Dependency && is_awaited(call, &a).await? {
        cycles::refuse(call, b.number).await?;
    }
    follow(call, &a, &link, true).await?;
    Ok(view(call, link))
}

pub async fn unlink_items(call: &Call, input: UnlinkItems) -> Result<Unlinked> {
    let (a, _, links) = between(call, &input.a, &input.b, input.r#type).await?;
    for link in &links {
        let delete = sql!(
            "DELETE FROM item_links WHERE project_id = $1 AND a = $2 AND b = $3 AND type = $4",
            call.project.id,
            link.a,
            link.b,
            link.r#type,
        );
        call.tx.run(delete).await?;
        follow(call, &a, link, false).await?;
    }
    Ok(Unlinked { removed: links.len() })
}

/// Takes the project's lock, and returns both items with the links from `a` to `b`, of one type or of all.
async fn between(
    call: &Call,
    a: &ItemId,
    b: &ItemId,
    only: Option<LinkType>,
) -> Result<(Stored, Stored, Vec<item_link::Model>)> {
    if a == b {
        return Err(Error::validation("b", "is the same item as `a`", "name two different items"));
    }
    call.lock_project().await?;
    let (a, b) = (store::find(call, a).await?, store::find(call, b).await?);
    let select = sql!(
        "SELECT * FROM link_ends
         WHERE project_id = $1 AND number = $2 AND other = $3 AND (a = $2 OR type <> 'dependency')
             AND type = ANY ($4)",
        call.project.id,
        a.number,
        b.number,
        only.as_ref().map_or(LinkType::ALL, std::slice::from_ref).iter().map(LinkType::to_string).collect::<Vec<_>>(),
    );
    let links = call.tx.rows(select).await?;
    Ok((a, b, links))
}

/// An item that nothing waits on, or through, can't be in a cycle. That spares a long chain a walk at each new link.
async fn is_awaited(call: &Call, item: &Stored) -> Result<bool> {
    let select = sql!(
        "SELECT EXISTS (SELECT FROM items WHERE project_id = $1 AND parent = $2)
             OR EXISTS (SELECT FROM item_links WHERE project_id = $1 AND b = $2 AND type = 'dependency')",
        call.project.id,
        item.number,
    );
    Ok(item.parent.is_some() || call.tx.value(select).await?)
}

/// What follows from adding or removing a link from `a`.
async fn follow(call: &Call, a: &Stored, link: &item_link::Model, is_added: bool) -> Result<()> {
    if link.r#type == LinkType::Dependency {
        if !a.status.is_closed() {
            readiness::add_dependents(call, vec![link.b], if is_added { 1 } else { -1 }).await?;
        }
        readiness::refresh(call, vec![link.a], Vec::new()).await?;
    }
    prediction::refresh(call, vec![link.a, link.b]).await?;

    let (a, b) = (call.project.item_id(link.a), call.project.item_id(link.b));
    let (field, back) = match link.r#type {
        LinkType::Dependency => ("depends_on".to_owned(), "needed_by".to_owned()),
        other => (format!("{other}_link"), format!("{other}_link")),
    };
    let change = |field: &str, other: &ItemId| -> Changes {
        let other = Value::from(other.to_string());
        if is_added { ledger::change(field, Value::Null, other) } else { ledger::change(field, other, Value::Null) }
    };
    call.record(&a, change(&field, &b));
    call.record(&b, change(&back, &a));
    Ok(())
}

fn view(call: &Call, link: item_link::Model) -> Link {
    let (a, b) = (call.project.item_id(link.a), call.project.item_id(link.b));
    Link { id: link.id, a, b, r#type: link.r#type, reason: link.reason }
}
