//! The command line, and its help.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, Parser, Subcommand, ValueHint};
use slatebridge::Error;
use slatebridge_tables::At;

use crate::output::{Exit, Output};

const ABOUT_ALL: &str = "\
A URL is a folder, or s3://, r2://, gs:// or az:// with a bucket and a prefix. It may start with
slatedb: or ducklake:slatedb:, as in DuckDB's ATTACH. Credentials come from --settings, or else
from the provider's variables and profiles.

The exit status is 0 when all is well, 1 on damage or failure, and 2 on misuse.

Examples:
  slatebridge status s3://bucket/lake
  slatebridge backup s3://bucket/lake /backups/lake
  slatebridge rollback s3://bucket/lake --to '10m ago'
  slatebridge verify --lake --json s3://bucket/lake";

const ESCAPES: &str = r"In keys and values, \xNN is a byte and \\ is a backslash.";

/// Inspects, checks, copies and mends Slatebridge's databases: keys, tables and lakes
#[derive(Parser)]
#[command(name = "slatebridge", version, after_help = ABOUT_ALL)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Answer in JSON, errors too
    #[arg(long, global = true, help_heading = "For every command")]
    pub json: bool,
    /// TOML settings, as the C library takes them; [store] holds endpoints and credentials
    #[arg(long, global = true, value_name = "FILE", help_heading = "For every command")]
    pub settings: Option<PathBuf>,
    /// Give up after this long without headway [default: 30s]
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    #[arg(help_heading = "For every command")]
    pub timeout: Option<Duration>,
    /// Log what is being done; twice for more
    #[arg(long, short, global = true, action = ArgAction::Count)]
    #[arg(help_heading = "For every command")]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show a database's kind, version, size and upkeep
    #[command(after_help = "Examples:
  slatebridge status ./orders
  slatebridge status --json s3://bucket/lake")]
    Status(Database),
    /// Read and check all of a database, and list damage and orphans
    #[command(after_help = "Examples:
  slatebridge verify s3://bucket/orders
  slatebridge verify --lake s3://bucket/lake")]
    Verify {
        #[command(flatten)]
        database: Database,
        /// Also check that each file of the lake exists, with its size
        #[arg(long)]
        lake: bool,
        #[command(flatten)]
        data: LakeData,
    },
    /// Make or update a consistent copy, while writers run
    #[command(after_help = "A lake's data files are not copied.

Examples:
  slatebridge backup s3://bucket/lake /backups/lake
  slatebridge backup ./orders s3://offsite/orders --dest-settings offsite.toml")]
    Backup {
        #[command(flatten)]
        database: Database,
        /// An empty place, or an earlier backup of this database
        #[arg(value_hint = ValueHint::DirPath)]
        dest: String,
        /// Settings for DEST, in place of --settings
        #[arg(long, value_name = "FILE")]
        dest_settings: Option<PathBuf>,
    },
    /// Make a database from a backup
    #[command(after_help = "Examples:
  slatebridge restore /backups/lake s3://bucket/lake-again
  slatebridge restore /backups/lake s3://bucket/lake --replace --at '2026-03-01 14:30'
  slatebridge restore /backups/orders ./orders --at nightly")]
    Restore {
        /// The backup, or any database
        #[arg(value_hint = ValueHint::DirPath)]
        source: String,
        /// Where the database is to be
        #[arg(value_hint = ValueHint::DirPath)]
        url: String,
        /// An earlier state: a version or a time; for keys, a checkpoint or a time
        #[arg(long, value_name = "POINT")]
        at: Option<String>,
        /// Stop the writers of the database at URL, and set it aside
        #[arg(long)]
        replace: bool,
        /// Settings for SOURCE, in place of --settings
        #[arg(long, value_name = "FILE")]
        source_settings: Option<PathBuf>,
    },
    /// List the versions of tables, or the checkpoints of keys
    #[command(after_help = "Examples:
  slatebridge history s3://bucket/lake
  slatebridge history --all --json s3://bucket/lake")]
    History {
        #[command(flatten)]
        database: Database,
        /// How many of the newest
        #[arg(long, short = 'n', default_value_t = 50, value_name = "COUNT")]
        limit: usize,
        /// All that are kept
        #[arg(long, conflicts_with = "limit")]
        all: bool,
    },
    /// Commit an older state of all tables as a new version
    #[command(after_help = "A time with no offset is in this machine's zone.

Examples:
  slatebridge rollback s3://bucket/lake --to 41
  slatebridge rollback s3://bucket/lake --to '10m ago'
  slatebridge rollback s3://bucket/lake --to 2026-03-01T14:30:00Z")]
    Rollback {
        #[command(flatten)]
        database: Database,
        /// A version or a time
        #[arg(long, value_name = "POINT", value_parser = slatebridge_ops::parse_at)]
        to: At,
        #[command(flatten)]
        data: LakeData,
    },
    /// Show or set how far back tables can be read and rolled back
    #[command(after_help = "Examples:
  slatebridge retention s3://bucket/lake
  slatebridge retention s3://bucket/lake 7d")]
    Retention {
        #[command(flatten)]
        database: Database,
        /// The new retention
        #[arg(value_parser = humantime::parse_duration)]
        time: Option<Duration>,
    },
    /// Say how damage can be mended and what that loses; with --apply, mend it
    #[command(after_help = "Nothing is deleted: what is replaced goes to set-aside/.

Examples:
  slatebridge repair s3://bucket/orders
  slatebridge repair s3://bucket/orders --apply")]
    Repair {
        #[command(flatten)]
        database: Database,
        /// Carry it out, which may stop the writers
        #[arg(long)]
        apply: bool,
    },
    /// Run all upkeep to its end, and say what it freed
    #[command(after_help = "Examples:
  slatebridge compact s3://bucket/lake")]
    Compact(Database),
    /// Check credentials, permissions, conditional writes, the clock and latency
    #[command(after_help = "URL need not hold a database yet.

Examples:
  slatebridge doctor s3://bucket/new-lake
  slatebridge doctor --read-only --settings reader.toml s3://bucket/lake")]
    Doctor {
        #[command(flatten)]
        database: Database,
        /// Check only what a reader needs, and write nothing
        #[arg(long)]
        read_only: bool,
    },
    /// Print one value of a key-value database
    #[command(after_help = format!(r"{ESCAPES}

Examples:
  slatebridge get ./orders 'order/\x00\x2a'
  slatebridge get ./photos cat --raw >cat.png"))]
    Get(Get),
    /// Print the keys and values of a key-value database, a row on each line
    #[command(after_help = format!("{ESCAPES}

Examples:
  slatebridge scan ./orders --prefix order/ --limit 10
  slatebridge scan ./orders --from a --to b --reverse --json"))]
    Scan(Scan),
    /// Print the script that completes this command in a shell
    #[command(after_help = "Examples:
  source <(slatebridge completions bash)
  slatebridge completions fish >~/.config/fish/completions/slatebridge.fish")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Database {
    /// The database's folder or URL
    #[arg(value_hint = ValueHint::DirPath)]
    pub url: String,
}

#[derive(Args)]
pub struct LakeData {
    /// Look for a lake's files here, not under its own DATA_PATH
    #[arg(long, value_name = "URL")]
    pub data_path: Option<String>,
    /// Settings for the store of a lake's files, in place of --settings
    #[arg(long, value_name = "FILE")]
    pub data_settings: Option<PathBuf>,
}

#[derive(Args)]
pub struct Keys {
    #[command(flatten)]
    pub database: Database,
    /// Read at this checkpoint, by name or id
    #[arg(long, value_name = "CHECKPOINT")]
    pub at: Option<String>,
    /// Take and print keys and values in hexadecimal
    #[arg(long)]
    pub hex: bool,
}

#[derive(Args)]
pub struct Get {
    #[command(flatten)]
    pub keys: Keys,
    /// The key
    pub key: OsString,
    /// Write the value's bytes as they are, to a file or a pipe
    #[arg(long)]
    pub raw: bool,
}

#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    pub keys: Keys,
    /// Only the keys that start with this
    #[arg(long, value_name = "KEY", conflicts_with_all = ["from", "to"])]
    pub prefix: Option<OsString>,
    /// The least key
    #[arg(long, value_name = "KEY")]
    pub from: Option<OsString>,
    /// Only the keys below this
    #[arg(long, value_name = "KEY")]
    pub to: Option<OsString>,
    /// The greatest key first
    #[arg(long)]
    pub reverse: bool,
    /// At most so many rows
    #[arg(long, short = 'n', value_name = "COUNT")]
    pub limit: Option<usize>,
    /// Leave the values out
    #[arg(long)]
    pub keys_only: bool,
}

fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(time) if time.is_zero() => Err("it must be more than zero".into()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}

/// The arguments, or how to exit now that help or a complaint has been printed.
pub fn parse() -> Result<Arguments, Exit> {
    let complaint = match Arguments::try_parse() {
        Ok(arguments) => return Ok(arguments),
        Err(help) if !help.use_stderr() => {
            let _ = help.print();
            return Err(Exit::Well);
        }
        Err(complaint) => complaint,
    };
    let words: Vec<String> =
        std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
    let mut text = complaint.to_string();
    for url in words.iter().filter(|word| word.contains("://") && word.contains(['@', '?'])) {
        text = text.replace(url, "(a URL, which may hold a credential)");
    }
    let json = words.iter().take_while(|word| *word != "--").any(|word| word == "--json");
    let output = Output::new(json);
    Err(match text.trim_end().strip_prefix("error: ") {
        Some(why) => output.fail(&Error::invalid(why)),
        None => {
            output.remark(text.trim_end());
            Exit::Misuse
        }
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_examples_that_parse() {
        let mut top = Arguments::command();
        top.clone().debug_assert();
        let mut pages = vec![top.render_help().to_string()];
        pages.extend(top.get_subcommands().filter_map(|it| Some(it.get_after_help()?.to_string())));
        assert_eq!(pages.len(), 14);
        for page in pages {
            let examples =
                Vec::from_iter(page.lines().filter(|it| it.starts_with("  slatebridge ")));
            assert!(!examples.is_empty(), "{page}");
            for example in examples {
                let pieces = example.split(" >").next().unwrap().split('\'').enumerate();
                let words = pieces.flat_map(|(n, piece)| match n % 2 {
                    0 => piece.split_whitespace().collect(),
                    _ => vec![piece],
                });
                assert!(Arguments::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
