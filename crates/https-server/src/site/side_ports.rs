//! The two ports that serve no site: the redirect to HTTPS, and monitoring.

use http::header::HOST;
use http::request::Parts;
use http::uri::Authority;
use http::{Response, StatusCode};

use super::pages;
use crate::body::{Content, Piece};
use crate::metrics::Metrics;

/// Sends the client to the same host and path, on `https_port`.
pub(crate) fn redirect_to_https(request: &Parts, https_port: u16) -> Response<Content> {
    let from_header = || super::only_value(&request.headers, HOST)?.parse().ok();
    let authority: Option<Authority> = request.uri.authority().cloned().or_else(from_header);
    let path = request.uri.path();
    let Some(authority) = authority.filter(|a| !a.host().is_empty() && path.starts_with('/'))
    else {
        let problem = "this port redirects to HTTPS, and needs a Host header to do so\n";
        return pages::text(StatusCode::BAD_REQUEST, problem);
    };
    let location = match (authority.host(), https_port) {
        (host, 443) => format!("https://{host}{path}"),
        (host, port) => format!("https://{host}:{port}{path}"),
    };
    pages::redirect(StatusCode::MOVED_PERMANENTLY, location, request.uri.query())
}

pub(crate) fn monitoring(request: &Parts, metrics: &Metrics) -> Response<Content> {
    match request.uri.path() {
        "/metrics" => pages::generated(
            StatusCode::OK,
            "text/plain; version=0.0.4; charset=utf-8",
            Piece::from_memory(metrics.render()),
        ),
        "/health" if metrics.is_stopping() => {
            pages::text(StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
        }
        "/handover" if metrics.is_stopping() => {
            metrics.handover.notify_one();
            pages::text(StatusCode::OK, "closing this port\n")
        }
        "/health" => pages::text(StatusCode::OK, "ok\n"),
        _ => pages::text(
            StatusCode::NOT_FOUND,
            "this port has /metrics and /health\n",
        ),
    }
}
