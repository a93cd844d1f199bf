//! DuckLake retries a commit whose error holds one of four words, in any case
//! and wherever it stands: in a bucket's name, say, or in "409 Conflict".

use crate::call::{FailureOut, Status, Text, Visitor, guard, text};

const RETRY_WORDS: [&str; 4] = ["conflict", "concurrent", "unique", "primary key"];

/// Breaks each retry word with a visible dot, as in "con·flict".
fn defuse(message: &str) -> String {
    let lower = message.to_ascii_lowercase();
    let mut breaks: Vec<usize> = RETRY_WORDS
        .iter()
        .flat_map(|word| lower.match_indices(word))
        .map(|(at, _)| at + 3)
        .collect();
    breaks.sort_unstable();
    let starts = [0].into_iter().chain(breaks.iter().copied());
    let ends = breaks.iter().copied().chain([message.len()]);
    starts.zip(ends).map(|(start, end)| &message[start..end]).collect::<Vec<_>>().join("·")
}

/// Visits `message` without the words that make DuckLake retry a commit.
#[unsafe(no_mangle)]
extern "C" fn slate_defuse(message: Text, out: Visitor<Text>, failure: FailureOut) -> Status {
    guard(failure, || {
        out.visit(&text(&defuse(&String::from_utf8_lossy(message.get("message")?))));
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::defuse;

    #[test]
    fn every_retry_word_is_broken_in_any_case() {
        assert_eq!(
            defuse("İ s3://conflict-Unique: 409 CONFLICT, concurrently, Primary Key"),
            "İ s3://con·flict-Uni·que: 409 CON·FLICT, con·currently, Pri·mary Key"
        );
    }

    #[test]
    fn other_text_is_left_alone() {
        for message in ["", "timed out", "con·flict"] {
            assert_eq!(defuse(message), message);
        }
    }
}
