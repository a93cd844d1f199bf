//! `payload-check BASE PAYLOAD...` fails unless the payload folders can be copied onto
//! the base folder, in any order, without anything being replaced.
//!
//! `COPY` lets the last writer win in silence. So two trees may share a path only where
//! both have a real directory. A symlink to a directory does not count: copying through
//! it would give one file two names, and hide a clash under the other.

#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fmt, fs, io};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Directory,
    Symlink,
    File,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Directory => "a directory",
            Self::Symlink => "a symlink",
            Self::File => "a file",
        })
    }
}

struct Tree {
    label: String,
    root: PathBuf,
    /// The base is only ever probed: it may be a whole live system.
    is_base: bool,
}

impl Tree {
    fn new(root: PathBuf, is_base: bool) -> io::Result<Self> {
        fs::read_dir(&root).map_err(at(&root))?;
        let label = if is_base {
            "the base image".to_owned()
        } else {
            let name = root.file_name().unwrap_or(root.as_os_str());
            format!("payload '{}'", name.display())
        };
        Ok(Self { label, root, is_base })
    }

    fn kind(&self, path: &Path) -> io::Result<Option<Kind>> {
        let path = self.root.join(path);
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() => Ok(Some(Kind::Directory)),
            Ok(found) if found.is_symlink() => Ok(Some(Kind::Symlink)),
            Ok(_) => Ok(Some(Kind::File)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(at(&path)(error)),
        }
    }
}

fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Adds the clashes below `folder`, which is a directory in each of `trees`.
fn find_clashes(trees: &[&Tree], folder: &Path, clashes: &mut Vec<String>) -> io::Result<()> {
    let mut names = BTreeSet::new();
    for payload in trees.iter().filter(|tree| !tree.is_base) {
        let folder = payload.root.join(folder);
        for entry in fs::read_dir(&folder).map_err(at(&folder))? {
            names.insert(entry?.file_name());
        }
    }
    for name in names {
        let path = folder.join(name);
        let mut claims = Vec::new();
        let mut directories = Vec::new();
        for &tree in trees {
            let Some(kind) = tree.kind(&path)? else { continue };
            claims.push(format!("{kind} in {}", tree.label));
            if kind == Kind::Directory {
                directories.push(tree);
            }
        }
        if claims.len() > 1 && claims.len() > directories.len() {
            clashes.push(format!("/{} is {}", path.display(), claims.join(" and ")));
        }
        if directories.len() > 1 {
            find_clashes(&directories, &path, clashes)?;
        }
    }
    Ok(())
}

fn check(roots: Vec<PathBuf>) -> io::Result<Vec<String>> {
    let trees = (roots.into_iter().enumerate())
        .map(|(index, root)| Tree::new(root, index == 0))
        .collect::<io::Result<Vec<_>>>()?;
    let mut clashes = Vec::new();
    find_clashes(&Vec::from_iter(&trees), Path::new(""), &mut clashes)?;
    Ok(clashes)
}

fn main() -> ExitCode {
    let roots: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    if roots.len() < 2 {
        eprintln!("usage: payload-check BASE PAYLOAD...");
        return ExitCode::from(2);
    }
    match check(roots) {
        Ok(clashes) if clashes.is_empty() => {
            println!("payload-check: the payloads are disjoint");
            ExitCode::SUCCESS
        }
        Ok(clashes) => {
            for clash in clashes {
                eprintln!("payload-check: clash: {clash}");
            }
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("payload-check: {error}");
            ExitCode::from(2)
        }
    }
}
