//! See [`fuzz::KERNELS`].

#![no_main]

fuzz::entry_point!(fuzz::KERNELS);
