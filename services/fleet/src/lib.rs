//! The agents that share a project.

mod register;
mod roster;

use graphban_kernel::Registry;

pub fn register(registry: &mut Registry) {
    registry.add(register::register_agent).add(roster::list_agents);
}
