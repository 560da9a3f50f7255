//! One sentence on why an agent is idle or stuck.

use chrono::TimeDelta;
use graphban_contract::{AgentRole, fleet::AgentState};
use graphban_kernel::{Call, Note};

use crate::roster::{Held, Member, Trouble};

/// An answer older than this no longer explains what an agent is doing.
const RECENT: TimeDelta = TimeDelta::minutes(3);

pub struct Clues<'a> {
    pub has_directive: bool,
    pub refusal: Option<&'a Note>,
    pub empty_claim: Option<&'a Note>,
}

/// `None` while all is well.
pub fn explain(call: &Call, member: &Member, clues: &Clues) -> Option<String> {
    let now = call.now();
    let is_offline = member.state == AgentState::Offline;
    let silence = member.last_call.map_or("a long time".to_owned(), |last| roughly(now - last.at));
    let [refusal, empty_claim] =
        [clues.refusal, clues.empty_claim].map(|note| note.filter(|note| now - note.at < RECENT));
    let refused = |note: &Note| format!("Its call to {} was refused: {}.", note.tool, note.text);
    let id = |lease: &Held| call.project.item_id(lease.number);
    Some(match (member.trouble(), refusal, empty_claim) {
        (Some(Trouble::SilentWith(lease)), ..) => {
            format!("Silent for {silence}, and holds {} for another {}.", id(lease), roughly(lease.expires_at - now))
        }
        (Some(Trouble::Lapsed(lease)), ..) => {
            format!("Its lease on {} lapsed {} ago.", id(lease), roughly(now - lease.expires_at))
        }
        (Some(Trouble::Refused), ..) => refusal.map_or("Its last call was refused.".to_owned(), refused),
        _ if member.is_retired && is_offline => "Retired.".to_owned(),
        _ if member.is_retired => "Retired, but its process may still be running.".to_owned(),
        _ if is_offline => format!("Silent for {silence}."),
        _ if clues.has_directive => format!("Hears on its next call that its role is now {}.", member.role),
        _ if member.state != AgentState::Idle => return None,
        (_, Some(note), _) if empty_claim.is_none_or(|empty| empty.at < note.at) => refused(note),
        (.., Some(note)) => format!("Found nothing to claim: {}.", note.text),
        _ if member.role == AgentRole::Planner => return None,
        _ => "Holds nothing, and is not asking for work.".to_owned(),
    })
}

fn roughly(span: TimeDelta) -> String {
    match span.num_seconds() {
        seconds @ ..120 => format!("{seconds} s"),
        ..7_200 => format!("{} min", span.num_minutes()),
        _ => format!("{} h", span.num_hours()),
    }
}
