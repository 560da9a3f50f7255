//! The operation registry, and the one pipeline that every call goes through.
//!
//! Features register handlers in a [`Registry`]. Adapters pass a [`Request`] to the [`Kernel`].

mod arguments;
mod authentication;
mod caller;
mod context;
mod directives;
mod error;
pub mod fit;
mod gates;
mod jobs;
mod kernel;
pub mod ledger;
mod parking;
mod pipeline;
mod presence;
mod redis_link;
mod registry;
mod replay;
mod schema;
pub mod secrets;
mod signals;
pub mod tokens;
mod unit;

pub use caller::{Agent, Caller, Credential, Key, Proof, Request};
pub use context::{Call, OrgCall, Project, ProjectUnit};
pub use error::{Error, Result};
pub use jobs::Job;
pub use kernel::{Kernel, Settings};
pub use parking::{Park, Queue};
pub use presence::{Note, NoteKind, Presence, Sighting};
pub use redis_link::RedisLink;
pub use registry::{Declared, Registry};
pub use signals::Watch;
pub use unit::Unit;

/// A call's arguments as they arrived.
pub type Arguments = serde_json::Map<String, serde_json::Value>;
