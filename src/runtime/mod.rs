//! What the other layers share of the process: its tasks, its memory, its processor time, and rate limits.

mod body;
mod budget;
mod cpu;
mod rate;
mod tasks;
mod tree;

pub use body::{BodyBuffer, BodyError, guess_size};
pub use budget::{Account, Budget, BudgetStats, NoRoom, Room, SMALL_BYTES, Stage};
pub use cpu::CpuLimiter;
pub use rate::RateLimiter;
pub use tasks::{Tasks, Unavailable};
pub use tree::{TreeError, tree_bytes};
