//! See [`fuzz::REQUESTS`].

#![no_main]

fuzz::entry_point!(fuzz::REQUESTS);
