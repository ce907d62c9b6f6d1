//! What no single value shows: settings that are at odds, and those that a reload cannot change.

use super::values::{FRAMING_HEADERS, parse_file_name};
use super::{ClientAuth, ContentSettings, Credentials, Names, Resumption, Settings};
use crate::error::Error;

/// Whether it applies, the flag, and what is wrong with it.
type Problem = (bool, &'static str, &'static str);

impl Settings {
    /// Refuses what would be silently without effect, and values that a program set out of range.
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let (tls, limits) = (&self.tls, &self.limits);
        let has_certificates = self
            .all_credentials()
            .any(|one| !one.certificates.is_empty());
        let without_tickets = matches!(tls.resumption, Resumption::Id | Resumption::Off);
        let has_password = self
            .all_credentials()
            .any(|one| one.key_password_file.is_some());
        first([
            (self.listen.is_empty(), "listen", "needs an address"),
            (
                has_password && !has_certificates,
                "key-password-file",
                "needs --cert",
            ),
            (
                !tls.key_type.is_empty() && has_certificates,
                "key-type",
                "is for the development certificate; leave it out with --cert",
            ),
            (
                tls.ticket_keys.is_some() && without_tickets,
                "ticket-keys",
                "needs --resumption ticket or both",
            ),
            (
                tls.early_data && tls.resumption == Resumption::Off,
                "early-data",
                "needs resumption; leave out --resumption off",
            ),
            (
                matches!(self.operation.workers, Some(0 | 1025..)),
                "workers",
                "is from 1 to 1024",
            ),
            (
                !(1024..=1 << 20).contains(&limits.max_header_size),
                "max-header-size",
                "is from 1k to 1m",
            ),
            (
                limits.max_connections == 0,
                "max-connections",
                "is at least 1",
            ),
            (
                !(1..=10_000).contains(&limits.max_streams),
                "max-streams",
                "is from 1 to 10000",
            ),
            (
                limits.max_buffered < 4 << 20,
                "max-buffered",
                "is at least 4m",
            ),
        ])?;
        for (site, content, credentials) in self.served() {
            self.check_site(content, credentials, site.is_some())
                .map_err(|error| error.in_site(site))?;
        }
        Names::new(&self.sites).map(drop)
    }

    fn check_site(
        &self,
        content: &ContentSettings,
        credentials: &Credentials,
        is_site: bool,
    ) -> Result<(), Error> {
        // A site that only redirects may take these from the top level.
        let rootless = content.root.is_none() && (!is_site || content.redirect.is_empty());
        let wants_clients = credentials
            .client_auth
            .is_some_and(|mode| mode != ClientAuth::Off);
        let frames = content
            .header
            .iter()
            .any(|(name, _)| FRAMING_HEADERS.contains(&name.as_str()));
        let has_bad_index = content
            .index
            .iter()
            .any(|name| parse_file_name(name).is_err());
        first([
            (
                is_site && rootless && !content.bench_pages,
                "root",
                "is missing; a site needs a root or a redirect",
            ),
            (content.listing && rootless, "listing", "needs --root"),
            (content.spa && rootless, "spa", "needs --root"),
            (
                content.not_found.is_some() && rootless,
                "not-found",
                "needs --root",
            ),
            (content.clean_urls && rootless, "clean-urls", "needs --root"),
            (content.compress && rootless, "compress", "needs --root"),
            (
                content.compress && self.limits.cache_size == 0,
                "compress",
                "needs a --cache-size above 0",
            ),
            (
                !content.media_type.is_empty() && rootless,
                "media-type",
                "needs --root",
            ),
            (
                frames,
                "header",
                "names a header that the server sets itself; leave it out",
            ),
            (has_bad_index, "index", "takes file names without a folder"),
            (
                wants_clients && credentials.client_ca.is_none(),
                "client-auth",
                "needs --client-ca",
            ),
        ])
    }

    /// Puts back what only a restart can change, and says which of those flags differed.
    pub(crate) fn keep_fixed(&mut self, running: &Self) -> Vec<&'static str> {
        let mut changed = Vec::new();
        macro_rules! keep {
            ($($name:literal: $($field:ident).+,)*) => {$(
                if self.$($field).+ != running.$($field).+ {
                    self.$($field).+.clone_from(&running.$($field).+);
                    changed.push($name);
                }
            )*};
        }
        keep! {
            "listen": listen,
            "listen-plain": listen_plain,
            "redirect-http": redirect_http,
            "http3": http3,
            "metrics": operation.metrics,
            "workers": operation.workers,
            "pin": operation.pin,
            "early-data": tls.early_data,
            "resumption": tls.resumption,
            "ticket-keys": tls.ticket_keys,
            "max-sessions": limits.max_sessions,
            "cache-size": limits.cache_size,
        }
        changed
    }
}

fn first(problems: impl IntoIterator<Item = Problem>) -> Result<(), Error> {
    match problems.into_iter().find(|(applies, ..)| *applies) {
        Some((_, flag, problem)) => Err(Error::settings(format!("--{flag} {problem}")).at(flag)),
        None => Ok(()),
    }
}
