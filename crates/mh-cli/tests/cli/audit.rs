//! `mh audit`.
