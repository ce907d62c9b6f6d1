//! The two TLS engines on one suite, which tells how far figures from one carry to the other.

use std::fmt;

use tls_suites::catalogue::{Engine, Group, KeyType, Suite, Version};

use super::levels::MEDIAN_PAGE;
use crate::render::{Claim, Page, more_or_less};
use crate::results::{CellId, Results};
use crate::rig::{Chain, Content, Fetch, Job, Setup, Stage};

const PAGES: [Content; 2] = [Content::File(0), Content::File(MEDIAN_PAGE)];
const ENGINES: [Engine; 2] = [Engine::Classic, Engine::Rustls];

struct Id(Engine, Content);

impl CellId for Id {}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "engines/{}/{}", self.0, self.1)
    }
}

pub(super) fn plan() -> Vec<Stage> {
    let suite = Suite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256;
    let job = |engine, content| {
        let chain = Chain::server(KeyType::P256);
        let setup = Setup::new(engine, Version::Tls12, suite, chain, Some(Group::P256));
        Job::fetch(Id(engine, content), Fetch::new(setup, content))
    };
    let jobs = |content| ENGINES.map(|engine| job(engine, content));
    vec![PAGES.into_iter().flat_map(jobs).collect()]
}

pub(super) fn report(results: &Results, page: &mut Page) -> Vec<Claim> {
    let [empty, median] = PAGES.map(|content| {
        let [classic, rustls] =
            ENGINES.map(|engine| results.cell(Id(engine, content)).server_cpu());
        more_or_less(classic.over(&rustls), "rustls")
    });
    page.subheading("Do the old and the new figures compare?");
    page.paragraph(format!(
        "The older papers' handshakes run on our own TLS engine, and TLS 1.3 on rustls. Both can \
         run ECDHE-ECDSA in TLS 1.2. With an empty page, our engine costs the server {empty}. \
         With 30 KB it costs {median}."
    ));
    Vec::new()
}
