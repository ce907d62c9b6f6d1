//! What the tests share: child processes, peers and namespaces.
