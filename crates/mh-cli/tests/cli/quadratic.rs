//! Max-cut and QUBO.
