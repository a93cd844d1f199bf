//! What `just fuzz` does with a store's answers and objects.

// These are compiled a second time here, so that their items can stay private.
#![allow(dead_code, clippy::duplicate_mod)]

#[path = "store/answer.rs"]
mod answer;
#[path = "store/seal.rs"]
mod seal;
#[path = "store/secrets.rs"]
mod secrets;
#[path = "integrity/wal.rs"]
mod wal;

use slatedb::object_store::path::Path;

use crate::Kind;
use crate::store::WalEnd;
use crate::store::names::Series;
use answer::{Answer, Question};

/// The first letter says what the rest is.
pub fn store(input: &[u8]) {
    match input {
        [b'a', high, low, body @ ..] => answer(u16::from_be_bytes([*high, *low]), body),
        [b'm', bytes @ ..] => manifest(bytes),
        [b'n', text @ ..] => name(&String::from_utf8_lossy(text)),
        [b'w', text @ ..] => listing(&String::from_utf8_lossy(text)),
        _ => {}
    }
}

fn answer(status: u16, body: &[u8]) {
    const SECRET: &str = "wJalrXUtnFEMI";
    let answer = Answer::parse(status, None, body);
    for question in [Question::Object, Question::ConditionalWrite, Question::Listing] {
        let about_the_object = answer.cause(question).is_none();
        assert!(!about_the_object || matches!(status, 304 | 404 | 409 | 412));
        assert!(!about_the_object || answer.code != "NoSuchBucket" || matches!(status, 304 | 412));
    }
    let secrets = secrets::Secrets(vec![answer.code, SECRET.into()]);
    assert!(!secrets.remove_from(&format!("{0}{SECRET}{0}", answer.message)).contains(SECRET));
}

fn manifest(bytes: &[u8]) {
    let path = Series::Manifest.path(1);
    assert!(seal::check(&path, bytes).err().is_none_or(|error| error.kind() == Kind::Corruption));

    let end = seal::WalEnd { last_commit: bytes.len() as u64, last: u64::MAX };
    let mut sealed = seal::seal(&bytes.to_vec().into(), 1, end).to_vec();
    assert_eq!(seal::check(&path, &sealed).ok(), Some(Some(end)));
    let bit = crc32fast::hash(bytes) as usize % (8 * sealed.len());
    sealed[bit / 8] ^= 1 << (bit % 8);
    assert!(!matches!(seal::check(&path, &sealed), Ok(Some(_))), "bit {bit} is not covered");
}

fn name(text: &str) {
    if let Ok(path) = Path::parse(text)
        && let Some((series, id)) = Series::of(&path)
    {
        assert_eq!(series.path(id), path, "two names have one id");
    }
}

/// A line of five numbers for what the manifest says, then one for each object: its id, and
/// unless it is a fence its sequence numbers and times.
fn listing(text: &str) {
    let numbers = |line: &str| -> Vec<u64> {
        line.split(' ')
            .filter_map(|word| word.parse::<i64>().ok())
            .map(i64::cast_unsigned)
            .collect()
    };
    let mut lines = text.lines().map(numbers);
    let Some(&[flushed, seq, written, last_commit, last]) = lines.next().as_deref() else { return };
    let object = |line: Vec<u64>| match line[..] {
        [id] => Some((id, None)),
        [id, first, last, early, late] if first <= last => {
            let times = (early.cast_signed(), late.cast_signed());
            Some((id, Some(wal::Commits { seqs: (first, last), times })))
        }
        _ => None,
    };
    let listed = |(id, _): &(u64, _)| (flushed.saturating_add(1)..u64::MAX).contains(id);
    let found: wal::Found = lines.filter_map(object).filter(listed).collect();
    let sealed = WalEnd { last_commit, last };
    match wal::check(&found, wal::Expected { flushed: (flushed, seq), written, sealed }) {
        // Every object up to the end is there, or is named as a missing fence.
        Ok((end, fences)) => assert_eq!((found.len() + fences.len()) as u64, end.last - flushed),
        Err(error) => assert_eq!(error.kind(), Kind::Corruption),
    }
}
