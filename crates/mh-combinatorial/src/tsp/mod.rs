//! Short tours.
