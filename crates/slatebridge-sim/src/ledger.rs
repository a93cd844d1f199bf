//! What callers were told, and what they saw: one history, with every acknowledged commit
//! once, no refused one, and nothing missing from a begin.

use std::collections::BTreeSet;

use crate::world::require;

#[derive(Default)]
pub struct Ledger {
    /// The longest history that anyone has seen.
    order: Vec<u64>,
    acknowledged: Vec<u64>,
    refused: BTreeSet<u64>,
    commits: u64,
}

/// How many commits had been acknowledged when a begin was called.
#[derive(Clone, Copy)]
pub struct Promised(usize);

impl Ledger {
    pub fn new_commit(&mut self) -> u64 {
        self.commits += 1;
        self.commits
    }

    pub fn promised(&self) -> Promised {
        Promised(self.acknowledged.len())
    }

    pub fn acknowledged(&self) -> usize {
        self.acknowledged.len()
    }

    pub fn acknowledge(&mut self, commit: u64) {
        require!(!self.refused.contains(&commit), "commit {commit} landed after 'not landed'");
        self.acknowledged.push(commit);
    }

    pub fn refuse(&mut self, commit: u64) {
        let has_landed = self.order.contains(&commit) || self.acknowledged.contains(&commit);
        require!(!has_landed, "commit {commit} had landed, and was reported as not landed");
        self.refused.insert(commit);
    }

    pub fn observe(&mut self, seen: &[u64], promised: Promised) {
        let shared = seen.len().min(self.order.len());
        require!(
            seen[..shared] == self.order[..shared],
            "two histories: {seen:?}, {:?}",
            self.order
        );
        for commit in &seen[shared..] {
            require!(!self.order.contains(commit), "commit {commit} landed twice");
            require!(!self.refused.contains(commit), "commit {commit} landed after 'not landed'");
            self.order.push(*commit);
        }
        for commit in &self.acknowledged[..promised.0] {
            require!(seen.contains(commit), "a begin missed the acknowledged commit {commit}");
        }
    }
}
