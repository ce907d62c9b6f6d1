//! The workload, and the resources that a page's HTML names.

use std::collections::{BTreeSet, HashSet};

use tool_support::{Failure, note};

use super::args::RunArgs;
use crate::engine::fetch_once;
use crate::net::is_for_any_origin;
use crate::{Plan, Url, Workload};

const MAX_RESOURCES: usize = 1000;
/// The kinds of `<link>` that a browser fetches with the page.
const FETCHED_LINKS: [&str; 4] = ["stylesheet", "icon", "preload", "modulepreload"];

pub(super) fn workload(
    args: &RunArgs,
    plan: &Plan,
    mut urls: Vec<Url>,
) -> Result<Workload, Failure> {
    if !args.page {
        return Ok(if args.random {
            Workload::AtRandom(urls)
        } else {
            Workload::InTurn(urls)
        });
    }
    if let (None, [document]) = (&args.urls, urls.as_slice()) {
        let resources = discover(document, plan, &args.page_host)?;
        urls.extend(resources);
    }
    if urls.len() > MAX_RESOURCES + 1 {
        return Err(Failure::usage(format!(
            "a page may have {MAX_RESOURCES} resources; list fewer with --urls"
        )));
    }
    let withheld = plan
        .http
        .headers
        .keys()
        .filter(|name| !is_for_any_origin(name));
    let withheld = Vec::from_iter(withheld.map(|name| name.as_str())).join(", ");
    if !withheld.is_empty() && urls.iter().any(|url| url.origin() != urls[0].origin()) {
        note(format!(
            "only the document's scheme, host and port get these headers: {withheld}"
        ));
    }
    Ok(Workload::Page(urls))
}

/// Fetches the document once. Hosts that the user has not named get no load, as they may be
/// someone else's.
fn discover(document: &Url, plan: &Plan, other_hosts: &[String]) -> Result<Vec<Url>, Failure> {
    let mut once = Plan {
        workload: Workload::InTurn(vec![document.clone()]),
        ..plan.clone()
    };
    (once.http.head, once.http.throttle) = (false, None);
    once.http.headers.remove(http::header::ACCEPT_ENCODING);
    let html = fetch_once(&once)
        .map_err(|error| Failure::failed(format!("cannot read the page {document}: {error}")))?;
    let named = |url: &Url| {
        url.host() == document.host()
            || other_hosts
                .iter()
                .any(|host| host.eq_ignore_ascii_case(url.host()))
    };
    let (resources, foreign): (Vec<Url>, Vec<Url>) =
        resources_in(&String::from_utf8_lossy(&html), document)
            .into_iter()
            .partition(named);
    note(format!(
        "the page has {} resources to fetch",
        resources.len()
    ));
    let foreign_hosts =
        Vec::from_iter(BTreeSet::from_iter(foreign.iter().map(Url::host))).join(",");
    if !foreign.is_empty() {
        note(format!(
            "leaving out {} on other hosts; if those are yours, add --page-host {foreign_hosts}",
            foreign.len()
        ));
    }
    Ok(resources)
}

pub(crate) fn resources_in(html: &str, document: &Url) -> Vec<Url> {
    let mut emitter = html5gum::DefaultEmitter::default();
    // Markup inside a script or a style is text.
    emitter.naively_switch_states(true);
    let (mut base, mut seen, mut resources) = (None, HashSet::from([document.clone()]), Vec::new());
    for token in html5gum::Tokenizer::new_with_emitter(html, emitter).flatten() {
        let html5gum::Token::StartTag(tag) = token else {
            continue;
        };
        let attribute = |name: &str| {
            tag.attributes
                .get(name.as_bytes())
                .map(|value| String::from_utf8_lossy(value))
        };
        let is_fetched = |kinds: &str| {
            kinds
                .to_ascii_lowercase()
                .split_whitespace()
                .any(|kind| FETCHED_LINKS.contains(&kind))
        };
        let link = match tag.name.as_slice() {
            b"img" | b"script" | b"iframe" | b"embed" => attribute("src"),
            b"link" if attribute("rel").is_some_and(|kinds| is_fetched(&kinds)) => {
                attribute("href")
            }
            b"base" => {
                base = base.or_else(|| document.join(&attribute("href")?).ok());
                None
            }
            _ => None,
        };
        let url = link.and_then(|link| base.as_ref().unwrap_or(document).join(&link).ok());
        resources.extend(url.filter(|url| seen.insert(url.clone())));
    }
    resources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_browser_would_fetch() {
        let html = r#"<!doctype html><BASE href="/s/"><link rel="Shortcut Icon" href=i.ico>
            <link rel=canonical href=no><a href=no></a><!-- <img src=no> -->
            <script src='//b.test/j?a=1&amp;b=2'>"<img src=no>"</script>
            <IMG SRC="../p.png"><img src="/p.png"><img src="data:,no">"#;
        let found = resources_in(html, &"https://a.test/x/".parse().unwrap());
        let found: Vec<String> = found.iter().map(Url::to_string).collect();
        assert_eq!(
            found,
            [
                "https://a.test/s/i.ico",
                "https://b.test/j?a=1&b=2",
                "https://a.test/p.png"
            ]
        );
    }
}
