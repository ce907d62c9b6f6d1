//! See [`fuzz::SIGNATURES`].

#![no_main]

fuzz::entry_point!(fuzz::SIGNATURES);
