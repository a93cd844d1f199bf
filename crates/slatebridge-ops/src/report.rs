//! What the operations answer. The field names are those of `slatebridge --json`.

use std::time::SystemTime;

use serde::{Deserialize, Serialize, Serializer};

/// What a database holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    /// The keys and values of the C and .NET APIs.
    KeyValue,
    /// A table store, which may be a lake's catalog.
    Tables,
}

impl std::fmt::Display for Content {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Tables { "tables" } else { "key-value" })
    }
}

/// Some objects, and their size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Amount {
    /// How many.
    pub objects: u64,
    /// Their size together.
    pub bytes: u64,
}

impl FromIterator<u64> for Amount {
    fn from_iter<I: IntoIterator<Item = u64>>(sizes: I) -> Self {
        let add = |sum: Self, size| Self { objects: sum.objects + 1, bytes: sum.bytes + size };
        sizes.into_iter().fold(Self::default(), add)
    }
}

/// The objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// The folder or the object that holds them, such as `wal` or `snapshot`.
    pub kind: String,
    /// How much there is.
    #[serde(flatten)]
    pub amount: Amount,
}

/// Something that is wrong with one object, folder or table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// Its name.
    pub object: String,
    /// The rest of a sentence that starts with the name.
    pub problem: String,
}

impl Finding {
    pub(crate) fn new(object: impl ToString, problem: impl ToString) -> Self {
        Self { object: object.to_string(), problem: problem.to_string() }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.object, self.problem)
    }
}

/// The answer of [`status`](crate::status).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// What the database holds.
    pub kind: Content,
    /// The version of its stored format.
    pub format: u64,
    /// Of tables, their version. Of keys, the sequence number of the last commit.
    pub version: u64,
    /// By its writer's clock.
    #[serde(serialize_with = "optional_time")]
    pub last_commit: Option<SystemTime>,
    /// How long replaced data is kept. Only tables of format 2 have it.
    pub retention_seconds: Option<f64>,
    /// The oldest version of tables that can be read.
    pub oldest_version: Option<u64>,
    /// All of its objects, but for those that were set aside.
    #[serde(flatten)]
    pub total: Amount,
    /// Its objects by kind.
    pub usage: Vec<Usage>,
    /// What [`compact`](crate::compact) would do.
    pub upkeep_due: Vec<String>,
    /// The last failure of upkeep in any process, with its time.
    pub last_upkeep_error: Option<String>,
    /// The damage that shows without reading everything.
    pub damage: Vec<Finding>,
}

/// The answer of [`verify`](crate::verify).
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// `None` if the damage hides it.
    pub kind: Option<Content>,
    /// The last version that is whole, as in [`Status`].
    pub version: Option<u64>,
    /// What was read.
    #[serde(flatten)]
    pub checked: Amount,
    /// How many tables were read.
    pub tables: u64,
    /// How many rows or keys were read.
    pub rows: u64,
    /// Empty if the database is whole.
    pub damage: Vec<Finding>,
    /// What only older versions need, and is damaged.
    pub warnings: Vec<Finding>,
    /// Sorted files and blobs that nothing refers to. Upkeep deletes them in time.
    pub orphans: Vec<String>,
}

/// The answer of [`backup`](crate::backup) and [`restore`](crate::restore).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// What the database holds.
    pub kind: Content,
    /// The version of the source whose data the copy has, as in [`Status`].
    pub version: u64,
    /// What was written.
    pub copied: Amount,
    /// What an earlier run had written.
    pub reused: Amount,
    /// The folder, within the target, that now has the database which was replaced.
    pub set_aside: Option<String>,
    /// The version that the replaced database had, if that could be read.
    pub replaced_version: Option<u64>,
    /// Damage in the source that cost the copy no current data.
    pub warnings: Vec<Finding>,
}

/// The answer of [`repair`](crate::repair).
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// What was found. If it is empty, there is nothing to do.
    pub damage: Vec<Finding>,
    /// What is done about it, or would be.
    pub actions: Vec<String>,
    /// What that gives up. If it is empty, nothing.
    pub losses: Vec<String>,
    /// Whether a repair leaves the database whole. If not, only a restore does.
    pub mendable: bool,
    /// Whether the actions were carried out.
    pub applied: bool,
    /// The version after the repair, as in [`Status`].
    pub version: Option<u64>,
    /// The folder, within the database, that has the objects which were replaced.
    pub set_aside: Option<String>,
}

/// The answer of [`compact`](crate::compact).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Compacted {
    /// The database before.
    pub before: Amount,
    /// The database after.
    pub after: Amount,
    /// What was deleted.
    pub freed: Amount,
    /// Replaced files that running reads may still need. Later upkeep deletes them.
    pub waiting: Amount,
}

/// As RFC 3339, in UTC.
pub(crate) fn time<S: Serializer>(time: &SystemTime, to: S) -> Result<S::Ok, S::Error> {
    // A writer's clock may be wrong by any amount, and the format ends with the year 9999.
    let last = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(253_402_300_799);
    to.collect_str(&humantime::format_rfc3339_millis((*time).clamp(SystemTime::UNIX_EPOCH, last)))
}

pub(crate) fn optional_time<S: Serializer>(
    at: &Option<SystemTime>,
    to: S,
) -> Result<S::Ok, S::Error> {
    match at {
        Some(at) => time(at, to),
        None => to.serialize_none(),
    }
}
