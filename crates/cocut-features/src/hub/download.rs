//! An HTTP download into memory, which retries transient failures and resumes with `Range`.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{Response, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::get_variable;

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// Consecutive retries that receive no new data. The delay doubles for each, to 16 s in total.
const MAX_RETRIES: u32 = 6;
const INITIAL_RETRY_DELAY: Duration = Duration::from_millis(250);
/// Bytes between two progress reports.
const PROGRESS_INTERVAL: u64 = 1 << 18;

/// Returns at most `size + 1` bytes, which the caller verifies. No error contains `url`.
pub(super) fn download(
    url: &str,
    size: u64,
    timeout: Duration,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Vec<u8>, BoxedError> {
    let (uri, agent) = (parse_url(url)?, build_agent(timeout)?);
    let mut contents = Vec::with_capacity(size as usize + 1);
    let mut retry_count = 0;
    loop {
        let (offset, mut retry_after) = (contents.len(), None);
        let mut request = agent.get(&uri);
        if offset > 0 {
            request = request.header(header::RANGE, format!("bytes={offset}-"));
        }
        let result = request.call().and_then(|response| {
            retry_after = parse_retry_after(&response);
            read_body(response, size, &mut contents, progress)
        });
        let error = match result {
            Err(error) if (contents.len() as u64) < size => error,
            _ => return Ok(contents),
        };
        if contents.len() > offset {
            retry_count = 0;
        } else if !is_transient(&error, offset > 0) {
            return Err(error.into());
        } else if retry_count == MAX_RETRIES {
            return Err(format!("{error}, after {MAX_RETRIES} retries").into());
        }
        if let Some(delay) = retry_after.filter(|&delay| delay > timeout) {
            return Err(format!("{error}; the server asks to retry after {delay:?}").into());
        }
        let backoff = timeout.min(INITIAL_RETRY_DELAY * (1 << retry_count));
        std::thread::sleep(retry_after.unwrap_or(backoff));
        retry_count += 1;
    }
}

/// An unescaped `/`, `?` or `#` in a password ends the authority early. The rest of the password
/// would then be sent, as a path, to a host named after the user.
fn parse_url(url: &str) -> Result<Uri, &'static str> {
    let uri = url.parse::<Uri>().ok().filter(|uri| {
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri.host().is_some_and(|host| !host.is_empty())
            && authority.matches('@').count() == url.matches('@').count()
    });
    uri.ok_or("the endpoint must be an http or https URL, with any credentials percent-encoded")
}

fn build_agent(timeout: Duration) -> Result<Agent, String> {
    // `ureq` takes the first of these that is set, but connects directly if it is malformed.
    let names =
        ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
    let proxy = names.into_iter().find_map(|name| Some((name, Proxy::new(&get_variable(name)?))));
    if let Some((name, Err(_))) = proxy {
        return Err(format!("{name} must be an http, https, socks4, socks5 or socks5h URL"));
    }
    // The file is public and pinned by its hash, and `ring` builds far faster than `aws-lc`.
    #[allow(deprecated, reason = "it lacks only post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_resolve(Some(timeout))
        .timeout_connect(Some(timeout))
        .timeout_per_read(Some(timeout));
    Ok(config.build().new_agent())
}

/// A `Retry-After` header that holds a date is ignored.
fn parse_retry_after(response: &Response<Body>) -> Option<Duration> {
    let seconds = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds))
}

/// Appends the rest of the file to `contents`, which keeps what arrived before an error.
fn read_body(
    response: Response<Body>,
    size: u64,
    contents: &mut Vec<u8>,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<(), ureq::Error> {
    let offset = contents.len() as u64;
    let skipped_bytes = match response.status() {
        StatusCode::PARTIAL_CONTENT => 0,
        // A server that ignores `Range` sends the whole file.
        status if status.is_success() => offset,
        status => return Err(ureq::Error::StatusCode(status.as_u16())),
    };
    let has_length = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING]
        .iter()
        .any(|name| response.headers().contains_key(name));
    let mut body = response.into_body().into_reader();
    io::copy(&mut body.by_ref().take(skipped_bytes), &mut io::sink())?;
    let mut body = body.take(size + 1 - offset);
    while body.by_ref().take(PROGRESS_INTERVAL).read_to_end(contents)? > 0 {
        progress(contents.len() as u64, size);
    }
    // Without a declared length, a dropped connection looks like the end of the body.
    if !has_length && (contents.len() as u64) < size {
        return Err(io::Error::from(ErrorKind::UnexpectedEof).into());
    }
    Ok(())
}

/// Whether to retry an attempt that received no data. An unreachable server is retried only when
/// resuming, so that a user who is offline gets the error at once.
fn is_transient(error: &ureq::Error, is_resuming: bool) -> bool {
    use ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        ureq::Error::StatusCode(status) => matches!(status, 408 | 429 | 500 | 502..=504),
        ureq::Error::Timeout(_) => false,
        ureq::Error::Io(error) => {
            is_resuming
                || matches!(error.kind(), ConnectionAborted | ConnectionReset | UnexpectedEof)
        }
        _ => is_resuming,
    }
}
