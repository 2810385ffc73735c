mod alias;
pub use alias::alias;
