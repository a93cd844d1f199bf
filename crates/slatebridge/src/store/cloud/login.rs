//! The client that a bucket uses, and the next one when the store refuses it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::RwLock;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::address::Address;
use super::client::Client;
use super::options::{self, Options, has_login, place};
use super::{Provider, profile};
use crate::store::answer::Remedy;
use crate::{Error, Result};

/// A store that keeps refusing has a program or a service asked no more often than this.
const FETCH_EVERY: Duration = Duration::from_secs(2);

/// Gives a host's store options as they are now. With `true`, it may fetch a new token for them.
pub type Lookup = Arc<dyn Fn(bool) -> BoxFuture<'static, Result<Options>> + Send + Sync>;

/// What stays the same for as long as a store is connected.
struct Origin {
    provider: Provider,
    url: String,
    given: Options,
    environment: Options,
    /// A host that has credentials of its own does not read AWS's profiles.
    host: Option<Lookup>,
}

/// What the present client was made from.
struct State {
    options: Options,
    region: Option<String>,
    /// Nothing says who signs in, and the machine's own role has not been needed yet.
    unsigned: bool,
    /// When the last look for other credentials began, and the last that could fetch some.
    looked: Option<Instant>,
    fetched: Option<Instant>,
}

pub(super) struct Login {
    origin: Arc<Origin>,
    client: RwLock<Arc<Client>>,
    state: Mutex<State>,
}

impl Origin {
    fn resolve(&self, given: &Options, may_fetch: bool) -> Result<Options> {
        let given = options::spell(self.provider, given)?;
        let mut options = options::merge(self.provider, given, &self.environment);
        if self.provider == Provider::S3 && self.host.is_none() {
            profile::apply(&mut options, &self.environment, may_fetch)?;
        }
        options::check(self.provider, &options)?;
        Ok(options)
    }

    fn client(&self, mut options: Options, region: Option<&str>, unsigned: bool) -> Result<Client> {
        if unsigned {
            options.insert("aws_skip_signature".into(), "true".into());
        }
        Client::new(Address::of(self.provider, &self.url, options, region)?)
    }
}

impl Login {
    pub(super) fn new(
        provider: Provider,
        url: String,
        given: Options,
        host: Option<Lookup>,
    ) -> Result<Self> {
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let origin = Origin { provider, url, given, environment, host };
        let options = origin.resolve(&origin.given, true)?;
        let unsigned = provider == Provider::S3 && origin.host.is_some() && !has_login(&options);
        let client = Arc::new(origin.client(options.clone(), None, unsigned)?);
        let state = State { options, region: None, unsigned, looked: None, fetched: None };
        Ok(Self { origin: Arc::new(origin), client: client.into(), state: state.into() })
    }

    pub(super) fn client(&self) -> Arc<Client> {
        self.client.read().clone()
    }

    /// Whether there is now another client than the one that was `refused` a request `sent` then.
    pub(super) async fn mend(&self, refused: &Arc<Client>, sent: Instant, remedy: Remedy) -> bool {
        let mut state = self.state.lock().await;
        if !Arc::ptr_eq(refused, &self.client()) {
            return true;
        }
        let mended = match remedy {
            Remedy::Region(region) => self.follow(&mut state, region).await,
            Remedy::Login if state.looked.is_some_and(|looked| looked > sent) => Ok(false),
            Remedy::Login => self.sign_in_anew(&mut state).await,
        };
        mended.unwrap_or_else(|error| {
            log::debug!("{} was refused, and stays as it is: {error}", self.origin.url);
            false
        })
    }

    async fn follow(&self, state: &mut State, region: String) -> Result<bool> {
        if state.region.as_ref().or(state.options.get("aws_region")) == Some(&region) {
            return Ok(false);
        }
        let client =
            self.build(state.options.clone(), Some(region.clone()), state.unsigned).await?;
        log::info!("{} is in the region {region}", self.origin.url);
        *self.client.write() = client;
        state.region = Some(region);
        Ok(true)
    }

    async fn sign_in_anew(&self, state: &mut State) -> Result<bool> {
        let began = Instant::now();
        let may_fetch = state.fetched.is_none_or(|fetched| fetched.elapsed() >= FETCH_EVERY);
        let signed_in = self.try_sign_in(state, may_fetch).await;
        state.looked = Some(began);
        if may_fetch {
            state.fetched = Some(Instant::now());
        }
        signed_in
    }

    async fn try_sign_in(&self, state: &mut State, may_fetch: bool) -> Result<bool> {
        let origin = self.origin.clone();
        let given = match &origin.host {
            Some(lookup) => lookup(may_fetch).await?,
            None => origin.given.clone(),
        };
        let options = spawn_blocking(move || origin.resolve(&given, may_fetch)).await??;
        if !place(&options).eq(place(&state.options)) {
            return Err(Error::invalid("the present credentials are for another place"));
        }
        let is_new = has_login(&options) && options != state.options;
        let tries_role = !has_login(&options) && state.unsigned && may_fetch;
        if !is_new && !tries_role {
            return Ok(false);
        }
        let client = self.build(options.clone(), state.region.clone(), false).await?;
        if let Some(credentials) = client.credentials.as_ref().filter(|_| tries_role) {
            credentials.get_credential().await?;
        }
        let with = if tries_role { "this machine's role" } else { "new credentials" };
        log::info!("{} was refused, and now uses {with}", self.origin.url);
        *self.client.write() = client;
        (state.options, state.unsigned) = (options, false);
        Ok(true)
    }

    /// Loading certificates reads files.
    async fn build(
        &self,
        options: Options,
        region: Option<String>,
        unsigned: bool,
    ) -> Result<Arc<Client>> {
        let origin = self.origin.clone();
        let build = move || origin.client(options, region.as_deref(), unsigned);
        Ok(Arc::new(spawn_blocking(build).await??))
    }
}
