//! The forms on the Fleet page.

use graphban_contract::{
    ApiError,
    fleet::{AssignRole, CommitAllocation, MintEnrolment, RetireWave, RevokeSeat},
};
use graphban_kernel::Arguments;
use serde_json::json;

use super::{Outcome, fleet_path, show};
use crate::{
    problem::Reply,
    visit::{Visit, redirect},
};

async fn finish(visit: Visit, outcome: Result<Outcome, ApiError>) -> Reply {
    match outcome {
        Ok(outcome) => show(visit, Some(outcome)).await,
        Err(refusal) => show(visit.refused(refusal), None).await,
    }
}

/// The role and the wave stay in the form, for the next seat.
pub async fn issue_seat(visit: Visit) -> Reply {
    let outcome = visit.create::<MintEnrolment>(visit.form.arguments(&["role"], &["wave"])).await;
    finish(visit, outcome.map(Outcome::Issued)).await
}

pub async fn revoke_seat(visit: Visit) -> Reply {
    let outcome = visit.submit::<RevokeSeat>(visit.param_as("seat", "seat_id")).await;
    finish(visit, outcome.map(Outcome::Retired)).await
}

pub async fn retire_wave(visit: Visit) -> Reply {
    // Always sent, even if blank: with no wave, the call retires every seat that this person issued.
    let arguments = Arguments::from_iter([("wave".to_owned(), visit.form.get("retire").into())]);
    let outcome = visit.submit::<RetireWave>(arguments).await;
    finish(visit, outcome.map(Outcome::Retired)).await
}

pub async fn retask(visit: Visit) -> Reply {
    let mut arguments = visit.form.arguments(&["role"], &[]);
    arguments.extend(visit.param_as("agent", "target_agent_id"));
    match visit.submit::<AssignRole>(arguments).await {
        Ok(_) => redirect(visit.next().unwrap_or(&fleet_path(&visit))),
        Err(refusal) => show(visit.refused(refusal), None).await,
    }
}

/// Commits the proposal that the page showed, not one made since.
pub async fn commit(visit: Visit) -> Reply {
    let pairs = visit.form.all("agent").into_iter().zip(visit.form.all("becomes"));
    let mapping = pairs.map(|(agent, role)| json!({ "agent": agent, "role": role })).collect();
    let outcome = visit.submit::<CommitAllocation>(Arguments::from_iter([("mapping".to_owned(), mapping)])).await;
    finish(visit, outcome.map(Outcome::Committed)).await
}
