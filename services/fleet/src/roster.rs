use graphban_contract::{
    Page,
    fleet::{Agent, AgentState, ListAgents},
};
use graphban_db::sql;
use graphban_kernel::{Call, Presence, Result, fit};
use sea_orm::FromQueryResult;
use uuid::Uuid;

#[derive(FromQueryResult)]
struct Known {
    id: Uuid,
    name: String,
    label: Option<String>,
    holdings: Vec<i32>,
}

pub async fn list_agents(call: &Call, input: ListAgents) -> Result<Page<Agent>> {
    // Redis may be slow, so no connection is held while it is asked.
    call.commit().await?;
    let last_seen = call.kernel.presence().last_seen(call.project.id).await;
    let is_online = |id: &Uuid| last_seen.get(id).is_some_and(|&at| Presence::is_online(at, call.now()));

    // A key counts as an agent of its own only while it holds work or has registered none here.
    let select = sql!(
        "WITH held AS (
             SELECT holder_id AS id, array_agg(number ORDER BY number) AS holdings FROM items
             WHERE project_id = $1 AND holder_id IS NOT NULL AND lease_expires_at > now() GROUP BY holder_id
         ), registered AS (
             SELECT id, name, label, key_id FROM agents WHERE id = ANY ($2 || ARRAY(SELECT id FROM held))
         ), known AS (
             SELECT id, name, label FROM registered
             UNION ALL
             SELECT id, name, NULL FROM api_keys WHERE id = ANY ($2 || ARRAY(SELECT id FROM held))
                 AND (id IN (SELECT id FROM held) OR id NOT IN (SELECT key_id FROM registered))
         )
         SELECT id, name, label, coalesce(holdings, '{}') AS holdings FROM known LEFT JOIN held USING (id) ORDER BY id",
        call.project.id,
        last_seen.keys().copied().filter(is_online).collect::<Vec<_>>(),
    );
    let known: Vec<Known> = call.tx.rows(select).await?;
    let agents = known.into_iter().map(|Known { id, name, label, holdings }| Agent {
        key: name,
        label,
        state: match (is_online(&id), holdings.is_empty()) {
            (false, _) => AgentState::Offline,
            (true, true) => AgentState::Idle,
            (true, false) => AgentState::Working,
        },
        last_seen_at: last_seen.get(&id).copied(),
        holdings: holdings.into_iter().map(|number| call.project.item_id(number)).collect(),
    });
    let mut agents: Vec<Agent> = agents.collect();
    agents.sort_by_key(|agent| agent.state);
    Ok(fit::page_of_all(agents, input.paging, call.reply_bytes()))
}
