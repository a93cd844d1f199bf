//! The stores that a command line names, and the deadline of the work on them.

use std::path::Path;
use std::time::Duration;

use slatebridge::{Config, Error, Kind, Result, Store};
use slatebridge_ops::Meter;

pub struct Session {
    pub config: Config,
    pub meter: Meter,
    /// What to add to a timeout.
    aftermath: Option<&'static str>,
}

impl Session {
    pub fn new(
        settings: Option<&Path>,
        timeout: Option<Duration>,
        aftermath: Option<&'static str>,
    ) -> Result<Self> {
        let mut config = settings.map_or_else(|| Ok(Config::default()), read)?;
        config.timeout = timeout.unwrap_or(config.timeout);
        Ok(Self { config, meter: Meter::default(), aftermath })
    }

    /// The settings of a second store, which are the first's unless it has a file of its own.
    pub fn other_config(&self, settings: Option<&Path>) -> Result<Config> {
        settings.map_or_else(|| Ok(self.config.clone()), read)
    }

    pub async fn connect(&self, url: &str) -> Result<Store> {
        self.connect_with(url, &self.config).await
    }

    pub async fn connect_with(&self, url: &str, config: &Config) -> Result<Store> {
        let url = without_prefixes(url);
        if Store::locate(url)? == "memory://" {
            return Err(Error::invalid(
                "memory:// would end with this command; give a folder or a bucket",
            ));
        }
        Ok(self.meter.wrap(Store::connect(url, "", config).await?))
    }

    pub async fn watch<T>(
        &self,
        stores: &[&Store],
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let result = self.meter.watch(self.config.timeout, stores, Box::pin(work)).await;
        result.map_err(|error| match self.aftermath {
            Some(then) if error.kind() == Kind::TimedOut => {
                Error::io(Kind::TimedOut, format!("{error}\n{then}"))
            }
            _ => error,
        })
    }
}

fn read(file: &Path) -> Result<Config> {
    let text = std::fs::read_to_string(file).map_err(|error| Error::invalid(error.to_string()));
    text.and_then(|text| Config::from_toml(&text))
        .map_err(|error| error.context(format!("cannot use the settings in {}", file.display())))
}

/// A path of DuckDB's ATTACH, as the URL in it.
fn without_prefixes(path: &str) -> &str {
    let prefixes = ["ducklake:slatedb:rw:", "ducklake:slatedb:", "slatedb:rw:", "slatedb:"];
    let rest = prefixes.into_iter().find_map(|prefix| {
        let (start, rest) = path.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then_some(rest)
    });
    rest.unwrap_or(path)
}
