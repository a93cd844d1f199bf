//! S3, Google Cloud Storage and Azure, from options and the environment.

mod address;
mod bucket;
mod client;
mod hmac;
mod login;
mod options;
mod profile;

pub(super) use bucket::Bucket;
pub(super) use hmac::HmacKey;
pub use login::Lookup;
pub(super) use options::{Options, check_names};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Provider {
    S3,
    Google,
    Azure,
}
