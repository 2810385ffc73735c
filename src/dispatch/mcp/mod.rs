//! An MCP server as an executor. A call is written to one connection, once, and never repeated here.

mod arguments;
mod command;
mod connection;
mod error;
mod http;
mod intake;
mod listing;
mod pipe;
mod refusal;
mod refused;
mod reply;
mod server;
mod stdio;
mod streams;
mod task_tools;

pub use command::lacks_program;
pub use connection::{Connection, Endpoint, Opening};
pub use error::{EndpointError, McpError};
pub use listing::{Listing, Unusable};
pub(super) use refused::Refused;
pub use server::{ConnectionState, McpServer};
