//! Replaces a file only if it has the expected content, with no lock that a stopped
//! process could keep.
//!
//! Each contender stages a file, removes the staged files of its rivals, compares, and
//! renames. Suppose that one renames between another's comparing and renaming. Both had
//! staged before either renamed, so the later to stage has removed the other's file, and
//! one of the two renames fails.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use slatedb::object_store::PutPayload;

/// A folder of its own, so that finding the rivals lists nothing else.
const STAGING: &str = "staged";

/// What a contender does, between any two of which the others may do anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Write and sync the new content under a name of its own.
    Stage,
    /// Find the files that others have staged for the same target.
    FindRivals,
    /// Remove them.
    RemoveRivals,
    /// Give up unless the target has the expected content.
    Compare,
    /// Rename the staged file over the target, unless it was removed, and sync the folder.
    Publish,
}

/// The order that is safe. The simulator interleaves the steps of several contenders.
pub const STEPS: [Step; 5] =
    [Step::Stage, Step::FindRivals, Step::RemoveRivals, Step::Compare, Step::Publish];

/// Stands for a file's content, within one process. An inode and a time could return.
pub fn digest<'a>(content: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = DefaultHasher::new();
    content.into_iter().for_each(|part| hasher.write(part));
    format!("\"{:016x}\"", hasher.finish())
}

/// One attempt to replace one file.
pub struct Swap {
    folder: PathBuf,
    target: PathBuf,
    expected: String,
    content: PutPayload,
    /// How the names of all files staged for this target start.
    prefix: String,
    staged: PathBuf,
    rivals: Vec<PathBuf>,
}

impl Swap {
    /// Plans to replace `target`, if its [`digest`] is `expected`.
    pub fn new(target: PathBuf, expected: String, content: PutPayload) -> Self {
        let folder = target.with_file_name("");
        let prefix = format!("{}.", target.file_name().unwrap_or_default().display());
        // Listings leave out a name that ends in `#` and digits.
        let name = format!("{prefix}{}#0", uuid::Uuid::new_v4().simple());
        let staged = folder.join(STAGING).join(name);
        Self { folder, target, expected, content, prefix, staged, rivals: Vec::new() }
    }

    /// False if the content was another, or a rival got in the way.
    pub(super) fn run(mut self) -> io::Result<bool> {
        // The first comparison only keeps a contender who is late from hindering one who is not.
        for step in [Step::Compare].into_iter().chain(STEPS) {
            if !self.take(step)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// False if the attempt has failed.
    pub fn take(&mut self, step: Step) -> io::Result<bool> {
        let staging = self.folder.join(STAGING);
        match step {
            Step::Stage => {
                let create = || File::create_new(&self.staged);
                let mut file = match unless(ErrorKind::NotFound, create())? {
                    Some(file) => file,
                    None => unless(ErrorKind::AlreadyExists, fs::create_dir(staging))
                        .and_then(|_| create())?,
                };
                self.content.iter().try_for_each(|part| file.write_all(part))?;
                file.sync_all()?;
            }
            Step::FindRivals => {
                for file in fs::read_dir(staging)? {
                    let file = file?;
                    let name = file.file_name();
                    let is_for_target = name.as_encoded_bytes().starts_with(self.prefix.as_bytes());
                    self.rivals.extend(
                        Some(file.path()).filter(|path| is_for_target && *path != self.staged),
                    );
                }
            }
            Step::RemoveRivals => {
                for rival in self.rivals.drain(..) {
                    unless(ErrorKind::NotFound, fs::remove_file(rival))?;
                }
            }
            Step::Compare => {
                let content = unless(ErrorKind::NotFound, fs::read(&self.target))?;
                return Ok(content.is_some_and(|content| digest([&content[..]]) == self.expected));
            }
            Step::Publish => {
                if unless(ErrorKind::NotFound, fs::rename(&self.staged, &self.target))?.is_none() {
                    return Ok(false);
                }
                File::open(&self.folder)?.sync_all()?;
            }
        }
        Ok(true)
    }
}

impl Drop for Swap {
    /// What a killed process leaves is removed by the next to replace the same file.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.staged);
    }
}

fn unless<T>(harmless: ErrorKind, result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == harmless => Ok(None),
        result => result.map(Some),
    }
}
