//! Benchmarks beside other libraries and servers.
