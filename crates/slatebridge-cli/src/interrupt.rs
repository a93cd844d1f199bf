//! Ctrl-C and SIGTERM. Every command is safe to kill, so all that is left is to say where things stand.

use slatebridge::{Code, Error, Result};
use tokio::signal::unix::{SignalKind, signal};

use crate::arguments::Command;
use crate::output::Output;

/// What holds if `command` stops half-way. `None` if it changes nothing.
pub fn aftermath(command: &Command) -> Option<&'static str> {
    match command {
        Command::Backup { .. }
        | Command::Restore { .. }
        | Command::Repair { apply: true, .. }
        | Command::Compact(_) => Some("run the same command again to finish"),
        Command::Rollback { .. } | Command::Retention { time: Some(_), .. } => {
            Some("the change lands whole or not at all, and `slatebridge history` shows which")
        }
        _ => None,
    }
}

pub fn watch(command: &Command, output: &Output) -> Result<()> {
    // These may be stuck on a full pipe, where only the default action ends them.
    if matches!(command, Command::Get(_) | Command::Scan(_) | Command::History { .. }) {
        return Ok(());
    }
    let message =
        aftermath(command).map_or("interrupted".into(), |it| format!("interrupted; {it}"));
    let mut must_tidy = matches!(command, Command::Doctor { read_only: false, .. });
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let output = output.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if !std::mem::take(&mut must_tidy) {
                let exit = output.fail(&Error::new(Code::Interrupted, message));
                std::process::exit(exit as i32);
            }
            output.remark("finishing, to leave no test object behind; interrupt again to stop now");
        }
    });
    Ok(())
}
