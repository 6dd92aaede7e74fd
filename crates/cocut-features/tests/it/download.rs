//! Downloads from a mock server: revisions, retries, resuming and credentials.

use std::fs;
use std::time::{Duration, Instant};

use cocut_features::{Error, Hub, Weights};
use tempfile::tempdir;

use crate::mock_server::{ABC, COMPLETE, MockServer, STALL, fetch, format_response};

const FIRST_BYTE: &str = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\na";
const LAST_TWO_BYTES: &str =
    "HTTP/1.1 206 X\r\nContent-Range: bytes 1-2/3\r\nContent-Length: 2\r\n\r\nbc";

/// Each request's `Range` header, or an empty string.
fn take_ranges(server: &MockServer) -> Vec<String> {
    let find_range = |request: &String| {
        request.lines().find_map(|line| line.strip_prefix("range: ")).unwrap_or_default().into()
    };
    server.take_requests().iter().map(find_range).collect()
}

#[test]
fn download_reports_progress_and_is_cached() {
    let server = MockServer::start(&[&format_response(302, "Location: /moved\r\n"), COMPLETE]);
    let (cache, mut reports) = (tempdir().unwrap(), Vec::new());
    let hub = server.make_hub(&cache);
    assert_eq!(ABC.fetch(&hub, |received, total| reports.push((received, total))).unwrap(), b"abc");
    assert_eq!(reports, [(3, 3)]);
    let requests = server.take_requests();
    assert!(requests[0].starts_with("GET /owner/name/resolve/main/model.safetensors "));
    let offline = Hub { endpoint: None, ..hub };
    assert_eq!(ABC.fetch(&offline, |_, _| panic!("nothing is downloaded")).unwrap(), b"abc");
}

#[test]
fn dino_is_pinned_by_revision_and_hash() {
    let (server, cache) = (MockServer::start(&[COMPLETE]), tempdir().unwrap());
    let result = Weights::DINO.fetch(&server.make_hub(&cache), |_, _| ());
    assert!(matches!(result, Err(Error::WrongFile { .. })));
    assert!(server.take_requests()[0].starts_with(
        "GET /facebook/dinov2-with-registers-small/resolve/\
         0d9846e56b43a21fa46d7f3f5070f0506a5795a9/model.safetensors "
    ));
}

#[test]
fn failed_download_writes_nothing() {
    let not_found = format_response(404, "");
    let unavailable = format_response(503, "Retry-After: 0\r\n");
    for (responses, expected) in [
        (&[FIRST_BYTE, &not_found][..], "404"),
        (&["HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nab"], "SHA-256"),
        (&["HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabd"], "SHA-256"),
        (&["HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabcabcabc"], "SHA-256"),
        (&[&not_found], "404"),
        (&[&*unavailable; 7], "503, after 6 retries"),
        (&[&format_response(429, "Retry-After: 3600\r\n")], "retry after 3600s"),
    ] {
        let (server, cache) = (MockServer::start(responses), tempdir().unwrap());
        let message = fetch(&server.make_hub(&cache)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert_eq!(server.take_requests().len(), responses.len());
        assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
    }
}

#[test]
fn unresponsive_server_times_out_without_retries() {
    let (server, cache) = (MockServer::start(&[STALL, COMPLETE]), tempdir().unwrap());
    let hub = Hub { patience: Duration::from_millis(200), ..server.make_hub(&cache) };
    let message = fetch(&hub).unwrap_err().to_string();
    assert!(message.contains("timeout"), "{message}");
}

#[test]
fn statuses_429_and_503_are_retried_after_a_delay() {
    let rate_limited = format_response(429, "Retry-After: 1\r\n");
    let server = MockServer::start(&[&rate_limited, &format_response(503, ""), COMPLETE]);
    let (cache, start) = (tempdir().unwrap(), Instant::now());
    assert_eq!(fetch(&server.make_hub(&cache)).unwrap(), b"abc");
    // The requested second, then the second step of the backoff.
    assert!(start.elapsed() >= Duration::from_millis(1500));
}

#[test]
fn interrupted_download_resumes_at_its_offset() {
    let redirect = format_response(302, "Location: /moved\r\n");
    let stalled = format!("{FIRST_BYTE}{STALL}");
    for (responses, expected_ranges) in [
        (&[FIRST_BYTE, LAST_TWO_BYTES][..], &["", "bytes=1-"][..]),
        (&[&stalled, LAST_TWO_BYTES], &["", "bytes=1-"]),
        (&["HTTP/1.0 200 OK\r\n\r\na", LAST_TWO_BYTES], &["", "bytes=1-"]),
        (&["", FIRST_BYTE, &redirect, LAST_TWO_BYTES], &["", "", "bytes=1-", "bytes=1-"]),
        // The server ignores the range.
        (&[FIRST_BYTE, COMPLETE], &["", "bytes=1-"]),
    ] {
        let (server, cache) = (MockServer::start(responses), tempdir().unwrap());
        let hub = Hub { patience: Duration::from_secs(2), ..server.make_hub(&cache) };
        assert_eq!(fetch(&hub).unwrap(), b"abc");
        assert_eq!(take_ranges(&server), expected_ranges);
    }
}

#[test]
fn new_data_resets_the_retry_count() {
    let unavailable = format_response(503, "Retry-After: 0\r\n");
    let failures = [&*unavailable; 5];
    let responses = [&failures[..], &[FIRST_BYTE], &failures, &[LAST_TWO_BYTES]].concat();
    let (server, cache) = (MockServer::start(&responses), tempdir().unwrap());
    assert_eq!(fetch(&server.make_hub(&cache)).unwrap(), b"abc");
}

#[test]
fn credentials_are_never_printed() {
    let not_found = format_response(404, "");
    let wrong_file = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabd";
    for (prefix, response, expected) in [
        ("http://secret:secret", &*not_found, "404"),
        ("http://secret", &not_found, "404"),
        ("http://user:secret@secret", &not_found, "404"),
        ("http://user:secret", wrong_file, "SHA-256"),
        ("http://localhost:1/secret", COMPLETE, "percent-encoded"),
        ("http://localhost:1#secret", COMPLETE, "percent-encoded"),
        ("http://user:secret secret", COMPLETE, "percent-encoded"),
        ("user:secret://secret", COMPLETE, "http or https"),
    ] {
        let (server, cache) = (MockServer::start(&[response]), tempdir().unwrap());
        let endpoint = Some(format!("{prefix}@{}", server.address));
        let hub = Hub { endpoint, ..server.make_hub(&cache) };
        let error = fetch(&hub).unwrap_err();
        let output = format!("{error} {error:?} {hub:?}");
        assert!(output.contains(expected) && !output.contains("secret"), "{output}");
        assert!(error.to_string().contains(&format!("***@{}/owner/name", server.address)));
    }
}

#[test]
fn credentials_are_sent_only_to_the_endpoint() {
    for scheme in ["http:", ""] {
        let (storage, cache) = (MockServer::start(&[COMPLETE]), tempdir().unwrap());
        let location = format!("Location: {scheme}//{}/file\r\n", storage.address);
        let server = MockServer::start(&[&format_response(302, &location)]);
        let endpoint = Some(format!("http://user:secret@{}", server.address));
        fetch(&Hub { endpoint, ..server.make_hub(&cache) }).unwrap();
        assert!(server.take_requests()[0].contains("authorization: Basic dXNlcjpzZWNyZXQ="));
        assert!(!storage.take_requests()[0].contains("authorization"));
    }
}
