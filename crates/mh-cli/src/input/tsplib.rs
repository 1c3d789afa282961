//! TSPLIB files.
