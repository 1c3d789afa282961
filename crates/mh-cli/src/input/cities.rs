//! Cities from a table.
