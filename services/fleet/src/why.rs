//! One sentence on why an agent is idle or stuck.

use chrono::TimeDelta;
use graphban_contract::{AgentRole, Time, fleet::AgentState};
use graphban_kernel::Note;

use crate::roster::Member;

/// An answer older than this no longer explains what an agent is doing.
const RECENT: TimeDelta = TimeDelta::minutes(3);

pub struct Clues<'a> {
    pub has_directive: bool,
    pub refusal: Option<&'a Note>,
    pub empty_claim: Option<&'a Note>,
}

pub enum Why {
    Fine,
    Idle(String),
    /// It will get no further, or holds others up, until someone acts or a lease runs out.
    Stuck(String),
}

pub fn explain(member: &Member, clues: &Clues, now: Time) -> Why {
    let is_offline = member.state == AgentState::Offline;
    let silence = member.last_seen.map_or("a long time".to_owned(), |at| roughly(now - at));
    if member.is_retired {
        return Why::Idle(
            if is_offline { "Retired." } else { "Retired, but its process may still be running." }.to_owned(),
        );
    }
    if let Some(lease) = member.live_leases().next().filter(|_| is_offline) {
        return Why::Stuck(format!(
            "Silent for {silence}, and holds {} for another {}.",
            lease.id,
            roughly(lease.expires_at - now)
        ));
    }
    if let Some(lease) = member.leases.iter().find(|lease| lease.lapsed) {
        return Why::Stuck(format!("Its lease on {} lapsed {} ago.", lease.id, roughly(now - lease.expires_at)));
    }
    if is_offline {
        return Why::Idle(format!("Silent for {silence}."));
    }

    let [refusal, empty_claim] =
        [clues.refusal, clues.empty_claim].map(|note| note.filter(|note| now - note.at < RECENT));
    let refused = |note: &Note| format!("Its call to {} was refused: {}.", note.tool, note.text);
    match (refusal, empty_claim) {
        (Some(note), _) if Some(note.at) >= member.last_seen => Why::Stuck(refused(note)),
        _ if clues.has_directive => Why::Idle(format!("Hears on its next call that its role is now {}.", member.role)),
        _ if member.state != AgentState::Idle => Why::Fine,
        (Some(note), _) if empty_claim.is_none_or(|empty| empty.at < note.at) => Why::Idle(refused(note)),
        (_, Some(note)) => Why::Idle(format!("Found nothing to claim: {}.", note.text)),
        _ if member.role == AgentRole::Planner => Why::Fine,
        _ => Why::Idle("Holds nothing, and is not asking for work.".to_owned()),
    }
}

fn roughly(span: TimeDelta) -> String {
    match span.num_seconds() {
        seconds @ ..120 => format!("{seconds} s"),
        ..7_200 => format!("{} min", span.num_minutes()),
        _ => format!("{} h", span.num_hours()),
    }
}
