//! A link with delay, loss and a rate between network namespaces.
