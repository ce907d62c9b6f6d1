//! What to answer: from a request to a response.

mod budget;
mod cache;
mod conditional;
mod encoding;
mod file;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod generations;
mod headers;
mod listing;
mod lookup;
mod media;
mod pages;
mod path;
mod range;
mod root;
mod secrets;
mod side_ports;
mod store;

use std::rc::Rc;
use std::sync::Arc;

use http::header::{ACCEPT, ACCEPT_RANGES, ALLOW, ETAG, HOST, LAST_MODIFIED, RETRY_AFTER};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode, Version};
use tls_endpoint::Negotiated;

pub(crate) use self::cache::Cache;
use self::headers::ExtraHeaders;
use self::lookup::{Disk, Resource};
pub(crate) use self::pages::text;
pub(crate) use self::side_ports::{monitoring, redirect_to_https};
pub(crate) use self::store::{Store, Version as FileVersion};
use crate::body::{Content, Piece};
use crate::error::Error;
use crate::settings::{ContentSettings, Redirect, Settings};

/// Where an ACME client leaves its proofs (RFC 8555 8.3).
const ACME_FOLDER: &[u8] = b"/.well-known/acme-challenge/";

/// One site's checked content settings.
pub(crate) struct Site {
    disk: Option<Arc<Disk>>,
    not_found: Option<Vec<u8>>,
    spa: bool,
    welcomes: bool,
    /// The largest `/bytes` page, if they are served.
    max_bytes: Option<u64>,
    redirects: Vec<Redirect>,
    headers: ExtraHeaders,
}

impl Site {
    /// Those of `settings` in their order, or the top level as the only one.
    pub(crate) fn all(settings: &Settings, store: &Arc<Store>) -> Result<Vec<Self>, Error> {
        let build = |(position, content, _)| {
            Self::new(position, content, settings.limits.max_bytes, store)
                .map_err(|error| error.in_site(position))
        };
        settings.served().map(build).collect()
    }

    fn new(
        position: Option<usize>,
        content: &ContentSettings,
        max_bytes: u64,
        store: &Arc<Store>,
    ) -> Result<Self, Error> {
        let disk = content.root.as_ref().map(|root| Disk {
            number: position.unwrap_or(0),
            root: root.clone(),
            index: content.index.clone(),
            listing: content.listing,
            clean_urls: content.clean_urls,
            compress: content.compress,
            media_types: content.media_type.clone(),
            store: store.clone(),
        });
        let welcomes = disk.is_none() && position.is_none();
        Ok(Self {
            not_found: disk
                .as_ref()
                .map_or(Ok(None), |disk| check_files(disk, content))?,
            disk: disk.map(Arc::new),
            spa: content.spa,
            welcomes,
            max_bytes: (welcomes || content.bench_pages).then_some(max_bytes),
            redirects: content.redirect.clone(),
            headers: ExtraHeaders::new(content),
        })
    }

    pub(crate) async fn respond(
        &self,
        request: &Parts,
        tls: Option<&Negotiated>,
        cache: &Rc<Cache>,
    ) -> Response<Content> {
        let path = match path::decode(request.uri.path()) {
            Ok(path) => path,
            Err(status) => return self.decorate(self.refuse(status, cache).await, tls.is_some()),
        };
        let finish = |mut response, paths: &[&[u8]]| {
            self.headers.add_to(&mut response, paths, tls.is_some());
            response
        };
        if let Some(response) = self.generate(request, &path, tls) {
            return finish(response, &[&path]);
        }
        let Some(disk) = &self.disk else {
            return finish(pages::status(StatusCode::NOT_FOUND), &[&path]);
        };
        let mut resource = cache.get(disk, &path).await;
        let is_missing = matches!(*resource, Resource::Refused(StatusCode::NOT_FOUND));
        let falls_back =
            is_missing && self.spa && is_page(request, &path) && !path.starts_with(ACME_FOLDER);
        if falls_back {
            resource = cache.get(disk, b"/").await;
        }
        let response = match &*resource {
            Resource::File { path: own, copies } => {
                // The app's page must not get the caching of the missing asset that it stands for.
                let asked = if falls_back { &b"/"[..] } else { &path };
                return finish(file::respond(request, copies), &[asked, own]);
            }
            Resource::Folder => {
                let location = format!("{}/", path::encode(&path));
                pages::redirect(StatusCode::MOVED_PERMANENTLY, location, request.uri.query())
            }
            Resource::Listing(page, len) => pages::generated(
                StatusCode::OK,
                pages::HTML,
                Piece::new(page.clone(), 0..*len),
            ),
            Resource::Refused(status) => self.refuse(*status, cache).await,
        };
        finish(response, &[&path])
    }

    /// The answer to a certificate authority that checks a name, which has neither TLS nor a client
    /// certificate. `None` for any other request.
    pub(crate) async fn answer_challenge(
        &self,
        request: &Parts,
        cache: &Rc<Cache>,
    ) -> Option<Response<Content>> {
        let path = path::decode(request.uri.path()).ok()?;
        let token = path.strip_prefix(ACME_FOLDER)?;
        let is_token = !token.is_empty() && !token.contains(&b'/');
        let disk = self.disk.as_ref().filter(|_| is_token)?;
        Some(match &*cache.get(disk, &path).await {
            Resource::File { copies, .. } => file::whole(&copies[0]),
            Resource::Refused(status) => pages::status(*status),
            Resource::Folder | Resource::Listing(..) => pages::status(StatusCode::NOT_FOUND),
        })
    }

    /// Adds the headers of `--header` to a response that is for no path of this site.
    pub(crate) fn decorate(
        &self,
        mut response: Response<Content>,
        has_tls: bool,
    ) -> Response<Content> {
        self.headers.add_to(&mut response, &[], has_tls);
        response
    }

    /// The answers that need no disk.
    fn generate(
        &self,
        request: &Parts,
        path: &[u8],
        tls: Option<&Negotiated>,
    ) -> Option<Response<Content>> {
        let mut redirects = self.redirects.iter();
        if let Some((rule, rest)) =
            redirects.find_map(|rule| Some((rule, rule.pattern.capture(path)?)))
            && (self.disk.is_none() || !path.starts_with(ACME_FOLDER))
        {
            let mut rest = rest;
            // `/*` and a captured slash would make `//`, which at the start names another host.
            if rule.target.contains("/*") {
                rest = rest.strip_prefix(b"/").unwrap_or(rest);
            }
            let location = rule
                .target
                .replacen('*', &path::encode(rest).to_string(), 1);
            return Some(pages::redirect(rule.status, location, request.uri.query()));
        }
        if let (Some(limit), Some(size)) = (self.max_bytes, path.strip_prefix(b"/bytes/")) {
            return Some(pages::bytes(size, limit));
        }
        (self.welcomes && path == b"/").then(|| pages::welcome(request.version, tls))
    }

    async fn refuse(&self, status: StatusCode, cache: &Rc<Cache>) -> Response<Content> {
        if status == StatusCode::NOT_FOUND
            && let (Some(disk), Some(page)) = (&self.disk, &self.not_found)
            && let Resource::File { copies, .. } = &*cache.get(disk, page).await
        {
            let mut response = file::whole(&copies[0]);
            *response.status_mut() = status;
            // These would describe the missing resource, not the page.
            for name in [ETAG, LAST_MODIFIED, ACCEPT_RANGES] {
                response.headers_mut().remove(name);
            }
            return response;
        }
        let mut response = pages::status(status);
        if status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(RETRY_AFTER, 1.into());
        }
        response
    }
}

/// The name that a request is for. An authority in the target outranks Host (RFC 9112 3.2.2).
pub(crate) fn host_of(request: &Parts) -> Option<&str> {
    request
        .uri
        .host()
        .or_else(|| only_value(&request.headers, HOST))
}

/// The answer to a request that no port serves: one with a bad Host, or another method.
pub(crate) fn refuse_outright(request: &Parts) -> Option<Response<Content>> {
    // RFC 9112 3.2.
    let has_valid_host = match request.headers.contains_key(HOST) {
        true => only_value(&request.headers, HOST).is_some_and(|h| h.bytes().all(is_host_byte)),
        false => request.version != Version::HTTP_11,
    };
    if !has_valid_host {
        let problem = "the request needs exactly one valid Host header\n";
        return Some(pages::text(StatusCode::BAD_REQUEST, problem));
    }
    let status = match request.method {
        Method::GET | Method::HEAD => return None,
        Method::POST | Method::PUT | Method::PATCH | Method::DELETE => {
            StatusCode::METHOD_NOT_ALLOWED
        }
        Method::OPTIONS | Method::CONNECT | Method::TRACE => StatusCode::METHOD_NOT_ALLOWED,
        _ => StatusCode::NOT_IMPLEMENTED,
    };
    let mut response = pages::status(status);
    (response.headers_mut()).insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
    Some(response)
}

fn is_host_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~%:[]!$&'()*+,;=".contains(&byte)
}

/// A header's text, if the header appears exactly once.
fn only_value(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    let first = values.next().filter(|_| values.next().is_none())?;
    first.to_str().ok()
}

/// A missing script or image must stay a 404, or a browser would try to use the app's HTML as one.
fn is_page(request: &Parts, path: &[u8]) -> bool {
    let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or(path);
    !name.contains(&b'.')
        || only_value(&request.headers, ACCEPT).is_some_and(|types| types.contains("text/html"))
}

/// Checks that the files which the settings name are there, and returns the path of the 404 page.
fn check_files(disk: &Disk, content: &ContentSettings) -> Result<Option<Vec<u8>>, Error> {
    let folder = disk.root.display();
    if let Err(error) = root::Root::open(&disk.root) {
        return Err(Error::file(
            "root",
            format!("cannot serve {folder}: {error}; --root takes a folder"),
        ));
    }
    let is_file = |path: &[u8]| matches!(disk.look_up(path), Resource::File { .. });
    if content.spa && !is_file(b"/") {
        let index = content.index.join(" or ");
        return Err(Error::file(
            "spa",
            format!("--spa needs {index} in {folder}"),
        ));
    }
    let Some(page) = &content.not_found else {
        return Ok(None);
    };
    match path::decode(&format!("/{}", path::encode(page.as_bytes()))) {
        Ok(path) if is_file(&path) => Ok(Some(path.into_owned())),
        _ => Err(Error::file(
            "not-found",
            format!(
                "{page} is not a visible file in {folder}; --not-found takes a path under --root"
            ),
        )),
    }
}
