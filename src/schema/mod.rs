//! Schemas: dialects, the cache, issues and repair. Nothing here does I/O.

pub mod budget;
mod cache;
mod change;
mod check;
mod decimal;
mod declared;
mod dialect;
mod document;
mod engine;
mod envelope;
mod explain;
mod graph;
mod markup;
mod miscased;
mod nearest;
mod options;
mod params;
mod pattern;
mod pointer;
mod repair;
mod report;
mod shape;
mod text;
mod topic;
mod unless;
mod unsatisfiable;
mod words;

pub use cache::{CacheStats, Schemas, Source};
pub use check::Schema;
pub use decimal::Decimal;
pub use declared::{Gap, Step};
pub use dialect::{Keywords, each_schema};
pub use miscased::is_same_but_for_case;
pub use nearest::{meant, nearest};
pub use options::{Draft, Options};
pub use params::{Message, Reason};
pub use pattern::Pattern;
pub use pointer::{child, local_target, steps};
pub use report::{
    Failure, FailureKind, Issue, Omitted, Repair, SchemaError, Verdict, Warning, did_you_mean,
    one_line, quoted,
};
pub use text::{
    Arguments, JsonError, MAX_NESTING, Node, RequestError, ShapeError, canonical, check_text,
    compact, elements, members, raw, read_call, read_call_with, read_value, with_value,
};

#[cfg(test)]
mod tests;
