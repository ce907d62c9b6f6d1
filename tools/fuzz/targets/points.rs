//! See [`fuzz::POINTS`].

#![no_main]

fuzz::entry_point!(fuzz::POINTS);
