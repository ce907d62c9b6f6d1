//! TLS clients and servers on either engine, from a typed offer.
