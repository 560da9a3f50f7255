//! Whether a reviewer is independent of a builder: a ladder, on which the first rung that applies decides.
//!
//! It stops an agent from approving its own work by accident or habit. It can't see who is behind a call.

/// A reviewer or a builder. `Id` identifies people, keys and agents alike.
#[derive(Clone, Debug)]
pub struct Party<Id> {
    /// The agent, else its key, else the person.
    pub id: Id,
    /// `None` for a signed-in person. A child key counts as its parent.
    pub key: Option<Id>,
    pub registration: Option<Registration<Id>>,
}

#[derive(Clone, Debug)]
pub struct Registration<Id> {
    /// The agent at the top of its chain of parents, which may be itself.
    pub call_tree: Id,
    /// Every agent that it came from, as a subagent or through a seat.
    pub sponsors: Vec<Id>,
    pub has_seat: bool,
    /// Its instance, worktree, host and vendor, as far as it declared them.
    pub declared: [Option<String>; 4],
}

/// What independence rests on, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ground {
    Human,
    Credential,
    Seat,
    Declared,
}

/// Why a reviewer is not independent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    IsTheBuilder,
    SameCallTree,
    SeatFromTheBuilder,
    NoSeatOfItsOwn,
    Unregistered,
    NoDifference,
}

pub fn between<Id: PartialEq>(reviewer: &Party<Id>, builder: &Party<Id>) -> Result<Ground, Tie> {
    let both = reviewer.registration.as_ref().zip(builder.registration.as_ref());
    let has_seat = |party: &Party<Id>| party.registration.as_ref().is_some_and(|registered| registered.has_seat);
    if reviewer.key.is_none() {
        Ok(Ground::Human)
    } else if reviewer.id == builder.id {
        Err(Tie::IsTheBuilder)
    } else if both.is_some_and(|(ours, theirs)| ours.call_tree == theirs.call_tree) {
        Err(Tie::SameCallTree)
    } else if both.is_some_and(|(ours, _)| ours.sponsors.contains(&builder.id)) {
        Err(Tie::SeatFromTheBuilder)
    } else if reviewer.key != builder.key {
        Ok(Ground::Credential)
    } else if has_seat(reviewer) {
        Ok(Ground::Seat)
    } else if has_seat(builder) {
        Err(Tie::NoSeatOfItsOwn)
    } else {
        let (ours, theirs) = both.ok_or(Tie::Unregistered)?;
        let differs =
            |(ours, theirs): (&Option<String>, &Option<String>)| ours.is_some() && theirs.is_some() && ours != theirs;
        if ours.declared.iter().zip(&theirs.declared).any(differs) {
            Ok(Ground::Declared)
        } else {
            Err(Tie::NoDifference)
        }
    }
}

/// The weakest ground over all builders, or `None` if there are none. An error has the first builder that is tied.
pub fn of_all<'a, Id: PartialEq + 'a>(
    reviewer: &Party<Id>,
    builders: impl IntoIterator<Item = &'a Party<Id>>,
) -> Result<Option<Ground>, (&'a Party<Id>, Tie)> {
    builders.into_iter().try_fold(None, |weakest, builder| match between(reviewer, builder) {
        Ok(ground) => Ok(weakest.max(Some(ground))),
        Err(tie) => Err((builder, tie)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: u8 = 100;

    fn agent(id: u8, change: impl FnOnce(&mut Registration<u8>)) -> Party<u8> {
        let mut registration =
            Registration { call_tree: id, sponsors: vec![], has_seat: false, declared: Default::default() };
        change(&mut registration);
        Party { id, key: Some(KEY), registration: Some(registration) }
    }

    fn on_another_key(party: Party<u8>) -> Party<u8> {
        Party { key: Some(KEY + 1), ..party }
    }

    fn plain(id: u8) -> Party<u8> {
        agent(id, |_| ())
    }

    fn seated(id: u8) -> Party<u8> {
        agent(id, |agent| agent.has_seat = true)
    }

    fn on_host(id: u8, host: &str) -> Party<u8> {
        agent(id, |agent| agent.declared[2] = Some(host.to_owned()))
    }

    #[test]
    fn the_first_rung_that_applies_decides() {
        let person = Party { id: 1, key: None, registration: None };
        let bare_key = Party { id: KEY, key: Some(KEY), registration: None };
        let subagent = agent(2, |agent| (agent.call_tree, agent.has_seat) = (1, true));
        let minted = agent(2, |agent| (agent.sponsors, agent.has_seat) = (vec![7, 1], true));
        let seated_on_host = agent(1, |agent| (agent.has_seat, agent.declared[2]) = (true, Some("a".to_owned())));
        let cases = [
            (person.clone(), person.clone(), Ok(Ground::Human)),
            (seated(1), seated(1), Err(Tie::IsTheBuilder)),
            (bare_key.clone(), bare_key.clone(), Err(Tie::IsTheBuilder)),
            (on_another_key(subagent.clone()), plain(1), Err(Tie::SameCallTree)),
            (seated(1), subagent, Err(Tie::SameCallTree)),
            (on_another_key(minted.clone()), plain(1), Err(Tie::SeatFromTheBuilder)),
            (seated(1), minted, Ok(Ground::Seat)),
            (on_another_key(plain(2)), seated(1), Ok(Ground::Credential)),
            (plain(2), person, Ok(Ground::Credential)),
            (seated(2), bare_key.clone(), Ok(Ground::Seat)),
            (on_host(2, "b"), seated_on_host, Err(Tie::NoSeatOfItsOwn)),
            (on_host(2, "b"), bare_key.clone(), Err(Tie::Unregistered)),
            (bare_key, plain(1), Err(Tie::Unregistered)),
            (on_host(2, "b"), on_host(1, "a"), Ok(Ground::Declared)),
            (on_host(2, "a"), on_host(1, "a"), Err(Tie::NoDifference)),
            (on_host(2, "b"), plain(1), Err(Tie::NoDifference)),
        ];
        for (reviewer, builder, expected) in cases {
            assert_eq!(between(&reviewer, &builder), expected, "{reviewer:?} of {builder:?}");
        }
    }

    #[test]
    fn every_builder_counts_and_the_weakest_ground_is_kept() {
        let (reviewer, far, near) = (on_host(3, "b"), on_another_key(plain(1)), on_host(2, "a"));
        assert_eq!(of_all(&reviewer, []).ok(), Some(None));
        assert_eq!(of_all(&reviewer, [&near, &far]).ok(), Some(Some(Ground::Declared)));
        assert_eq!(
            of_all(&reviewer, [&far, &reviewer]).err().map(|(builder, tie)| (builder.id, tie)),
            Some((3, Tie::IsTheBuilder))
        );
    }
}
