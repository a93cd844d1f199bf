//! The names of SlateDB's objects.

use slatedb::object_store::path::Path;

/// The folder of the sorted files, which are named by ids that never recur.
pub(crate) const SORTED_FILES: &str = "compacted";

/// While this exists, a copy or a repair is being put in place. It sorts after every
/// manifest and reads as none, so that no release, and no tool of SlateDB's, opens the database.
pub const UNFINISHED: &str = "manifest/18446744073709551615.manifest";

/// Objects that are numbered from 1, each created only if it is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Series {
    Wal,
    Manifest,
    /// The states of the compaction jobs.
    Compactions,
}

impl Series {
    pub(crate) fn folder(self) -> &'static str {
        match self {
            Self::Wal => "wal",
            Self::Manifest => "manifest",
            Self::Compactions => "compactions",
        }
    }

    fn extension(self) -> &'static str {
        if self == Self::Wal { "sst" } else { self.folder() }
    }

    pub(crate) fn path(self, id: u64) -> Path {
        format!("{}/{id:020}.{}", self.folder(), self.extension()).into()
    }

    /// The object that holds the id up to which the series may have been collected.
    pub(crate) fn boundary(self) -> Path {
        format!("gc/{}.boundary", self.folder()).into()
    }

    /// The series and the id of the object at `path`.
    pub(crate) fn of(path: &Path) -> Option<(Self, u64)> {
        let (folder, name) = path.as_ref().split_once('/')?;
        let (id, extension) = name.split_once('.')?;
        let mut all = [Self::Wal, Self::Manifest, Self::Compactions].into_iter();
        let series = all.find(|one| one.folder() == folder && one.extension() == extension)?;
        let is_plain = id.len() == 20 && !id.starts_with('+');
        // The last id has no successor, so nothing that we wrote can have it.
        Some((series, id.parse().ok().filter(|&number| is_plain && number < u64::MAX)?))
    }
}

/// Whether the name is that of a sorted file.
pub fn is_sorted_file(path: &Path) -> bool {
    let name = path.as_ref().strip_prefix(SORTED_FILES);
    name.is_some_and(|name| name.starts_with('/') && name.ends_with(".sst"))
}

/// Whether SlateDB owns the name.
pub fn is_slatedbs(path: &Path) -> bool {
    let is_boundary = path.as_ref().starts_with("gc/") && path.as_ref().ends_with(".boundary");
    Series::of(path).is_some() || is_sorted_file(path) || is_boundary
}
