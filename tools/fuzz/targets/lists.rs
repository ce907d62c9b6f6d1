//! See [`fuzz::LISTS`].

#![no_main]

fuzz::entry_point!(fuzz::LISTS);
