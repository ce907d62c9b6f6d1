//! The settings in force, which a reload replaces as a whole.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, PoisonError, RwLock};

use http::request::Parts;
use tls_endpoint::ClientRules;

use crate::access_log::AccessLog;
use crate::settings::{Limits, Names};
use crate::site::{self, Site};

#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) names: Arc<Names>,
    pub(crate) sites: Arc<[Site]>,
    /// For each site that demands a client certificate, the rules that must have checked it.
    pub(crate) demands: Vec<Option<ClientRules>>,
    pub(crate) limits: Limits,
    pub(crate) log: Option<AccessLog>,
}

impl Setup {
    pub(crate) fn site_for(&self, request: &Parts) -> Option<(&Site, Option<ClientRules>)> {
        let host = self.names.are_many().then(|| site::host_of(request));
        let position = self.names.find(host.flatten())?;
        Some((&self.sites[position], self.demands[position]))
    }
}

/// Workers look at the number for each request, and take the lock only when it has changed.
pub(crate) struct Current {
    number: AtomicU64,
    setup: RwLock<Arc<Setup>>,
}

impl Current {
    pub(crate) fn new(setup: Setup) -> Self {
        Self {
            number: AtomicU64::new(0),
            setup: RwLock::new(Arc::new(setup)),
        }
    }

    pub(crate) fn number(&self) -> u64 {
        self.number.load(Acquire)
    }

    pub(crate) fn get(&self) -> Arc<Setup> {
        self.setup
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub(crate) fn replace(&self, setup: Setup) {
        *self.setup.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(setup);
        self.number.fetch_add(1, Release);
    }
}
