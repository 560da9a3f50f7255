//! Several agents in one project: roles, seats, independent review and delegation.

mod allocation;
mod attempts;
mod bounces;
mod child_keys;
mod delegation;
mod directives;
mod independence;
mod measurements;
mod parking;
mod policy;
mod registration;
mod retasking;
mod review_leases;
mod sabotage;
mod seats;
mod self_review;
mod shared_key;
mod status;
mod steps;
mod verdicts;
mod waves;
