//! From each command to its operation.

use clap::CommandFactory;
use serde_json::json;
use slatebridge::{Config, Error, Result, Store};
use slatebridge_ops::{self as ops, LakeCheck, Progress, Restore};

use crate::arguments::{Arguments, Command, LakeData};
use crate::output::{Exit, Output, json_line};
use crate::reports::{Retention, RolledBack, Verified};
use crate::session::Session;
use crate::{interrupt, keys};

pub async fn run(arguments: Arguments, output: &Output) -> Result<Exit> {
    let aftermath = interrupt::aftermath(&arguments.command);
    let session = Session::new(arguments.settings.as_deref(), arguments.timeout, aftermath)?;
    let (config, progress) = (&session.config, &Progress::default());
    match arguments.command {
        Command::Status(database) => {
            let store = &session.connect(&database.url).await?;
            output.report(&session.watch(&[store], ops::status(store, config)).await?)
        }
        Command::Verify { database, lake, data } => {
            if !lake && (data.data_path.is_some() || data.data_settings.is_some()) {
                return Err(Error::invalid("--data-path and --data-settings need --lake"));
            }
            let data_config = session.other_config(data.data_settings.as_deref())?;
            let store = &session.connect(&database.url).await?;
            let verifying = async {
                let catalog = session.watch(&[store], ops::verify(store, config, progress)).await?;
                // A damaged catalog cannot say which files there should be.
                if !lake || !catalog.damage.is_empty() {
                    return Ok(Verified { catalog, lake: None });
                }
                match check_lake(&session, store, &data, &data_config).await? {
                    None => Err(Error::invalid(format!("{store} is whole, but holds no lake"))),
                    lake => Ok(Verified { catalog, lake }),
                }
            };
            output.report(&output.showing(progress, verifying).await?)
        }
        Command::Backup { database, dest, dest_settings } => {
            let dest_config = session.other_config(dest_settings.as_deref())?;
            let source = &session.connect(&database.url).await?;
            let stores = [source, &session.connect_with(&dest, &dest_config).await?];
            let copying = ops::backup(source, stores[1], config, progress);
            output.report(&output.showing(progress, session.watch(&stores, copying)).await?)
        }
        Command::Restore { source, url, at, replace, source_settings } => {
            let source_config = session.other_config(source_settings.as_deref())?;
            let source = &session.connect_with(&source, &source_config).await?;
            let stores = [source, &session.connect(&url).await?];
            let copying = async {
                let point = match &at {
                    Some(at) => Some(ops::find_point(source, config, at).await?),
                    None => None,
                };
                ops::restore(source, stores[1], config, Restore { point, replace }, progress).await
            };
            output.report(&output.showing(progress, session.watch(&stores, copying)).await?)
        }
        Command::History { database, limit, all } => {
            let store = &session.connect(&database.url).await?;
            let limit = if all { usize::MAX } else { limit };
            output.report(&session.watch(&[store], ops::history(store, config, limit)).await?)
        }
        Command::Rollback { database, to, data } => {
            let data_config = session.other_config(data.data_settings.as_deref())?;
            let store = &session.connect(&database.url).await?;
            let rollback = session.watch(&[store], ops::rollback(store, config, to)).await?;
            // The rollback has landed, whatever becomes of the check.
            let (lake, lake_error) = match check_lake(&session, store, &data, &data_config).await {
                Ok(lake) => (lake, None),
                Err(error) => (None, Some(error.to_string())),
            };
            output.report(&RolledBack { rollback, lake, lake_error })
        }
        Command::Retention { database, time } => {
            let store = &session.connect(&database.url).await?;
            let kept = session.watch(&[store], ops::retention(store, config, time)).await?;
            output.report(&Retention { retention_seconds: kept.map(|kept| kept.as_secs_f64()) })
        }
        Command::Repair { database, apply } => {
            let stores = [&session.connect(&database.url).await?];
            let mending = ops::repair(stores[0], config, apply, progress);
            output.report(&output.showing(progress, session.watch(&stores, mending)).await?)
        }
        Command::Compact(database) => {
            let store = &session.connect(&database.url).await?;
            output.report(&session.watch(&[store], ops::compact(store, config)).await?)
        }
        Command::Doctor { database, read_only } => {
            let store = &session.connect(&database.url).await?;
            output.report(&ops::doctor(store, config, read_only).await?)
        }
        Command::Get(get) => keys::get(&session, output, get).await,
        Command::Scan(scan) => keys::scan(&session, output, scan).await,
        Command::Completions { shell } => completions(shell, output),
    }
}

async fn check_lake(
    session: &Session,
    store: &Store,
    data: &LakeData,
    config: &Config,
) -> Result<Option<LakeCheck>> {
    let data = ops::LakeData { config, path: data.data_path.as_deref(), meter: &session.meter };
    let checking = Box::pin(ops::check_lake(store, &session.config, data));
    session.meter.watch(session.config.timeout, &[store], checking).await
}

fn completions(shell: clap_complete::Shell, output: &Output) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "slatebridge", &mut script);
    if output.json {
        let text = String::from_utf8(script).map_err(Error::internal)?;
        script = json_line(&json!({ "shell": shell.to_string(), "script": text }))?.into();
    }
    output.write(&script).map(|_| Exit::Well)
}
