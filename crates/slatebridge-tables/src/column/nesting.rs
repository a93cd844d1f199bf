//! Columns and shapes are walked recursively, so their depth is bounded, even while decoding.

use std::cell::Cell;

use serde::de::{Deserialize, Deserializer, Error};

pub(super) const MAX_DEPTH: usize = 128;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

struct Level(usize);

impl Drop for Level {
    fn drop(&mut self) {
        DEPTH.set(self.0);
    }
}

/// Decodes what lies one level deeper.
pub(crate) fn deeper<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    let level = Level(DEPTH.replace(DEPTH.get() + 1));
    if level.0 >= MAX_DEPTH {
        return Err(D::Error::custom("it is nested too deep"));
    }
    T::deserialize(from)
}
