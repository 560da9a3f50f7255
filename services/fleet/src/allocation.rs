use std::collections::HashSet;

use graphban_contract::{
    AgentRole, Role,
    fleet::{Allocation, Placement, ProposeAllocation},
};
use graphban_domain::allocation::{self, Member, Post};
use graphban_kernel::{Call, Result, fit};
use graphban_work::for_fleet;

use crate::{agents, roster};

const ITEMS_LISTED: usize = 20;

pub async fn propose_allocation(call: &Call, ProposeAllocation { paging }: ProposeAllocation) -> Result<Allocation> {
    let online: Vec<_> =
        roster::read(call).await?.into_iter().filter(|member| member.key.is_none() && member.is_active()).collect();
    let busy: HashSet<_> =
        online.iter().filter(|member| member.live_leases().next().is_some()).map(|member| member.id).collect();
    let agents = agents::load(call, online.iter().map(|member| member.id).collect()).await?;
    let clusters = for_fleet::unreserved_clusters(call).await?;

    let member = |agent: &agents::Agent| Member {
        post: post(agent.role),
        // A delegated worker is spoken for, also while its item is in review.
        holds_work: busy.contains(&agent.id.0) || (agent.bound_item.is_some() && agent.role == AgentRole::Worker),
        may_work: agent.ceiling().contains(&Role::Worker) && agent.bound_item.is_none(),
        may_review: agent.ceiling().contains(&Role::Reviewer),
        vendor: agent.declared("vendor"),
    };
    let members: Vec<Member> = agents.iter().map(member).collect();
    let placements = allocation::propose(&members, clusters.len());
    let items = |cluster: usize| {
        clusters[cluster].iter().take(ITEMS_LISTED).map(|&number| call.project.item_id(number)).collect()
    };
    let mut mapping: Vec<Placement> = (agents.into_iter().zip(placements))
        .map(|(agent, placed)| Placement {
            agent: agent.name,
            role: role(placed.post),
            current_role: agent.role,
            cluster: placed.cluster.map(items),
        })
        .collect();
    mapping.sort_by_key(|placement| placement.role == placement.current_role);

    let count = |role| mapping.iter().filter(|placement| placement.role == role).count();
    let (workers, reviewers) = (count(AgentRole::Worker), count(AgentRole::Reviewer));
    let changes = mapping.iter().filter(|placement| placement.role != placement.current_role).count();
    let rationale = match mapping.len() {
        0 => "No registered agent is online.".to_owned(),
        online => format!(
            "Online agents: {online}. Free clusters: {}. Each free cluster gets one worker, and among several agents one \
             is kept for review, as are those left over. Planners, all-in-one agents and agents with work keep their \
             role. Roles that would change: {changes}.",
            clusters.len(),
        ),
    };
    let page = fit::page_of_all(mapping, paging, call.reply_bytes());
    Ok(Allocation { workers, reviewers, mapping: page.results, total: page.total, has_more: page.has_more, rationale })
}

fn post(role: AgentRole) -> Post {
    match role {
        AgentRole::Worker => Post::Worker,
        AgentRole::Reviewer => Post::Reviewer,
        AgentRole::Planner => Post::Planner,
        AgentRole::AllInOne => Post::AllInOne,
    }
}

fn role(post: Post) -> AgentRole {
    match post {
        Post::Worker => AgentRole::Worker,
        Post::Reviewer => AgentRole::Reviewer,
        Post::Planner => AgentRole::Planner,
        Post::AllInOne => AgentRole::AllInOne,
    }
}
