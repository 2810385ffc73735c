//! Which known name a wrong one was meant to be.

use super::words::{folded, words};

/// Longer text cannot be a misspelt name, so it is not compared.
const MAX_NAME_BYTES: usize = 256;

/// The candidates that were probably meant, best first.
pub fn nearest<'c>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'c str>,
    max: usize,
) -> Vec<&'c str> {
    if wanted.len() > MAX_NAME_BYTES {
        return Vec::new();
    }
    let whole: String = folded(wanted).collect();
    let unprefixed = wanted
        .rsplit(['.', ':', '/'])
        .next()
        .and_then(|last| last.rsplit("__").next());
    let last: String = folded(unprefixed.unwrap_or(wanted)).collect();
    let mut name = String::new();
    let mut ranked = Vec::new();
    for candidate in candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= MAX_NAME_BYTES)
    {
        name.clear();
        name.extend(folded(candidate));
        let without_prefix = (last != whole).then(|| distance(&last, &name)).flatten();
        let ranks = [
            distance(&whole, &name).map(|d| 2 * d),
            without_prefix.map(|d| 2 * d + 1),
        ];
        ranked.extend(
            ranks
                .into_iter()
                .flatten()
                .min()
                .map(|rank| (rank, candidate)),
        );
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked
        .into_iter()
        .take(max)
        .map(|(_, candidate)| candidate)
        .collect()
}

/// The one candidate that was most probably meant.
pub fn meant<'c>(wanted: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    nearest(wanted, candidates, 1).pop()
}

/// Like [`meant`], but a key may also be some of a name's words, as `id` is of `order_id`, or have
/// words around them.
pub fn meant_key<'c>(
    key: &str,
    names: impl IntoIterator<Item = &'c str, IntoIter: Clone>,
) -> Option<&'c str> {
    let mut names = names.into_iter();
    let lower_words = |name: &str| -> Vec<String> { words(name).map(str::to_lowercase).collect() };
    meant(key, names.clone()).or_else(|| {
        let sent = Some(key)
            .filter(|key| key.len() <= MAX_NAME_BYTES)
            .map(lower_words)?;
        let is_end_of = |part: &[String], whole: &[String]| {
            !part.is_empty() && (whole.starts_with(part) || whole.ends_with(part))
        };
        names.find(|name| {
            let own = lower_words(name);
            is_end_of(&sent, &own) || is_end_of(&own, &sent)
        })
    })
}

/// The edit distance between two folded names, if it is small. A name that is a prefix or suffix of
/// the other ranks after any typo.
fn distance(wanted: &str, name: &str) -> Option<usize> {
    const MAX_EDITS: usize = 3;
    let (short, long) = if wanted.len() <= name.len() {
        (wanted, name)
    } else {
        (name, wanted)
    };
    let allowed = (long.chars().count() / 4).clamp(usize::from(short.len() > 2), MAX_EDITS);
    // Compare the sets of letters first, which rules out most names cheaply: one edit changes a set
    // by at most two letters.
    let letters = |name: &str| {
        name.chars()
            .fold(0_u64, |set, c| set | 1 << (u32::from(c) % 64))
    };
    let extra = long.len() - short.len();
    if extra <= allowed && (letters(short) ^ letters(long)).count_ones() as usize <= 2 * allowed {
        let edits = strsim::osa_distance(short, long);
        if edits <= allowed {
            return Some(edits);
        }
    }
    let affix = short.len() >= 4 && (long.starts_with(short) || long.ends_with(short));
    affix.then_some(MAX_EDITS + extra)
}
