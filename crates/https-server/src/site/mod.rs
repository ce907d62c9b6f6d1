//! What to answer: from a request to a response.

mod budget;
mod cache;
mod conditional;
mod encoding;
mod file;
pub mod fuzzing;
mod listing;
mod lookup;
mod pages;
mod path;
mod range;
mod root;
mod side_ports;

use std::rc::Rc;
use std::sync::Arc;

use http::header::{ACCEPT, ACCEPT_RANGES, ALLOW, ETAG, HOST, LAST_MODIFIED, RETRY_AFTER};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode, Version};
use tls_endpoint::Negotiated;
use tool_support::Failure;

use self::budget::Budget;
use self::cache::Cache;
use self::lookup::{Disk, Resource};
pub(crate) use self::side_ports::{monitoring, redirect_to_https};
use crate::body::{Content, Piece};
use crate::settings::{ContentFlags, Limits};

/// The checked content settings, from which each worker makes its [`Site`].
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    disk: Option<Arc<Disk>>,
    cache_size: u64,
    not_found: Option<Vec<u8>>,
    spa: bool,
    /// The largest `/bytes` page, if they are served.
    max_bytes: Option<u64>,
    extra_headers: HeaderMap,
}

impl Plan {
    pub(crate) fn new(flags: &ContentFlags, limits: &Limits) -> Result<Self, Failure> {
        let disk = flags.root.as_ref().map(|root| Disk {
            root: root.clone(),
            index: flags.index.clone(),
            listing: flags.listing,
            budget: Budget::new(limits.cache_size),
        });
        let not_found = match &disk {
            Some(disk) => check_files(disk, flags)?,
            None => None,
        };
        Ok(Self {
            max_bytes: (disk.is_none() || flags.bench_pages).then_some(limits.max_bytes),
            disk: disk.map(Arc::new),
            cache_size: limits.cache_size,
            not_found,
            spa: flags.spa,
            extra_headers: flags.header.iter().cloned().collect(),
        })
    }

    /// The site of one of `workers` workers, which share the cache's memory equally.
    pub(crate) fn site(self, workers: usize) -> Site {
        let capacity = self.cache_size / workers as u64;
        let cache = self.disk.clone().map(|disk| Cache::new(disk, capacity));
        Site { plan: self, cache }
    }
}

/// One worker's view of the content.
pub(crate) struct Site {
    plan: Plan,
    cache: Option<Rc<Cache>>,
}

impl Site {
    pub(crate) async fn respond(
        &self,
        request: &Parts,
        tls: Option<&Negotiated>,
    ) -> Response<Content> {
        let path = match path::decode(request.uri.path()) {
            Ok(path) => path,
            Err(status) => return self.refuse(status).await,
        };
        if let (Some(limit), Some(size)) = (self.plan.max_bytes, path.strip_prefix(b"/bytes/")) {
            return pages::bytes(size, limit);
        }
        let Some(cache) = &self.cache else {
            return match &*path {
                b"/" => pages::welcome(request.version, tls),
                _ => pages::status(StatusCode::NOT_FOUND),
            };
        };
        let mut resource = cache.get(&path).await;
        let is_missing = matches!(*resource, Resource::Refused(StatusCode::NOT_FOUND));
        if is_missing && self.plan.spa && is_page(request, &path) {
            resource = cache.get(b"/").await;
        }
        match &*resource {
            Resource::File(all) => file::respond(request, all),
            Resource::Folder => {
                pages::redirect(format!("{}/", path::encode(&path)), request.uri.query())
            }
            Resource::Listing(page) => {
                let page = Piece::from_memory(page.clone());
                pages::generated(StatusCode::OK, pages::HTML, page)
            }
            Resource::Refused(status) => self.refuse(*status).await,
        }
    }

    /// Adds the headers of `--header`, in place of any with the same name.
    pub(crate) fn add_extra_headers(&self, headers: &mut HeaderMap) {
        if !self.plan.extra_headers.is_empty() {
            headers.extend(self.plan.extra_headers.clone());
        }
    }

    async fn refuse(&self, status: StatusCode) -> Response<Content> {
        if status == StatusCode::NOT_FOUND
            && let (Some(cache), Some(page)) = (&self.cache, &self.plan.not_found)
            && let Resource::File(all) = &*cache.get(page).await
        {
            let mut response = file::whole(&all[0]);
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

/// Checks that the files which the flags name are there, and returns the path of the 404 page.
fn check_files(disk: &Disk, flags: &ContentFlags) -> Result<Option<Vec<u8>>, Failure> {
    let folder = disk.root.display();
    if let Err(error) = root::Root::open(&disk.root) {
        return Err(Failure::usage(format!(
            "cannot serve {folder}: {error}; --root takes a folder"
        )));
    }
    let is_file = |path: &[u8]| matches!(disk.look_up(path, None), Resource::File(_));
    if flags.spa && !is_file(b"/") {
        return Err(Failure::usage(format!(
            "--spa needs {} in {folder}",
            flags.index.join(" or ")
        )));
    }
    let Some(page) = &flags.not_found else {
        return Ok(None);
    };
    match path::decode(&format!("/{}", path::encode(page.as_bytes()))) {
        Ok(path) if is_file(&path) => Ok(Some(path.into_owned())),
        _ => Err(Failure::usage(format!(
            "{page} is not a visible file in {folder}; --not-found takes a path under --root"
        ))),
    }
}
