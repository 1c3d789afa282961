//! The readers of cities, TSPLIB above all.

#![no_main]

mod common;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(mh_io::Cities::read(common::source(bytes))));
