//! The table reader.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mh_cli::fuzz::table(bytes));
