//! See [`fuzz::CLASSIC_SERVER`].

#![no_main]

fuzz::entry_point!(fuzz::CLASSIC_SERVER);
