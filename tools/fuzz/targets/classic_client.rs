//! See [`fuzz::CLASSIC_CLIENT`].

#![no_main]

fuzz::entry_point!(fuzz::CLASSIC_CLIENT);
