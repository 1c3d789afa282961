//! Finite chains.
