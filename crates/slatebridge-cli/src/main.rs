//! The `slatebridge` command. `docs/guides/operations.md` is its manual, and `slatebridge-ops` does the work.

#![deny(unsafe_code)]

mod arguments;
mod commands;
mod escape;
mod interrupt;
mod keys;
mod output;
mod reports;
mod session;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use slatebridge::{Error, Result};

use arguments::Arguments;
use output::{Exit, Output};

/// Requests mostly wait.
const THREADS: usize = 4;

/// glibc gives each thread an arena, up to eight for a core, and each keeps the large buffers
/// that were freed in it. That is several times what a command has in use.
#[allow(unsafe_code)]
fn share_arenas() {
    // SAFETY: it takes no pointer, and no other thread exists yet.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
}

fn main() -> ExitCode {
    share_arenas();
    let arguments = match arguments::parse() {
        Ok(arguments) => arguments,
        Err(exit) => return exit.into(),
    };
    let output = Output::new(arguments.json);
    output.take_logs(arguments.verbose);
    let ran = panic::catch_unwind(AssertUnwindSafe(|| run(arguments, &output)));
    let ran = ran.unwrap_or_else(|_| Err(Error::internal("the command panicked")));
    ran.unwrap_or_else(|error| output.fail(&error)).into()
}

fn run(arguments: Arguments, output: &Output) -> Result<Exit> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(THREADS).enable_all().build()?;
    let ran = runtime.block_on(async {
        interrupt::watch(&arguments.command, output)?;
        commands::run(arguments, output).await
    });
    // After a timeout, a thread may still hang on a disk.
    runtime.shutdown_background();
    ran
}
