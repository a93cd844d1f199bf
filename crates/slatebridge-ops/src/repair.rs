//! Making a damaged database whole again, from what it still has.

use futures::future::BoxFuture;
use slatebridge::image::{UNFINISHED, Wanted, is_sorted_file};
use slatebridge::object_store::path::Path;
use slatebridge::{Config, Result, Store};
use slatebridge_tables::stored::{SNAPSHOT, blob_key};

use crate::draft::Tail;
use crate::journal::{Command, Journal, Stage};
use crate::lock::Lock;
use crate::stop::stop_writers;
use crate::survey::{Survey, open_tables, unfinished};
use crate::verify::{Examination, Examiner};
use crate::{Progress, Repair, place};

/// An action names this many objects.
const NAMED: usize = 8;

/// What would be done.
#[derive(Default)]
struct Plan {
    report: Repair,
    put: Tail,
    remove: Vec<Path>,
    /// The tables that would do without some rows, each with its damaged objects.
    tables: Vec<(String, Vec<Path>)>,
    folded: Option<u64>,
}

fn names<'a>(paths: impl ExactSizeIterator<Item = &'a Path>) -> String {
    let more = paths.len().saturating_sub(NAMED);
    let named = paths.take(NAMED).map(Path::as_ref).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{named} and {more} more") } else { named }
}

impl Plan {
    fn of(Examination { report, state, tables }: Examination) -> Self {
        let mut plan = Self::default();
        (plan.report.damage, plan.report.version) = (report.damage, report.version);
        // To go back far enough to do without a sorted file could lose nearly everything.
        let state = state.filter(|state| state.losses.is_empty() || !state.image.avoids_a_file);
        let Some(state) = state.filter(|_| tables.iter().all(|table| table.violations.is_empty()))
        else {
            plan.report.version = None;
            return plan;
        };
        plan.report.mendable = true;
        if plan.report.damage.is_empty() {
            return plan;
        }
        let (mut image, report) = (state.image, &mut plan.report);
        plan.put = image.mends.iter().filter_map(|path| image.objects.remove_entry(path)).collect();
        plan.remove = image.rejected;
        plan.folded = state.log.map(|(folded, _)| folded.mark.position);
        report.losses = [state.losses, image.lost_checkpoints].concat();
        if !plan.remove.is_empty() {
            report.actions.push(format!("set aside {}", names(plan.remove.iter())));
        }
        if !plan.put.is_empty() {
            let names = names(plan.put.keys());
            report.actions.push(format!("write {names}, and set aside what has those names"));
        }
        for table in tables.into_iter().filter(|table| !table.damage.is_empty()) {
            let (name, lost, rows) = (table.name, table.lost_rows, table.rows);
            report.actions.push(format!("commit {name} with the {rows} rows that can be read"));
            report.losses.extend((lost > 0).then(|| format!("{lost} rows of {name}")));
            let blobs = table.damage.into_iter().map(|(blob, _)| Path::from(blob));
            plan.tables.push((name, blobs.filter(|path| blob_key(path).is_some()).collect()));
        }
        if plan.stops_writers() {
            plan.report.actions.insert(0, "stop every process that has the database open".into());
        }
        plan
    }

    /// The snapshot is only a cache, so it may go at any time.
    fn stops_writers(&self) -> bool {
        !self.put.is_empty() || self.remove.iter().any(|path| path.as_ref() != SNAPSHOT)
    }
}

/// Says what would make the database whole and what that would lose, and with `apply` does it.
/// Every object that it replaces is kept in a folder under `set-aside/`.
pub fn repair<'a>(
    store: &'a Store,
    config: &'a Config,
    apply: bool,
    progress: &'a Progress,
) -> BoxFuture<'a, Result<Repair>> {
    Box::pin(async move {
        place::reach(store).await?;
        let mut examiner = Examiner::new(store, config, progress);
        let plan = plan(store, &mut examiner).await?;
        if !apply || !plan.report.mendable || plan.report.damage.is_empty() {
            return Ok(plan.report);
        }
        let lock = Lock::take(store).await?;
        lock.around(carry_out(store, config, examiner, plan, &lock)).await
    })
}

async fn plan(store: &Store, examiner: &mut Examiner<'_>) -> Result<Plan> {
    let Some(journal) = Journal::read(store).await? else {
        return Ok(Plan::of(examiner.examine().await?));
    };
    let (command, mut plan) = (journal.command, Plan::default());
    match (command, journal.stage) {
        (_, Stage::Installing) => {
            plan.report.mendable = true;
            plan.report.actions.push(format!("finish the {command}"));
        }
        (Command::Repair, _) => {
            plan = Plan::of(examiner.examine().await?);
            plan.report.actions.extend(plan.report.mendable.then(|| "finish the repair".into()));
        }
        _ => plan.report.actions.push(format!("none: run the {command} again")),
    }
    plan.report.damage.retain(|finding| finding.object != UNFINISHED);
    plan.report.damage.insert(0, unfinished());
    Ok(plan)
}

async fn carry_out(
    store: &Store,
    config: &Config,
    mut examiner: Examiner<'_>,
    mut plan: Plan,
    lock: &Lock,
) -> Result<Repair> {
    let earlier = Journal::read(store).await?;
    let aside = earlier.as_ref().and_then(|journal| journal.aside.clone());
    let (aside, mut report) = (aside.unwrap_or_else(place::new_aside), plan.report.clone());
    match earlier {
        Some(journal) if journal.stage == Stage::Installing => {
            journal.finish(store, lock).await?;
            let rest = Plan::of(examiner.examine().await?);
            report.actions.extend(rest.report.actions.iter().cloned());
            report.damage.extend(rest.report.damage.iter().cloned());
            (report.losses, report.mendable) = (rest.report.losses.clone(), rest.report.mendable);
            plan = rest;
            if plan.stops_writers() {
                return Ok(report);
            }
        }
        Some(journal) if journal.command != Command::Repair => return Ok(report),
        None if !plan.stops_writers() => {}
        _ => {
            let journal = Journal::new(Command::Repair, Stage::Stopping, Some(aside.clone()));
            journal.write(store, lock).await?;
            stop_writers(store, plan.folded).await?;
            // Writers may have gone on until now.
            plan = Plan::of(examiner.examine().await?);
            if !plan.report.mendable {
                return Ok(plan.report);
            }
            if !plan.report.losses.is_empty() {
                report.losses = plan.report.losses.clone();
            }
            let (put, remove) = (std::mem::take(&mut plan.put), std::mem::take(&mut plan.remove));
            journal.install(store, lock, put, remove).await?;
        }
    }

    let blobs = plan.tables.iter().flat_map(|(_, blobs)| blobs);
    // A sorted file that the database now does without would be collected.
    let damaged = report.damage.iter().map(|finding| Path::from(finding.object.as_str()));
    let kept = blobs.chain(&plan.remove).cloned().chain(damaged.filter(is_sorted_file));
    place::copy_aside(store, &aside, kept.collect()).await?;
    place::delete(store, plan.remove).await?;
    if !plan.tables.is_empty() {
        let tables = open_tables(store.clone(), config, false).await?;
        for (name, _) in &plan.tables {
            tables.mend(name).await?;
        }
        tables.close().await?;
    }
    let mut state = Survey::whole(store, config, &Wanted::default()).await?.0;
    state.tables(store, config).await?;
    let set_aside = (!place::list(store, &aside).await?.is_empty()).then_some(aside);
    Ok(Repair { applied: true, version: Some(state.version), set_aside, ..report })
}
