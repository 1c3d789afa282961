"""Times `mh` beside other tools on the same work. Run it with `cargo xtask compare`."""
