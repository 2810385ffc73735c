//! Numbers, which are exact decimals: `5`, `5.0` and `5e0` are the same.

use bigdecimal::BigDecimal;

use crate::schema::{Decimal, budget};

/// Bounds a result of arithmetic, and so the cost of the next step. Any double fits.
const MAX_DIGITS: u64 = 1000;

/// Reads a number that every executor reads alike: one that fits 64 bits, or that has the value of
/// its double's shortest decimal form.
pub fn read_number(text: &str) -> Result<BigDecimal, String> {
    if let Ok(whole) = text.parse::<i64>() {
        return Ok(whole.into());
    }
    budget::spend_on(text.len());
    let double = text.parse::<f64>().ok().filter(|it| it.is_finite());
    let double = double.ok_or("not a number that can be read")?;
    let exact = Decimal::new(text.trim_start_matches('+'));
    let has_value = |other: &str| exact.compare(Decimal::new(other)).is_eq();
    let fits_64_bits = exact.is_integer()
        && exact.compare(Decimal::new("-9223372036854775808")).is_ge()
        && exact.compare(Decimal::new("18446744073709551615")).is_le();
    (fits_64_bits || has_value(&format!("{double:e}")))
        .then(|| exact.to_string())
        .and_then(|digits| match digits.starts_with('e') {
            // Zero has no digits.
            true => Some(BigDecimal::default()),
            false => digits.parse().ok(),
        })
        .ok_or_else(|| "the number has more digits than 64 bits or a double can hold".into())
}

/// A result of arithmetic, unless it has grown too long.
pub fn bounded(number: BigDecimal) -> Result<BigDecimal, String> {
    let digits = number
        .digits()
        .max(number.fractional_digit_count().unsigned_abs());
    budget::spend(digits as usize);
    match digits <= MAX_DIGITS {
        true => Ok(number),
        false => Err(format!("the result has more than {MAX_DIGITS} digits")),
    }
}
