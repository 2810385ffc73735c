//! How long a server asks its client to wait.

use std::time::{Duration, SystemTime};

use hyper::header::{HeaderMap, RETRY_AFTER};

/// A longer wait is a mistake, such as a Unix time.
const MAX_WAIT: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// None if the header is absent or malformed, or asks for no wait.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let wait = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => (httpdate::parse_http_date(text).ok()?)
            .duration_since(SystemTime::now())
            .ok()?,
    };
    (!wait.is_zero() && wait <= MAX_WAIT).then_some(wait)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<Duration> {
        retry_after(&HeaderMap::from_iter([(
            RETRY_AFTER,
            text.parse().unwrap(),
        )]))
    }

    #[test]
    fn it_is_seconds_or_a_date() {
        assert_eq!(read("7"), Some(Duration::from_secs(7)));
        assert_eq!(read("0.5"), Some(Duration::from_millis(500)));
        let hour = Duration::from_secs(3600);
        let wait = read(&httpdate::fmt_http_date(SystemTime::now() + hour)).unwrap();
        assert!(hour / 2 < wait && wait <= hour);
        for text in [
            "0",
            "-1",
            "NaN",
            "1e99",
            "1798675200",
            "soon",
            "Sun, 06 Nov 1994 08:49:37 GMT",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
