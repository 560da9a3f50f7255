//! A private Postgres and Redis, for the default start and for tests.
//!
//! [`Programs::install`] fetches them from conda-forge once. [`Postgres::start`] and [`Redis::start`] run them as
//! children of this process, each with three entries in the data directory:
//!
//! | Entry | Holds |
//! | --- | --- |
//! | `NAME/` | Its data and its Unix socket. Only the owner can enter, and nothing listens on TCP. |
//! | `NAME.lock` | The lock that keeps a second instance out. |
//! | `NAME.log` | Its output since the last start. |
//!
//! Under root they run as the account `graphban-db` if there is one, and otherwise as `nobody`. That account owns
//! `NAME/` and nothing else, and no existing directory is opened up for it.

mod account;
mod directories;
mod install;
mod postgres;
mod process;
mod programs;
mod redis;
mod slot;
mod socket;

pub use crate::directories::{default_data_dir, shared_programs_dir};
pub use crate::install::install;
pub use crate::postgres::Postgres;
pub use crate::programs::Programs;
pub use crate::redis::Redis;
