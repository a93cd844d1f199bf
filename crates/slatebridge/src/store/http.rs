//! Request timeouts that grow with the size of the request.
//!
//! A commit is one PUT, retried for ever. Under a fixed timeout, one commit too
//! large for the link would never land and would block all that follow.

use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use slatedb::object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use slatedb::object_store::{self, ClientConfigKey, ClientOptions};

/// The size that the configured timeout is meant for. At the default 30 s, a
/// link of 140 KiB/s is enough.
const BASE_BYTES: u64 = 4 << 20;

#[derive(Debug)]
pub(super) struct ScaledTimeouts;

impl HttpConnector for ScaledTimeouts {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let ordinary = ReqwestConnector::default().connect(options)?;
        let timeout = options.get_config_value(&ClientConfigKey::Timeout);
        let Some(timeout) = timeout.and_then(|text| humantime::parse_duration(&text).ok()) else {
            return Ok(ordinary);
        };
        Ok(HttpClient::new(Clients {
            options: options.clone(),
            timeout,
            ordinary,
            patient: Mutex::default(),
        }))
    }
}

/// A timeout belongs to a client, so there is one for each power of two in use.
#[derive(Debug)]
struct Clients {
    options: ClientOptions,
    timeout: Duration,
    ordinary: HttpClient,
    patient: Mutex<Vec<(u32, HttpClient)>>,
}

impl Clients {
    fn for_size(&self, bytes: u64) -> object_store::Result<HttpClient> {
        let factor =
            u32::try_from(bytes.div_ceil(BASE_BYTES).next_power_of_two()).unwrap_or(u32::MAX);
        if factor == 1 {
            return Ok(self.ordinary.clone());
        }
        let mut patient = self.patient.lock();
        if let Some((_, client)) = patient.iter().find(|(known, _)| *known == factor) {
            return Ok(client.clone());
        }
        let options = self.options.clone().with_timeout(self.timeout.saturating_mul(factor));
        let client = ReqwestConnector::default().connect(&options)?;
        patient.push((factor, client.clone()));
        Ok(client)
    }
}

#[async_trait]
impl HttpService for Clients {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let bytes = range_length(&request).unwrap_or(request.body().content_length() as u64);
        let client =
            self.for_size(bytes).map_err(|error| HttpError::new(HttpErrorKind::Request, error))?;
        client.execute(request).await
    }
}

fn range_length(request: &HttpRequest) -> Option<u64> {
    let range = request.headers().get("range")?.to_str().ok()?;
    let (first, last) = range.strip_prefix("bytes=")?.split_once('-')?;
    last.parse::<u64>().ok()?.checked_sub(first.parse().ok()?)
}
