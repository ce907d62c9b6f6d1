//! See [`fuzz::KEY_FILES`].

#![no_main]

fuzz::entry_point!(fuzz::KEY_FILES);
