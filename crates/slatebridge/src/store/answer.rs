//! What a store's answer means, judged by its status and error code. No other code looks at either.

use std::fmt;

use serde::Deserialize;
use slatedb::object_store::client::HttpRequest;

use crate::Kind;

/// Why a request failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Credentials,
    ExpiredCredentials,
    Clock,
    Region,
    Bucket,
    NoConditionalWrites,
    /// The bytes asked for lie past the object's end.
    Range,
    /// The store is busy or broken, and may mend by itself.
    Passing,
    Unreachable,
    FolderPermissions,
    Disk,
}

impl Cause {
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Credentials
            | Self::ExpiredCredentials
            | Self::Clock
            | Self::FolderPermissions => Kind::Permission,
            _ => Kind::Unavailable,
        }
    }

    /// Whether someone has to act before the answer changes.
    pub(super) fn is_refusal(self) -> bool {
        !matches!(self, Self::Range | Self::Passing | Self::Unreachable | Self::Disk)
    }

    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::Credentials => "Check the credentials, and what they may do in this bucket.",
            Self::ExpiredCredentials => "Check the credentials: their token has to be renewed.",
            Self::Clock => "Check this machine's clock, which is too far from the store's.",
            Self::Region => "Check the bucket's region.",
            Self::Bucket => "Check the bucket's name and the endpoint, or create the bucket.",
            Self::NoConditionalWrites => "Use a store that has conditional writes.",
            Self::Range | Self::Passing => "Check the store's options, or try again later.",
            Self::Unreachable => {
                "Check the endpoint, its use of http or https, and that the store is up."
            }
            Self::FolderPermissions => "Check the folder's permissions.",
            Self::Disk => "Check the folder and its disk.",
        }
    }
}

/// What a request asked, as far as that decides which answers make sense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    /// A GET, HEAD or DELETE of one object.
    Object,
    /// The same, provided that it is unchanged.
    UnchangedObject,
    /// A write, provided that the object is absent or unchanged.
    ConditionalWrite,
    Listing,
    Other,
}

impl Question {
    pub(super) fn of(request: &HttpRequest) -> Self {
        let has = |name: &str| request.headers().contains_key(name);
        let if_unchanged =
            has("if-match") || has("if-unmodified-since") || has("x-goog-if-generation-match");
        let mut query = request.uri().query().unwrap_or_default().split('&');
        match request.method().as_str() {
            "GET" if query.any(|pair| matches!(pair, "list-type=2" | "comp=list")) => Self::Listing,
            "GET" | "HEAD" | "DELETE" if if_unchanged => Self::UnchangedObject,
            "GET" | "HEAD" | "DELETE" => Self::Object,
            _ if if_unchanged || has("if-none-match") => Self::ConditionalWrite,
            _ => Self::Other,
        }
    }
}

/// An answer whose status is not one of success.
#[derive(Clone, Debug, Default)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) code: String,
    pub(super) message: String,
    /// The bucket's, where the store names it.
    pub(super) region: String,
}

/// The error document of S3, GCS and Azure. Its other fields echo the signed request.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Document {
    code: String,
    message: String,
    region: String,
}

impl Answer {
    /// `code` is from a header, which is all that the answer to a HEAD can have.
    pub(super) fn parse(status: u16, code: Option<&str>, body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        let document = match quick_xml::de::from_str::<Document>(&text) {
            Ok(document) if !document.code.is_empty() => document,
            _ if text.contains('<') => {
                Document { message: "a page that is no store's".into(), ..Document::default() }
            }
            _ => Document { message: text.trim().into(), ..Document::default() },
        };
        let code = code.map_or(document.code, str::to_owned);
        Self { status, code, message: document.message, region: document.region }
    }

    pub(super) fn is_throttled(&self) -> bool {
        self.status == 429
    }

    /// What could make the store take the request. A HEAD's answer has no code to tell by.
    pub(super) fn remedy(&self, cause: Cause) -> Option<Remedy> {
        let unexplained = self.status == 400 && self.code.is_empty();
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let names_region = !self.region.is_empty() && self.region.chars().all(is_name);
        match cause {
            Cause::Region if names_region => Some(Remedy::Region(self.region.clone())),
            Cause::Credentials | Cause::ExpiredCredentials => Some(Remedy::Login),
            _ => unexplained.then_some(Remedy::Login),
        }
    }

    /// `None` for an answer about the object itself: it is absent, exists, or has or has not changed.
    pub(super) fn cause(&self, question: Question) -> Option<Cause> {
        use Question::{ConditionalWrite, Listing, Object, UnchangedObject};
        let silent = self.code.is_empty() && self.message.is_empty();
        Some(match (self.status, self.code.as_str(), question) {
            (304, _, Object | UnchangedObject | ConditionalWrite) => return None,
            (412, _, UnchangedObject | ConditionalWrite) => return None,
            (409, "" | "BlobAlreadyExists" | "ConditionalRequestConflict", ConditionalWrite) => {
                return None;
            }
            (404, "NoSuchKey" | "BlobNotFound" | "NotFound", Object | UnchangedObject) => {
                return None;
            }
            (404, _, Object | UnchangedObject) if silent => return None,
            (404, "NoSuchKey" | "BlobNotFound", ConditionalWrite) => return None,

            (_, "ExpiredToken" | "TokenRefreshRequired" | "ExpiredTokenException", _) => {
                Cause::ExpiredCredentials
            }
            (_, "RequestTimeTooSkewed", _) => Cause::Clock,
            (401 | 403, ..)
            | (_, "InvalidToken" | "InvalidTokenId" | "InvalidAuthenticationInfo", _) => {
                Cause::Credentials
            }
            (301, ..)
            | (_, "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException", _) => {
                Cause::Region
            }
            (_, "NoSuchBucket" | "ContainerNotFound" | "InvalidBucketName", _)
            | (404, _, Listing) => Cause::Bucket,
            (501, _, ConditionalWrite) => Cause::NoConditionalWrites,
            (416, ..) => Cause::Range,
            _ => Cause::Passing,
        })
    }
}

/// Whether an error's text holds the code for a missing permission. A bulk delete reports one
/// inside a 200, which the client passes on as text alone.
pub(super) fn denies_access(text: &str) -> bool {
    ["AccessDenied", "AuthorizationPermissionMismatch"].iter().any(|code| text.contains(code))
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Remedy {
    /// Asking in the region that the store names.
    Region(String),
    /// Other credentials.
    Login,
}

/// A request that the store turned down, in words that hold no credential.
#[derive(Debug)]
pub(super) struct Rejection {
    pub(super) cause: Cause,
    pub(super) remedy: Option<Remedy>,
    pub(super) throttled: bool,
    pub(super) text: String,
}

impl Rejection {
    pub(super) fn within(error: &slatedb::object_store::Error) -> Option<&Self> {
        crate::error::chain(error).find_map(|cause| cause.downcast_ref())
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Rejection {}

#[cfg(test)]
mod tests {
    use super::Question::*;
    use super::*;

    fn cause(status: u16, code: &str, question: Question) -> Option<Cause> {
        let body = format!(
            "\u{feff}<?xml version=\"1.0\"?><Error><Code>{code}</Code>\
             <Message>status code: 403 NoSuchKey</Message><Key>k</Key></Error>"
        );
        Answer::parse(status, None, body.as_bytes()).cause(question)
    }

    #[test]
    fn only_a_missing_key_is_absence() {
        assert_eq!(cause(404, "NoSuchKey", Object), None);
        assert_eq!(Answer::parse(404, None, b"").cause(Object), None);
        assert_eq!(cause(404, "NoSuchBucket", Object), Some(Cause::Bucket));
        assert_eq!(
            Answer::parse(404, Some("ContainerNotFound"), b"").cause(Object),
            Some(Cause::Bucket)
        );
        assert_eq!(cause(404, "NoSuchKey", Other), Some(Cause::Passing));
        for page in ["<html><h1>Not Found</h1></html>", "no route"] {
            let answer = Answer::parse(404, None, page.as_bytes());
            assert_eq!(answer.cause(Object), Some(Cause::Passing));
            assert_eq!(answer.cause(Listing), Some(Cause::Bucket));
        }
    }

    #[test]
    fn a_condition_fails_only_where_there_was_one() {
        assert_eq!(cause(412, "PreconditionFailed", ConditionalWrite), None);
        assert_eq!(cause(409, "BlobAlreadyExists", ConditionalWrite), None);
        assert_eq!(cause(409, "OperationAborted", ConditionalWrite), Some(Cause::Passing));
        for question in [Object, Listing, Other] {
            assert_eq!(cause(412, "PreconditionFailed", question), Some(Cause::Passing));
            assert_eq!(cause(409, "ConditionalRequestConflict", question), Some(Cause::Passing));
        }
    }

    #[test]
    fn the_code_decides_and_the_message_does_not() {
        assert_eq!(cause(400, "ExpiredToken", Object), Some(Cause::ExpiredCredentials));
        assert_eq!(cause(400, "InvalidToken", Listing), Some(Cause::Credentials));
        assert_eq!(cause(403, "RequestTimeTooSkewed", Other), Some(Cause::Clock));
        assert_eq!(cause(400, "RequestTimeout", Other), Some(Cause::Passing));
        assert_eq!(cause(503, "SlowDown", Object), Some(Cause::Passing));
    }
}
