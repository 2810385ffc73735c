//! JSON Pointers.

use percent_encoding::percent_decode_str;

/// The JSON Pointer one step below `pointer`.
pub fn child(pointer: impl Into<String>, key: &str) -> String {
    let mut pointer = pointer.into();
    pointer.reserve(key.len() + 1);
    pointer.push('/');
    for character in key.chars() {
        match character {
            '~' => pointer.push_str("~0"),
            '/' => pointer.push_str("~1"),
            other => pointer.push(other),
        }
    }
    pointer
}

/// The keys and indices along `pointer`.
pub fn steps(pointer: &str) -> impl Iterator<Item = String> {
    (pointer.split('/').skip(1)).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

/// The decoded fragment of a reference. None if it leads to another document.
pub fn local_target(reference: &str) -> Option<String> {
    let fragment = reference.strip_prefix('#')?;
    Some(
        percent_decode_str(fragment)
            .decode_utf8_lossy()
            .into_owned(),
    )
}
