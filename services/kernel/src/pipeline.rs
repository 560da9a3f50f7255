//! The one way from a request to a reply: authenticate, authorise, validate, replay or run, record, commit, wake.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use graphban_contract::{Access, ApiError, Operation, ProjectId, Right};
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    Arguments, Call, Caller, Declared, Error, Kernel, Request, Result, Unit, Watch, arguments,
    authority::{self, Names},
    context::{Admitted, Context},
    ledger::{Actor, Draft},
    replay::Replay,
    unit::Parking,
};

/// How often a call that lost a race is run before the caller is asked to retry.
const ATTEMPTS: u32 = 8;
/// How often a parked call looks by itself, in case a wake-up was lost.
const SLOW_POLL: Duration = Duration::from_secs(5);

/// A call as the adapter handed it in, with its arguments checked.
struct Incoming<'a> {
    request: &'a Request,
    operation: &'a Declared,
    names: Names,
    /// Bad arguments are reported only to a caller who passes the gates.
    arguments: Result<Value, ApiError>,
}

struct Reply {
    value: Value,
    parked: Option<(ProjectId, Parking)>,
}

impl Kernel {
    pub async fn call(&self, request: &Request, operation: &Declared, arguments: Arguments) -> Result<Value, ApiError> {
        let incoming = Incoming::new(request, operation, arguments);
        self.run_until_answered(&incoming).await.map_err(|error| error.report(operation.name))
    }

    /// Calls `O` with arguments that are still text, as from a form.
    pub async fn submit<O: Operation>(&self, request: &Request, arguments: Arguments) -> Result<O::Output, ApiError> {
        let internal = |cause: anyhow::Error| Error::Internal(cause).report(O::NAME);
        let operation = self.registry().get(O::NAME).context("the operation is not registered").map_err(internal)?;
        serde_json::from_value(self.call(request, operation, arguments).await?).map_err(|error| internal(error.into()))
    }

    /// Calls `O` in `project`, which is an id or a tag.
    pub async fn run<O: Operation>(
        &self,
        request: &Request,
        project: Option<&str>,
        input: O,
    ) -> Result<O::Output, ApiError> {
        let arguments = serde_json::to_value(input).and_then(serde_json::from_value);
        let mut arguments: Arguments = arguments.map_err(|error| Error::from(error).report(O::NAME))?;
        arguments.extend(project.map(|project| ("project_id".to_owned(), project.into())));
        self.submit::<O>(request, arguments).await
    }

    /// Authenticates a request that calls no operation, such as one for the tool list.
    pub async fn identify(&self, request: &Request) -> Result<Caller, ApiError> {
        let unit = Unit::new(self, request.origin, request.address, Draft::new("identify", false));
        let identified = async {
            let standing = authority::authenticate(&unit, &request.credential, &Names::default()).await?;
            unit.commit().await?;
            self.note_presence(&unit, &standing.caller, standing.project.map(|project| project.id));
            Ok(standing.caller)
        };
        identified.await.map_err(|error: Error| error.report("identify"))
    }

    async fn run_until_answered(&self, incoming: &Incoming<'_>) -> Result<Value> {
        let began = Instant::now();
        let mut reply = self.run_until_no_race(incoming).await?;
        let Some((project, _)) = reply.parked else { return Ok(reply.value) };

        // A new watch starts out woken, which covers work that arrived since the first look.
        let mut watch: Watch = self.signals().watch_work(project);
        while let Some((_, parking)) = reply.parked {
            let deadline = began + parking.patience;
            let look_at = Instant::now() + parking.look_again_in.unwrap_or(SLOW_POLL).min(SLOW_POLL);
            let woken = async {
                let _ = tokio::time::timeout_at(look_at, watch.changed()).await;
                watch.turn().await
            };
            let _turn = tokio::select! {
                biased;
                () = self.stopping().cancelled() => break,
                () = tokio::time::sleep_until(deadline) => break,
                turn = woken => turn,
            };
            reply = self.run_until_no_race(incoming).await?;
        }
        Ok(reply.value)
    }

    async fn run_until_no_race(&self, incoming: &Incoming<'_>) -> Result<Reply> {
        let Incoming { request, operation, .. } = incoming;
        let mut attempt = 1;
        loop {
            let entry = Draft::new(operation.name, operation.metered);
            let unit = Arc::new(Unit::new(self, request.origin, request.address, entry));
            match self.attempt(&unit, incoming).await {
                Err(Error::Race(cause)) if attempt < ATTEMPTS && !unit.state().has_committed_a_change => {
                    tracing::debug!(operation = operation.name, attempt, "lost a race: {cause}");
                    attempt += 1;
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(&self, unit: &Arc<Unit>, incoming: &Incoming<'_>) -> Result<Reply> {
        let Incoming { request, operation, names, .. } = incoming;
        let mut admitted = Admitted { unit: Arc::clone(unit), caller: None, project: None };
        let mut has_leases_due = false;
        if operation.access != Access::Public {
            let standing = authority::authenticate(unit, &request.credential, names).await?;
            self.note_presence(unit, &standing.caller, standing.project.as_ref().map(|project| project.id));
            authority::authorise(operation, &standing, names)?;
            unit.state().entry.actor = Some(Actor::of(&standing.caller));
            has_leases_due = standing.has_leases_due;
            (admitted.caller, admitted.project) = (Some(standing.caller), standing.project);
        }

        let arguments = incoming.arguments.as_ref().map_err(Clone::clone)?;
        let handler = (operation.start)(admitted.clone(), arguments)?;

        let in_project = matches!(operation.access, Access::Project(_));
        if admitted.project.is_none() && (in_project || names.project.is_some()) {
            return Err(names.no_project());
        }
        let project = admitted.project.as_ref().map(|project| project.id).filter(|_| in_project);
        unit.state().entry.project = project;

        // Locks are taken in one order: the replay's row, the project, then other rows.
        let replay = admitted.caller.as_ref().and_then(|caller| Replay::of(operation, caller, project, arguments));
        let first_reply = match &replay {
            Some(replay) => replay.begin(&unit.tx).await?,
            None => None,
        };
        if has_leases_due
            && let Some(renew) = &self.registry().renew_leases
            && let Some(call) = Call::narrow(admitted).filter(|call| call.project.access >= Right::Write)
        {
            renew(call, names.item.clone()).await?;
        }
        let value = match first_reply {
            Some(value) => value,
            None => {
                let value = handler.await?;
                if let Some(replay) = replay {
                    replay.store(&unit.tx, &value).await?;
                }
                value
            }
        };
        unit.commit().await?;
        let parked = project.zip(unit.state().parking);
        Ok(Reply { value, parked })
    }

    fn note_presence(&self, unit: &Unit, caller: &Caller, project: Option<ProjectId>) {
        if let Some(project) = project.filter(|_| !caller.is_person())
            && self.presence().note(project, caller.id(), unit.now())
        {
            self.signals().announce(project, false);
        }
    }
}

impl<'a> Incoming<'a> {
    fn new(request: &'a Request, operation: &'a Declared, arguments: Arguments) -> Self {
        // Read before validation, since the gates come first. What isn't a name here is refused there.
        let text = |name: &str| {
            let text = arguments.get(name)?.as_str()?.trim();
            (!text.is_empty() && !text.contains('\0')).then(|| text.to_owned())
        };
        let names = Names {
            agent: text("agent_id"),
            project: text("project_id"),
            item: operation.item_arguments.iter().find_map(|name| text(name)?.parse().ok()),
        };
        let mut arguments = Value::Object(arguments);
        let checked = arguments::conform(&mut arguments, &operation.input_schema);
        let arguments = checked.map(|()| arguments).map_err(|error| error.report(operation.name));
        Self { request, operation, names, arguments }
    }
}
