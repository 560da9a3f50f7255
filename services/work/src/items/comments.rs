use graphban_contract::{
    CommentId, Done,
    work::{AddComment, AddedComment, DeleteComment},
};
use graphban_db::entities::comment;
use graphban_kernel::{
    Call, Error, ProjectUnit, Result,
    ledger::{self, Purge},
};
use sea_orm::{ColumnTrait, Condition, EntityTrait, IntoActiveModel, QueryFilter};
use serde_json::Value;

use super::{edit::Edit, store};

pub async fn add_comment(call: &Call, input: AddComment) -> Result<AddedComment> {
    let item = store::find(call, &input.id).await?;
    let id = append(call, item.number, input.text).await?;
    Ok(AddedComment { id, item_id: input.id, author: call.caller.name().to_owned(), at: call.now() })
}

pub async fn append(call: &Call, number: i32, text: String) -> Result<CommentId> {
    let id = CommentId::generate();
    let comment = comment::Model {
        org_id: call.project.org,
        project_id: call.project.id,
        number,
        at: call.now(),
        id,
        author: call.caller.name().to_owned(),
        person_id: call.caller.person,
        text,
    };
    comment::Entity::insert(comment.into_active_model()).exec_without_returning(&call.tx).await?;
    call.record(call.project.item_id(number), ledger::change("comment", Value::Null, id.to_string()));
    Ok(id)
}

fn one(unit: &ProjectUnit, number: i32, id: CommentId) -> Condition {
    Condition::all()
        .add(comment::Column::ProjectId.eq(unit.project.id))
        .add(comment::Column::Number.eq(number))
        .add(comment::Column::Id.eq(id))
}

pub async fn find(unit: &ProjectUnit, number: i32, id: CommentId) -> Result<comment::Model> {
    let found = comment::Entity::find().filter(one(unit, number, id)).one(&unit.tx).await?;
    found.ok_or_else(|| {
        let message = format!("{} has no such comment", unit.project.item_id(number));
        Error::not_found(message, "get_item_details lists its comments")
    })
}

pub async fn delete_comment(call: &Call, input: DeleteComment) -> Result<Done> {
    call.lock_project().await?;
    let mut edit = Edit::of(store::lock(call, &input.id).await?);
    let comment = find(call, edit.item.number, input.comment_id).await?;
    if !input.confirm {
        return Err(Error::unconfirmed(format_args!(
            "{}'s comment on {}, and its text in the ledger",
            comment.author, input.id
        )));
    }
    comment::Entity::delete_many().filter(one(call, comment.number, comment.id)).exec(&call.tx).await?;

    // The reason for a bounce or a release is a comment and a field. Clearing the blocker would free the item.
    if edit.item.bounce_reason.as_ref() == Some(&comment.text) {
        edit.item.bounce_reason = None;
    }
    if edit.item.blocker.as_ref() == Some(&comment.text) {
        edit.item.blocker = Some("(the reason was deleted)".to_owned());
    }
    if edit.item != edit.before {
        edit.item.version += 1;
        edit.save_quietly(call).await?;
    }
    let target = input.id.to_string();
    let (id, fields) = (&comment.id.to_string(), &["blocker", "bounce_reason"]);
    ledger::purge(call, Purge::Text { project: call.project.id, target: &target, id, text: &comment.text, fields })
        .await?;
    call.record(target, ledger::change("comment", comment.id.to_string(), Value::Null));
    Ok(Done {})
}
