//! Waves, and the prompt that goes with a seat.

use std::collections::BTreeMap;

use graphban_contract::{
    Role,
    fleet::{Enrolment, Fleet, HEARTBEAT_INTERVAL_SECONDS, SeatState},
};

#[derive(Default)]
pub struct Wave {
    pub name: String,
    pub agents: usize,
    pub unused_seats: usize,
}

/// Those that have something left to retire. The list of seats is cut short, so the agents name theirs too.
pub fn waves(fleet: &Fleet) -> Vec<Wave> {
    let mut waves: BTreeMap<&String, Wave> = BTreeMap::new();
    for name in fleet.agents.iter().filter(|agent| !agent.retired).filter_map(|agent| agent.wave.as_ref()) {
        waves.entry(name).or_default().agents += 1;
    }
    for seat in fleet.seats.iter().filter(|seat| matches!(seat.state, SeatState::Unused | SeatState::Consumed)) {
        if let Some(name) = &seat.wave {
            waves.entry(name).or_default().unused_seats += usize::from(seat.state == SeatState::Unused);
        }
    }
    waves.into_iter().map(|(name, wave)| Wave { name: name.clone(), ..wave }).collect()
}

/// What to tell an agent that is already connected.
pub fn prompt(seat: &Enrolment, project: &str) -> String {
    let duty = match seat.role {
        Role::Worker => {
            "Then repeat: call claim_cluster, build what its brief asks on a branch of your own, and hand each item \
             over with update_item (status review, the branch, and evidence)."
        }
        Role::Reviewer => {
            "Then repeat: call claim_review, check the branch against the item and run its tests, and call sign_off \
             with evidence or bounce with what must change."
        }
        Role::Planner => {
            "Then plan the work with plan_items, watch it with fleet_status, and hand items out with delegate."
        }
    };
    format!(
        "You are a {} in the Graphban project {project}. Call register_agent with project_id \"{project}\", \
         enrolment_code \"{}\" and your vendor and model in capabilities. Pass the agent_id that it returns on every \
         later call.\n\n{duty} Call heartbeat every {HEARTBEAT_INTERVAL_SECONDS} seconds, and follow any directive \
         in a reply.",
        seat.role, seat.enrolment_code,
    )
}
