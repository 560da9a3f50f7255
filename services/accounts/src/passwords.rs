//! Argon2id. Each function commits first, so that no connection or lock is held while it waits and works.

use anyhow::Context;
use argon2::{Argon2, PasswordHasher, PasswordVerifier, password_hash};
use graphban_kernel::{Result, Unit};
use tokio::sync::Semaphore;

/// A hash takes 19 MB, so this bounds the memory that a burst of sign-ins can take.
static HASHING: Semaphore = Semaphore::const_new(2);

pub(crate) async fn hash(unit: &Unit, password: String) -> Result<String> {
    in_turn(unit, move |argon2| Ok(argon2.hash_password(password.as_bytes())?.to_string())).await
}

/// With nothing stored it does the same work, so that time doesn't tell whether an account exists.
pub(crate) async fn matches(unit: &Unit, password: String, stored: Option<String>) -> Result<bool> {
    let Some(stored) = stored else { return hash(unit, password).await.map(|_| false) };
    in_turn(unit, move |argon2| match argon2.verify_password(password.as_bytes(), stored.as_str()) {
        Err(password_hash::Error::PasswordInvalid) => Ok(false),
        verified => verified.map(|()| true),
    })
    .await
}

async fn in_turn<T: Send + 'static>(
    unit: &Unit,
    work: impl FnOnce(Argon2) -> password_hash::Result<T> + Send + 'static,
) -> Result<T> {
    unit.commit().await?;
    let turn = HASHING.acquire().await.context("the semaphore is never closed")?;
    let working = tokio::task::spawn_blocking(move || {
        // Held by the thread, which goes on even if the caller hangs up.
        let _turn = turn;
        work(Argon2::default())
    });
    Ok(working.await.context("hashing a password panicked")?.context("could not hash a password")?)
}
