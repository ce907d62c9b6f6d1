//! See [`fuzz::SCAN_READER`].

#![no_main]

fuzz::entry_point!(fuzz::SCAN_READER);
