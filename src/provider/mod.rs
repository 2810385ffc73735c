//! Each provider's wire shapes.
