//! Google Cloud Storage's V4 signature with HMAC keys, which its client lacks.
//!
//! S3's signature would do for plain requests, but the store ignores S3's conditions, and
//! refuses a request that has headers of both kinds.

use std::time::SystemTime;

use aws_lc_rs::{digest, hmac};
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use slatedb::object_store::client::HttpRequest;

const ALGORITHM: &str = "GOOG4-HMAC-SHA256";
const UNSIGNED: &str = "UNSIGNED-PAYLOAD";
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

#[derive(Clone)]
pub(crate) struct HmacKey {
    pub(super) id: String,
    pub(super) secret: String,
}

impl HmacKey {
    /// The URL is rewritten in the form that is signed. `None` if the request has no such form.
    pub(crate) fn sign(&self, request: &mut HttpRequest) -> Option<()> {
        let uri = request.uri().clone();
        let path: Vec<u8> = percent_decode_str(uri.path()).collect();
        let path = percent_encode(&path, IN_PATH).to_string();
        let encode = |text: &str| percent_encode(text.as_bytes(), IN_QUERY).to_string();
        let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let mut query: Vec<_> = query.map(|(name, text)| (encode(&name), encode(&text))).collect();
        query.sort();
        let query: Vec<_> = query.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let (query, host) = (query.join("&"), uri.authority()?.as_str());
        let mark = if query.is_empty() { "" } else { "?" };
        *request.uri_mut() =
            format!("{}://{host}{path}{mark}{query}", uri.scheme_str()?).parse().ok()?;

        let now = DateTime::<Utc>::from(SystemTime::now()).format("%Y%m%dT%H%M%SZ").to_string();
        let headers = request.headers_mut();
        headers.insert("host", host.parse().ok()?);
        headers.insert("x-goog-date", now.parse().ok()?);
        headers.insert("x-goog-content-sha256", UNSIGNED.parse().ok()?);
        let mut signed = Vec::new();
        for (name, value) in headers.iter() {
            if name == "host" || name == "content-type" || name.as_str().starts_with("x-goog-") {
                let words: Vec<_> = value.to_str().ok()?.split_whitespace().collect();
                signed.push((name.to_string(), words.join(" ")));
            }
        }
        signed.sort();
        let names = signed.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(";");
        let lines =
            signed.iter().fold(String::new(), |all, (name, value)| all + name + ":" + value + "\n");

        let canonical =
            format!("{}\n{path}\n{query}\n{lines}\n{names}\n{UNSIGNED}", request.method());
        let scope = format!("{}/auto/storage/goog4_request", now.get(..8)?);
        let digest = hex::encode(digest::digest(&digest::SHA256, canonical.as_bytes()));
        let text = format!("{ALGORITHM}\n{now}\n{scope}\n{digest}");
        let secret = format!("GOOG4{}", self.secret).into_bytes();
        let signature = scope.split('/').chain([text.as_str()]).fold(secret, |key, part| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        });
        let authorization = format!(
            "{ALGORITHM} Credential={}/{scope}, SignedHeaders={names}, Signature={}",
            self.id,
            hex::encode(signature)
        );
        request.headers_mut().insert("authorization", authorization.parse().ok()?);
        Some(())
    }
}
