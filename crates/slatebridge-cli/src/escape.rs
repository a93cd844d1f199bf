//! Stored bytes in a form that cannot steer a terminal, and the way back for keys.

use std::fmt::Write;

/// Control characters, and those that break or reorder a line.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn push_bytes(text: &mut String, bytes: &[u8]) {
    for byte in bytes {
        let _ = write!(text, "\\x{byte:02x}");
    }
}

/// One line of text.
pub fn line(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match is_unsafe(c) {
            true => push_bytes(&mut safe, c.encode_utf8(&mut [0; 4]).as_bytes()),
            false => safe.push(c),
        }
    }
    safe
}

/// A key or a value, which [`unescaped`] gives back.
pub fn bytes(bytes: &[u8]) -> String {
    let mut safe = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        safe += &line(&chunk.valid().replace('\\', r"\\"));
        push_bytes(&mut safe, chunk.invalid());
    }
    safe
}

/// A backslash that starts no escape stands for itself.
pub fn unescaped(mut typed: &[u8]) -> Vec<u8> {
    let (mut bytes, mut byte) = (Vec::new(), [0]);
    loop {
        let (next, rest) = match typed {
            [] => return bytes,
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', b'x', high, low, rest @ ..]
                if hex::decode_to_slice([*high, *low], &mut byte).is_ok() =>
            {
                (byte[0], rest)
            }
            [first, rest @ ..] => (*first, rest),
        };
        bytes.push(next);
        typed = rest;
    }
}

/// Compact JSON with the same meaning. JSON itself escapes only the first 32 control characters.
pub fn json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match is_unsafe(c) {
            true => safe += &format!("\\u{:04x}", u32::from(c)),
            false => safe.push(c),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_key_prints_safely_and_can_be_typed_back() {
        let pairs = (0..=u16::MAX).map(|pair| pair.to_be_bytes().to_vec());
        let others = [r"\x41", r"\\x41\", "é\u{202e}\u{9b}2J"].map(|text| text.as_bytes().to_vec());
        for key in pairs.chain(others) {
            let printed = bytes(&key);
            assert!(!printed.chars().any(is_unsafe), "{printed:?}");
            assert_eq!(unescaped(printed.as_bytes()), key);
        }
    }

    #[test]
    fn a_plain_backslash_needs_no_escape() {
        assert_eq!(unescaped(br"C:\xyz\dir\"), br"C:\xyz\dir\");
    }

    #[test]
    fn json_keeps_its_meaning() {
        let text = "\u{1b}[2J \u{7f}\u{9b}\u{2066} é \\";
        let safe = json(&serde_json::to_string(text).unwrap());
        assert!(!safe.chars().any(is_unsafe));
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), text);
    }
}
