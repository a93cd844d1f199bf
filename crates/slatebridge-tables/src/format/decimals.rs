//! Floats that people wrote with a few decimal places, as integers. Nothing is lost: where a
//! float is not quite such a number, the difference of their bits is kept too.

use super::blocks::{unzigzag, zigzag};

const MOST_PLACES: u8 = 12;
/// Beyond this many digits, little would be saved.
const GREATEST: f64 = 1e14;
/// How many of the values choose the exponent.
const SAMPLE: usize = 64;

/// A value has the bits of `(base + digits) / 10^exponent`, plus its unzigzagged error.
pub(super) struct Decimals {
    pub(super) width: u8,
    pub(super) exponent: u8,
    pub(super) base: i64,
    pub(super) digits: Vec<u64>,
    pub(super) errors: Vec<u64>,
}

struct Scale {
    width: u8,
    /// Exact, so that every machine divides alike.
    power: f64,
}

impl Scale {
    fn new(width: u8, exponent: u8) -> Option<Self> {
        (matches!(width, 4 | 8) && exponent <= MOST_PLACES)
            .then(|| Self { width, power: 10_u64.pow(exponent.into()) as f64 })
    }

    fn bits(&self, digits: i64) -> u64 {
        let value = digits as f64 / self.power;
        if self.width == 4 { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    /// The digits and the error of the float with these bits.
    fn split(&self, bits: u64) -> (i64, u64) {
        let value = match self.width {
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        let scaled = value * self.power;
        let digits =
            if scaled.abs() < GREATEST { (scaled + 0.5_f64.copysign(scaled)) as i64 } else { 0 };
        (digits, zigzag(bits.wrapping_sub(self.bits(digits))))
    }
}

impl Decimals {
    /// `None` unless nearly all of the values are within a few bits of a decimal.
    pub(super) fn of(width: u8, bytes: &[u8]) -> Option<Self> {
        let bits = |value: &[u8]| value.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let values = || bytes.chunks_exact(width.into()).map(bits);
        let sample =
            Vec::from_iter(values().step_by(bytes.len() / usize::from(width) / SAMPLE + 1));
        let (exponent, scale) = (0..=MOST_PLACES).find_map(|exponent| {
            let scale = Scale::new(width, exponent)?;
            let misses = sample.iter().filter(|&&bits| scale.split(bits).1 > 4).count();
            (misses <= sample.len() / 16).then_some((exponent, scale))
        })?;
        let (digits, errors): (Vec<_>, _) = values().map(|bits| scale.split(bits)).unzip();
        let base = digits.iter().copied().min()?;
        let digits = digits.into_iter().map(|digits| digits.abs_diff(base)).collect();
        Some(Self { width, exponent, base, digits, errors })
    }

    /// `None` if no floats give these.
    pub(super) fn bytes(self) -> Option<Vec<u8>> {
        let scale = Scale::new(self.width, self.exponent)?;
        let bits = self.digits.into_iter().zip(self.errors).map(|(digits, error)| {
            scale.bits(self.base.wrapping_add_unsigned(digits)).wrapping_add(unzigzag(error))
        });
        Some(match self.width {
            4 => Vec::from_iter(bits.map(|bits| (bits as u32).to_le_bytes())).into_flattened(),
            _ => Vec::from_iter(bits.map(u64::to_le_bytes)).into_flattened(),
        })
    }
}
