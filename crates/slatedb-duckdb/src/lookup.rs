//! Asking DuckDB for credentials again, when the store refuses those that an attach has.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use slatebridge::{Error, Lookup};
use slatebridge_ffi::catch;
use slatebridge_ffi::ptr::Slice;

use crate::call::{Result, Text, text};
use crate::secret::Found;

type Options = BTreeMap<String, String>;

#[repr(C)]
pub(crate) struct Setting<'a> {
    name: Text<'a>,
    value: Text<'a>,
}

pub(crate) type Settings<'a> = Slice<'a, Setting<'a>>;

pub(crate) fn pairs<'a>(settings: &Settings<'a>) -> Result<Vec<(&'a str, &'a str)>> {
    let pair =
        |setting: &Setting<'a>| Ok((setting.name.text("name")?, setting.value.text("value")?));
    settings.get("settings")?.iter().map(pair).collect()
}

/// Where `take` leaves what it was given.
struct Taken(Option<Found>);

type Take = extern "C" fn(out: &mut Taken, credentials: Settings);

/// Where an attach gets credentials anew. Its functions may be called on any thread.
#[repr(C)]
pub(crate) struct Source {
    /// Borrowed for the call that is given this.
    context: *mut c_void,
    /// Gives a context of the caller's own, for the other two.
    retain: unsafe extern "C" fn(context: *mut c_void) -> *mut c_void,
    release: unsafe extern "C" fn(context: *mut c_void),
    /// Refreshes the secret called `refresh`, if any. Then calls `take` with the credentials,
    /// unless something failed.
    look_up: unsafe extern "C" fn(context: *mut c_void, refresh: Text, take: Take, out: &mut Taken),
}

/// A source with a context of its own.
struct Retained(Source);

// SAFETY: any thread may call a source's functions.
unsafe impl Send for Retained {}

impl Drop for Retained {
    fn drop(&mut self) {
        // SAFETY: the context came from `retain`, and is not used again.
        unsafe { (self.0.release)(self.0.context) }
    }
}

fn found(credentials: &[(&str, &str)]) -> Found {
    Found::new(credentials, |name| std::env::var(name).ok())
}

/// The variable whose endpoint `options` keep out, if it is set.
pub(crate) fn passed_over(options: &Options) -> Option<&'static str> {
    let variable = "GOOGLE_BASE_URL";
    (options.get("google_base_url")?.is_empty() && std::env::var_os(variable).is_some())
        .then_some(variable)
}

impl Retained {
    fn look_up(&self, refresh: &str) -> slatebridge::Result<Found> {
        extern "C" fn take(out: &mut Taken, credentials: Settings) {
            out.0 =
                catch(|| Ok(pairs(&credentials).ok().map(|pairs| found(&pairs)))).ok().flatten();
        }
        let mut out = Taken(None);
        // SAFETY: the context is retained, and the callee neither unwinds nor keeps an argument.
        unsafe { (self.0.look_up)(self.0.context, text(refresh), take, &mut out) };
        out.0.ok_or_else(|| Error::invalid("DuckDB could not look up or refresh the secret"))
    }
}

struct Follower {
    source: Retained,
    url: String,
    had_secret: bool,
    last: Options,
}

impl Follower {
    fn look_up(&mut self, may_fetch: bool) -> slatebridge::Result<Options> {
        let found = self.source.look_up("")?;
        // What would take its place is the environment's account.
        if self.had_secret && !found.has_secret(&self.url) {
            return Err(Error::invalid("the secret has been dropped"));
        }
        let mut options = found.store_options(&self.url)?;
        if let Some(name) =
            found.refreshable(&self.url).filter(|_| may_fetch && options == self.last)
        {
            options = self.source.look_up(name)?.store_options(&self.url)?;
        }
        self.last = options.clone();
        Ok(options)
    }
}

impl Source {
    /// The store options that `credentials` make, and the way to later ones.
    pub(crate) fn follow(
        &self,
        url: &str,
        credentials: &[(&str, &str)],
    ) -> Result<(Options, Lookup)> {
        let found = found(credentials);
        let options = found.store_options(url)?;
        // SAFETY: the context is valid during the call that was given this source.
        let source = Retained(Self { context: unsafe { (self.retain)(self.context) }, ..*self });
        let (had_secret, last) = (found.has_secret(url), options.clone());
        let follower = Arc::new(Mutex::new(Follower { source, url: url.into(), had_secret, last }));
        let lookup: Lookup = Arc::new(move |may_fetch| {
            let (follower, (answer, answered)) =
                (follower.clone(), tokio::sync::oneshot::channel());
            // Not one of the runtime's threads: it may be the last to hold DuckDB's
            // database, and then it closes this store and waits for those.
            let thread = std::thread::Builder::new().spawn(move || {
                let mut follower = follower.lock().unwrap_or_else(PoisonError::into_inner);
                let _ = answer.send(follower.look_up(may_fetch));
            });
            Box::pin(async move {
                thread?;
                answered.await.map_err(Error::internal)?
            })
        });
        Ok((options, lookup))
    }
}
