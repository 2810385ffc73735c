//! JSON Schema: dialects, the validator cache, issues and repairs. No I/O.
