//! Mistakes that a log of this kind invites. The simulator must notice each.

use slatebridge_log::Bug;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plant {
    /// The log's own code makes it.
    InLog(Bug),
    /// The bucket deletes a cell where the log would put a stub over it.
    TrimByDeleting,
    /// Two cells with the same payload have the same ETag.
    ETagIgnoresThePosition,
    /// A cell's PUT has no condition.
    PutUnchecked,
    /// Its condition is checked by a request of its own, before it.
    CheckBeforeThePut,
    /// In a folder, a file is compared before the rivals' files are removed.
    CompareBeforeUnlinking,
}

pub const PLANTS: [(&str, Plant); 10] = [
    ("trim-by-deleting", Plant::TrimByDeleting),
    ("overwrite-before-the-fold", Plant::InLog(Bug::OverwriteBeforeTheFold)),
    ("etag-ignores-the-position", Plant::ETagIgnoresThePosition),
    ("refused-means-lost", Plant::InLog(Bug::RefusedMeansLost)),
    ("gone-means-lost", Plant::InLog(Bug::GoneMeansLost)),
    ("gone-means-end", Plant::InLog(Bug::GoneMeansEnd)),
    ("settle-by-reading", Plant::InLog(Bug::SettleByReading)),
    ("put-unchecked", Plant::PutUnchecked),
    ("check-before-the-put", Plant::CheckBeforeThePut),
    ("compare-before-unlinking", Plant::CompareBeforeUnlinking),
];
