//! See [`fuzz::RESPONSES`].

#![no_main]

fuzz::entry_point!(fuzz::RESPONSES);
