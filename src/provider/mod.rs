//! Each provider's wire shapes: tool definitions in and out, a model's turn in, its answers out.
//!
//! Nothing here does I/O or validates a call. Arguments pass through as the text that was sent, and a
//! schema is reshaped only in a listing: calls are always validated against the registered one.

mod error;
mod format;
mod image;
mod import;
mod listing;
mod messages;
mod object;
mod turn;

pub use error::FormatError;
pub use format::Format;
pub use import::{import, likeliest_format};
pub use listing::{Listed, listed_name, listing, rejected_names};
pub use messages::{Answer, copies, frame};
pub use turn::read_turn;
