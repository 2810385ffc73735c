//! The words of names and descriptions.

/// Whether `word`, in any letter case, is one of the words of `list`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ')
        .any(|known| known.eq_ignore_ascii_case(word))
}

/// The words of a text or of a name, in any style.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_alphanumeric());
        let end = rest
            .chars()
            .zip(rest.char_indices().skip(1))
            .find(|(last, (_, next))| {
                !next.is_alphanumeric() || last.is_lowercase() && next.is_uppercase()
            });
        let word;
        (word, rest) = rest.split_at(end.map_or(rest.len(), |(_, (at, _))| at));
        Some(word).filter(|word| !word.is_empty())
    })
}

/// A name without its letter case and word separators.
pub fn folded(name: &str) -> impl Iterator<Item = char> + '_ {
    name.chars()
        .filter(|c| !matches!(c, '_' | '-' | ' '))
        .flat_map(char::to_lowercase)
}
