//! Judges a run by every committed version of every item.
//!
//! The ledger won't do, since a lease lapses and revives with no row there, and sampling could miss a short clash.
//! A trigger notes each version with the database's clock. A lease is held from then until it expires or the next
//! version is written. Whatever frees an area is written, or has expired, before the next claim reads it, so a right
//! server never shows an overlap, however slowly it runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{Planned, Records};
use crate::system::sql::Sql;

pub async fn start_recording(sql: &mut Sql) {
    sql.run(
        "CREATE TABLE public.versions (
             sequence bigserial, number integer, status text, holder text, reviewer text, at timestamptz, expires timestamptz
         );
         CREATE FUNCTION public.note_version() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
         BEGIN
             INSERT INTO public.versions (number, status, holder, reviewer, at, expires)
             VALUES (NEW.number, NEW.status, NEW.claimed_by, NEW.reviewed_by, clock_timestamp(), NEW.lease_expires_at);
             RETURN NULL;
         END $$;
         CREATE TRIGGER note_version AFTER UPDATE ON items FOR EACH ROW EXECUTE FUNCTION public.note_version()",
    )
    .await;
}

/// Times are in microseconds.
#[derive(Debug, Deserialize)]
struct Version {
    item: String,
    status: String,
    holder: Option<String>,
    reviewer: Option<String>,
    from: i64,
    /// When its lease ended.
    until: Option<i64>,
}

/// Oldest first.
pub struct History(Vec<Version>);

impl History {
    pub async fn read(sql: &mut Sql) -> Self {
        let query = "SELECT json_build_object(
                 'item', 'APP-' || number, 'status', status, 'holder', holder, 'reviewer', reviewer,
                 'from', (1e6 * extract(epoch FROM at))::bigint,
                 'until', (1e6 * extract(epoch FROM least(expires, lead(at) OVER its_versions)))::bigint
             )::text
             FROM public.versions WINDOW its_versions AS (PARTITION BY number ORDER BY sequence) ORDER BY sequence";
        Self(sql.column::<String>(query).await.iter().map(|row| serde_json::from_str(row).unwrap()).collect())
    }

    /// The first of each kind, with how many there were.
    pub fn faults(&self, planned: &BTreeMap<String, Planned>, records: &Records) -> Vec<String> {
        let kinds =
            [self.clashes(planned), self.thefts(), self.out_of_order(planned), self.unreviewed(planned, records)];
        kinds.iter().filter_map(|faults| Some(format!("{} like this: {}", faults.len(), faults.first()?))).collect()
    }

    fn leases_on_building(&self) -> impl Iterator<Item = &Version> {
        self.0.iter().filter(|version| version.status == "in_progress")
    }

    /// Two agents held one file at once.
    fn clashes(&self, planned: &BTreeMap<String, Planned>) -> Vec<String> {
        let leases = Vec::from_iter(self.leases_on_building());
        let mut clashes = Vec::new();
        for (position, lease) in leases.iter().enumerate() {
            for other in leases[..position].iter().filter(|other| other.holder != lease.holder) {
                if Some(lease.from.max(other.from)) < lease.until.min(other.until)
                    && let Some(file) =
                        planned[&lease.item].files.iter().find(|file| planned[&other.item].files.contains(file))
                {
                    clashes.push(format!("{file:?} was held twice: {other:?} and {lease:?}"));
                }
            }
        }
        clashes
    }

    /// An item passed straight from one holder to another while the first one's lease was live.
    fn thefts(&self) -> Vec<String> {
        let mut latest = BTreeMap::new();
        let thefts = self.0.iter().filter_map(|version| {
            let before: &Version = latest.insert(&version.item, version)?;
            let changed_hands = before.holder.as_ref()? != version.holder.as_ref()?;
            (changed_hands && before.until == Some(version.from)).then(|| format!("{version:?} took from {before:?}"))
        });
        thefts.collect()
    }

    /// An item was begun before something that it depends on was done.
    fn out_of_order(&self, planned: &BTreeMap<String, Planned>) -> Vec<String> {
        let (mut done, mut faults) = (BTreeSet::new(), Vec::new());
        for version in self.0.iter().filter(|version| matches!(&*version.status, "in_progress" | "review" | "done")) {
            let open = planned[&version.item].depends_on.iter().filter(|dependency| !done.contains(dependency));
            faults.extend(open.map(|dependency| format!("{version:?} came before {dependency} was done")));
            done.extend((version.status == "done").then_some(&version.item));
        }
        faults
    }

    /// An item was not signed off by someone else, or the agents and the database disagree on who did what.
    fn unreviewed(&self, planned: &BTreeMap<String, Planned>, records: &Records) -> Vec<String> {
        let fault = |id: &String| {
            let (builders, reviewer) = (&records.builders[id], &records.reviewers[id]);
            let mut holders =
                self.leases_on_building().filter(|lease| lease.item == *id).flat_map(|lease| &lease.holder);
            let last = self.0.iter().rfind(|version| version.item == *id).unwrap();
            if builders.contains(reviewer) {
                Some(format!("{reviewer} built {id} and signed it off"))
            } else if let Some(holder) = holders.find(|holder| !builders.contains(*holder)) {
                Some(format!("{holder} held {id} and was never told"))
            } else {
                (last.reviewer.as_ref() != Some(reviewer))
                    .then(|| format!("{reviewer} signed off, yet it ended as {last:?}"))
            }
        };
        planned.keys().filter_map(fault).collect()
    }
}
