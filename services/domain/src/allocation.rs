//! Which of the online agents should build, and which should review.

use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Post {
    Worker,
    Reviewer,
    Planner,
    AllInOne,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub post: Post,
    pub holds_work: bool,
    /// What its key allows.
    pub may_work: bool,
    pub may_review: bool,
    pub vendor: Option<String>,
}

impl Member {
    fn is_movable(&self) -> bool {
        !self.holds_work && matches!(self.post, Post::Worker | Post::Reviewer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub post: Post,
    /// Counted from the best-ranked free cluster.
    pub cluster: Option<usize>,
}

/// A placement for each member, in the same order.
///
/// Planners, all-in-one agents and agents that hold work keep their post. A lone agent works. Otherwise one agent is
/// kept for review, each free cluster gets a worker, and those left over review too.
pub fn propose(members: &[Member], free_clusters: usize) -> Vec<Placement> {
    let mut placements: Vec<Placement> =
        members.iter().map(|member| Placement { post: member.post, cluster: None }).collect();
    let hands: Vec<usize> = (0..members.len()).filter(|&index| members[index].post != Post::Planner).collect();
    let is_alone = hands.len() == 1;
    let reviewer = if is_alone { None } else { kept_for_review(members, &hands) };

    let mut free: Vec<usize> = hands.into_iter().filter(|&index| !members[index].holds_work).collect();
    // Those that can only build come first, then those that already do, so that few have to change.
    free.sort_by_key(|&index| {
        let member = &members[index];
        (member.is_movable() && member.may_review, member.post == Post::Reviewer)
    });
    let mut clusters = 0..free_clusters;
    for index in free {
        let (member, placement) = (&members[index], &mut placements[index]);
        let may_build = member.may_work && reviewer != Some(index);
        placement.cluster = if may_build { clusters.next() } else { None };
        if member.is_movable() {
            let builds = may_build && (placement.cluster.is_some() || is_alone || !member.may_review);
            placement.post = if builds { Post::Worker } else { Post::Reviewer };
        }
    }
    placements
}

/// Nobody, if an agent is reviewing already or none may.
fn kept_for_review(members: &[Member], hands: &[usize]) -> Option<usize> {
    if members.iter().any(|member| member.post == Post::Reviewer && member.holds_work) {
        return None;
    }
    // The same vendor makes the same mistakes.
    let of_other_vendors = |member: &Member| {
        let others = hands.iter().filter_map(|&index| members[index].vendor.as_ref());
        others.filter(|&vendor| member.vendor.as_ref().is_some_and(|own| own != vendor)).count()
    };
    let candidates = hands.iter().copied().filter(|&index| members[index].is_movable() && members[index].may_review);
    candidates.min_by_key(|&index| {
        let member = &members[index];
        (member.may_work, Reverse(of_other_vendors(member)), member.post != Post::Reviewer, Reverse(index))
    })
}

#[cfg(test)]
mod tests {
    use super::{Post::*, *};

    fn idle(post: Post) -> Member {
        Member { post, holds_work: false, may_work: true, may_review: true, vendor: None }
    }

    fn of(vendor: &str) -> Member {
        Member { vendor: Some(vendor.to_owned()), ..idle(Worker) }
    }

    fn proposed(members: &[Member], clusters: usize) -> Vec<(Post, Option<usize>)> {
        propose(members, clusters).into_iter().map(|placement| (placement.post, placement.cluster)).collect()
    }

    #[test]
    fn a_lone_agent_works() {
        assert_eq!(proposed(&[idle(Planner), idle(Reviewer)], 2), [(Planner, None), (Worker, Some(0))]);
        assert_eq!(proposed(&[idle(Reviewer)], 0), [(Worker, None)]);
        assert_eq!(proposed(&[idle(AllInOne)], 1), [(AllInOne, Some(0))]);
    }

    #[test]
    fn one_agent_of_another_vendor_is_kept_for_review() {
        assert_eq!(proposed(&[of("a"), of("b"), of("a")], 9), [(Worker, Some(0)), (Reviewer, None), (Worker, Some(1))]);
    }

    #[test]
    fn those_left_over_review() {
        assert_eq!(proposed(&vec![idle(Worker); 3], 1), [(Worker, Some(0)), (Reviewer, None), (Reviewer, None)]);
    }

    #[test]
    fn agents_with_work_keep_their_post() {
        let busy = |post| Member { holds_work: true, ..idle(post) };
        assert_eq!(proposed(&[busy(Worker), idle(Worker)], 3), [(Worker, None), (Reviewer, None)]);
        assert_eq!(proposed(&[busy(Reviewer), idle(Reviewer)], 3), [(Reviewer, None), (Worker, Some(0))]);
    }

    #[test]
    fn no_post_passes_a_ceiling() {
        let only_works = Member { may_review: false, ..idle(Worker) };
        let only_reviews = Member { may_work: false, ..idle(Reviewer) };
        assert_eq!(proposed(std::slice::from_ref(&only_reviews), 1), [(Reviewer, None)]);
        assert_eq!(
            proposed(&[idle(Worker), only_works.clone(), only_works, only_reviews], 1),
            [(Reviewer, None), (Worker, Some(0)), (Worker, None), (Reviewer, None)]
        );
    }
}
