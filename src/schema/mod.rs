//! Schemas: dialects, the cache, issues and repair. Nothing here does I/O.

mod cache;
mod change;
mod check;
mod decimal;
mod nearest;
mod options;
mod report;
mod text;

pub use cache::{CacheStats, Schemas, Source};
pub use check::Schema;
pub use nearest::nearest;
pub use options::{Draft, Options};
pub use report::{Fault, FaultKind, Issue, Omitted, Repair, SchemaError, Verdict, Warning};
pub use text::{Arguments, RequestError, canonical, check_text, read_call, read_value};
