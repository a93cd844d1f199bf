//! The HTTP client of a bucket: its timeouts, and the place where answers are judged.
//!
//! A commit is one object, retried for ever. Under a fixed timeout, one that is
//! too large for the link would never land, or never be read again.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{fmt, io};

use async_trait::async_trait;
use bytes::Bytes;
use futures::TryStreamExt;
use slatedb::object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
    HttpResponseBody, HttpService, ReqwestConnector,
};
use slatedb::object_store::{self, ClientConfigKey, ClientOptions};
use tokio_util::task::AbortOnDropHandle;

use super::answer::{Answer, Cause, Question, Rejection};
use super::cloud::HmacKey;
use super::secrets::Secrets;

/// A request gets the configured timeout for each so many bytes that it sends.
/// At the default 30 s, a link of 140 KiB/s is enough.
const BYTES_PER_TIMEOUT: usize = 4 << 20;
/// How much of a store's own words a message quotes.
const QUOTED_CHARS: usize = 400;

pub(super) struct Connector {
    pub(super) secrets: Secrets,
    pub(super) hmac: Option<HmacKey>,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // A timeout that cannot be read is left for the connector to refuse.
        let timeout = options.get_config_value(&ClientConfigKey::Timeout);
        let (options, timeout) = match timeout.map(|text| humantime::parse_duration(&text)) {
            Some(Ok(timeout)) => (options.clone().with_timeout_disabled(), timeout),
            _ => (options.clone(), Duration::MAX),
        };
        Ok(HttpClient::new(Client(Arc::new(Connections {
            http: ReqwestConnector::default().connect(&options)?,
            timeout,
            secrets: self.secrets.clone(),
            hmac: self.hmac.clone(),
            suspect: AtomicU32::new(0),
        }))))
    }
}

struct Client(Arc<Connections>);

struct Connections {
    http: HttpClient,
    timeout: Duration,
    secrets: Secrets,
    hmac: Option<HmacKey>,
    /// How many pooled connections the store may have dropped without notice.
    /// MinIO drops one after each conditional write that it refuses.
    suspect: AtomicU32,
}

#[async_trait]
impl HttpService for Client {
    /// In a task, because a write to a broken connection raises SIGPIPE on the
    /// writing thread, and the thread that polls this future may be a C host's.
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let connections = self.0.clone();
        let task = tokio::spawn(async move { connections.exchange(request).await });
        let ended = AbortOnDropHandle::new(task).await;
        ended.map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))?
    }
}

impl Connections {
    async fn exchange(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if self.hmac.as_ref().is_some_and(|key| key.sign(&mut request).is_none()) {
            let unsigned = io::Error::other("the request cannot be signed with this HMAC key");
            return Err(HttpError::new(HttpErrorKind::Unknown, unsigned));
        }
        let (head, body) = self.send(&request).await?.into_parts();
        let body = self.receive(body).await?;
        // The client reads this refusal itself, to fall back to IMDSv1 if it was told to.
        let asks_for_token = request.headers().contains_key("x-aws-ec2-metadata-token-ttl-seconds");
        if head.status.is_success() || asks_for_token {
            return Ok(HttpResponse::from_parts(head, body.into()));
        }
        let question = Question::of(&request);
        let mut codes = ["x-ms-error-code", "x-minio-error-code"].into_iter();
        let code = codes.find_map(|name| head.headers.get(name)?.to_str().ok());
        let mut answer = Answer::parse(head.status.as_u16(), code, &body);
        if let Some(Ok(region)) = head.headers.get("x-amz-bucket-region").map(|text| text.to_str())
        {
            answer.region = region.into();
        }
        if question == Question::ConditionalWrite {
            self.suspect.fetch_add(1, SeqCst);
        }
        let Some(cause) = answer.cause(question) else {
            return Ok(HttpResponse::from_parts(head, Bytes::new().into()));
        };
        // The client tries again after an error of the first kind.
        let kind =
            if cause == Cause::Passing { HttpErrorKind::Request } else { HttpErrorKind::Unknown };
        let text = format!(
            "{} {} was answered with {}{}",
            request.method(),
            address(&request),
            head.status,
            self.quote(&request, &answer)
        );
        let (remedy, throttled) = (answer.remedy(cause), answer.is_throttled());
        Err(HttpError::new(kind, Rejection { cause, remedy, throttled, text }))
    }

    async fn send(&self, request: &HttpRequest) -> Result<HttpResponse, HttpError> {
        let shares = request.body().content_length().div_ceil(BYTES_PER_TIMEOUT).max(1);
        let patience = self.timeout.saturating_mul(u32::try_from(shares).unwrap_or(u32::MAX));
        let send = || within(patience, self.http.execute(request.clone()));
        match send().await {
            Err(error) if self.blames_connection(&error) => send().await,
            result => result,
        }
    }

    fn blames_connection(&self, error: &HttpError) -> bool {
        matches!(error.kind(), HttpErrorKind::Request | HttpErrorKind::Interrupted)
            && self
                .suspect
                .fetch_update(SeqCst, SeqCst, |count| count.min(4).checked_sub(1))
                .is_ok()
    }

    /// A body takes as long as it needs, provided that it keeps coming.
    async fn receive(&self, body: HttpResponseBody) -> Result<Bytes, HttpError> {
        let (mut stream, mut chunks) = (body.bytes_stream(), Vec::new());
        while let Some(chunk) = within(self.timeout, stream.try_next()).await? {
            chunks.push(chunk);
        }
        Ok(match <[Bytes; 1]>::try_from(chunks) {
            Ok([whole]) => whole,
            Err(chunks) => chunks.concat().into(),
        })
    }

    /// The store's own words, without the credentials that we gave or the client fetched.
    fn quote(&self, request: &HttpRequest, answer: &Answer) -> String {
        let mut secrets = self.secrets.clone();
        let sent = ["authorization", "x-amz-security-token", "x-amz-s3session-token"];
        let sent = sent.iter().filter_map(|name| request.headers().get(*name)?.to_str().ok());
        secrets.0.extend(sent.map(|value| value.trim_start_matches("Bearer ").to_owned()));
        let words = [&answer.code, &answer.message].into_iter().filter(|words| !words.is_empty());
        let words: String =
            words.map(|words| format!(": {}", secrets.remove_from(words))).collect();
        let printable = words.chars().map(|c| if c.is_control() { ' ' } else { c });
        printable.take(QUOTED_CHARS).collect()
    }
}

/// Without the user and the query, either of which may be a credential.
fn address(request: &HttpRequest) -> String {
    let uri = request.uri();
    let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
    let (scheme, host) = (uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default());
    format!("{scheme}://{host}{port}{}", uri.path())
}

async fn within<T>(
    patience: Duration,
    step: impl Future<Output = Result<T, HttpError>>,
) -> Result<T, HttpError> {
    tokio::time::timeout(patience, step).await.unwrap_or_else(|_| {
        let silence = format!("timed out: the store was silent for {patience:?}");
        let silence = io::Error::new(io::ErrorKind::TimedOut, silence);
        Err(HttpError::new(HttpErrorKind::Timeout, silence))
    })
}

// These hold credentials.
impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connector")
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Client")
    }
}
