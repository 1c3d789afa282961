//! The Metropolis–Hastings accept rule, a driver for chains, true error bars and an exact audit.
