//! Keeping credentials out of messages.

/// Text this long does not turn up inside another word by chance.
const DISTINCTIVE: usize = 12;

/// The credentials that a store was given.
#[derive(Clone, Default)]
pub(super) struct Secrets(pub(super) Vec<String>);

impl Secrets {
    pub(super) fn remove_from(&self, text: &str) -> String {
        // One credential may contain another.
        let mut secrets: Vec<_> = self.0.iter().filter(|secret| !secret.is_empty()).collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| remove(&text, secret))
    }
}

fn remove(text: &str, secret: &str) -> String {
    let (mut clean, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(secret) {
        let end = at + secret.len();
        let in_a_word = joins(text[..at].chars().rev()) || joins(text[end..].chars());
        if secret.len() >= DISTINCTIVE || !in_a_word {
            clean.extend([&text[copied..at], "***"]);
            copied = end;
        }
    }
    clean + &text[copied..]
}

/// Whether the characters on one side of a match continue a word, a name or a number.
fn joins(mut beside: impl Iterator<Item = char>) -> bool {
    let next = beside.next();
    let next = if matches!(next, Some('.' | '-' | '_')) { beside.next() } else { next };
    next.is_some_and(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without(secrets: &[&str], text: &str) -> String {
        Secrets(secrets.iter().map(|&secret| secret.into()).collect()).remove_from(text)
    }

    #[test]
    fn a_short_key_goes_only_where_it_stands_alone() {
        let text = "the request to 127.0.0.1 for my-test was refused";
        assert_eq!(without(&["e", "1", "test", "re", ""], text), text);
        assert_eq!(
            without(&["e"], "key e. Credential=e/2026, 'e'"),
            "key ***. Credential=***/2026, '***'"
        );
    }

    #[test]
    fn a_long_key_goes_everywhere_and_whole() {
        let keys = ["AKIAEXAMPLEKEY", "AKIAEXAMPLEKEY-secret"];
        assert_eq!(without(&keys, "id%3DAKIAEXAMPLEKEY AKIAEXAMPLEKEY-secret"), "id%3D*** ***");
    }
}
