use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Access, Audience, CommentId, Done, Effect, ItemId, Method, Operation, Right, Route, Time, Toolset, limits,
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Comment {
    pub id: CommentId,
    pub author: String,
    pub at: Time,
    pub text: String,
    /// Whether `text` is only the start. `part` with this comment's id reads the rest.
    pub shortened: bool,
}

/// Add a comment to an item.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AddComment {
    pub id: ItemId,
    #[schemars(length(min = 1, max = limits::COMMENT))]
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AddedComment {
    pub id: CommentId,
    pub item_id: ItemId,
    pub author: String,
    pub at: Time,
}

impl Operation for AddComment {
    const NAME: &str = "add_comment";
    const ROUTE: Route = Route(Method::Post, "/api/items/{id}/comments");
    const ACCESS: Access = Access::Project(Right::Write);
    const EFFECT: Effect = Effect::Creates;
    const TOOLSETS: &[Toolset] = Toolset::BOTH;
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = AddedComment;
}

/// Deletes a comment and blanks its text in the ledger. Without `confirm`, the refusal says what would go.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeleteComment {
    pub id: ItemId,
    pub comment_id: CommentId,
    #[serde(default)]
    pub confirm: bool,
}

impl Operation for DeleteComment {
    const NAME: &str = "delete_comment";
    const ROUTE: Route = Route(Method::Delete, "/api/items/{id}/comments/{comment_id}");
    const ACCESS: Access = Access::Project(Right::Write);
    const AUDIENCE: Audience = Audience::People;
    const EFFECT: Effect = Effect::Destroys;
    const METERED: bool = false;
    const ITEM_ARGUMENTS: &[&str] = &["id"];
    type Output = Done;
}
