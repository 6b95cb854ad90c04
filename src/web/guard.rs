//! Admits a request only from the page itself, opened through the link. It stands before every route.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderValue};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::App;
use crate::digest;

/// No inline script or style and nothing from elsewhere, so text could not act even if it became markup.
const POLICY: &str =
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub async fn admit(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    // A name that only resolves to loopback is another site's.
    let host = text(headers, header::HOST)
        .filter(|host| ["127.0.0.1", "localhost"].iter().any(|name| *host == format!("{name}:{}", app.port)));
    let same_origin =
        |host| headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"));
    if !host.is_some_and(same_origin) {
        return (StatusCode::FORBIDDEN, "This page answers only at the link that `termkeep ui` printed.\n")
            .into_response();
    }

    // Cookies do not tell ports apart, so the name does.
    let cookie = format!("termkeep-{}=", app.port);
    // Hashes are compared, so that the time it takes says nothing about the token.
    let holds_token = |pairs: Option<&str>, separator, name: &str| {
        pairs
            .unwrap_or_default()
            .split(separator)
            .filter_map(|pair| pair.trim().strip_prefix(name))
            .any(|given| digest::of([given]) == digest::of([&app.token]))
    };

    let by_link = holds_token(request.uri().query(), '&', "token=");
    // A page on another local port is the same site, and the browser would send it the cookie.
    let own_page = text(headers, "sec-fetch-site").is_none_or(|site| ["same-origin", "none"].contains(&site));
    let by_cookie = own_page && holds_token(text(headers, header::COOKIE), ';', &cookie);
    if !by_link && !by_cookie {
        return (
            StatusCode::UNAUTHORIZED,
            "Open the link that `termkeep ui` printed; it carries the token.\n",
        )
            .into_response();
    }

    let mut response = next.run(request).await;
    let fixed = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(fixed.map(|(name, value)| (name, HeaderValue::from_static(value))));
    let set_cookie =
        HeaderValue::from_str(&format!("{cookie}{}; Path=/; HttpOnly; SameSite=Strict", app.token));
    response
        .headers_mut()
        .extend(set_cookie.ok().filter(|_| by_link).map(|value| (header::SET_COOKIE, value)));
    response
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
