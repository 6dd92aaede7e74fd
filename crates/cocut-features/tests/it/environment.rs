//! Environment variables. Each case runs in a subprocess, since threads share the environment.
#![cfg(unix)]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use cocut_features::Hub;
use tempfile::tempdir;

use crate::cache::{get_blob_path, get_snapshot_path};
use crate::mock_server::{COMPLETE, MockServer, fetch};

/// Makes [`path_variables_are_expanded`] act as the subprocess.
const SUBPROCESS_FLAG: &str = "COCUT_TEST_SUBPROCESS";

/// Downloads from `server` with only `variables` set, in the directory `home/work`.
fn fetch_in_subprocess(
    server: &MockServer,
    home: &Path,
    variables: &[(&str, &str)],
) -> Result<(), String> {
    let working_directory = home.join("work");
    fs::create_dir_all(&working_directory).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "environment::path_variables_are_expanded", "--nocapture"])
        .current_dir(&working_directory)
        .env_clear()
        .env(SUBPROCESS_FLAG, "1")
        .env("HOME", home)
        .env("HF_ENDPOINT", format!("http://{}", server.address))
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert_eq!(fs::read_dir(working_directory).unwrap().count(), 0);
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

/// The server's side of RFC 1928, without authentication, for an IPv4 target.
fn accept_socks5(mut stream: &TcpStream) -> String {
    let (mut greeting, mut request) = ([0; 2], [0; 10]);
    stream.read_exact(&mut greeting).unwrap();
    stream.read_exact(&mut vec![0; greeting[1].into()]).unwrap();
    stream.write_all(&[5, 0]).unwrap();
    stream.read_exact(&mut request).unwrap();
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
    let [.., a, b, c, d, high, low] = request;
    format!("SOCKS {a}.{b}.{c}.{d}:{}\n", u16::from_be_bytes([high, low]))
}

#[test]
fn path_variables_are_expanded() {
    if env::var_os(SUBPROCESS_FLAG).is_some() {
        let result = Hub::from_env().and_then(|hub| fetch(&hub));
        return assert_eq!(result.map_err(|error| error.to_string()), Ok(b"abc".into()));
    }
    for (variables, expected_cache) in [
        (&[("HF_HOME", "")][..], ".cache/huggingface/hub"),
        (&[("XDG_CACHE_HOME", "~/xdg")], "xdg/huggingface/hub"),
        (&[("HF_HOME", "~/hf"), ("XDG_CACHE_HOME", "~/xdg")], "hf/hub"),
        (&[("HF_HOME", "~")], "hub"),
        (&[("HF_HOME", "$HOME/hf")], "hf/hub"),
        (&[("HF_HUB_CACHE", "~/models"), ("HF_HOME", "~/hf")], "models"),
    ] {
        let home = tempdir().unwrap();
        fetch_in_subprocess(&MockServer::start(&[COMPLETE]), home.path(), variables).unwrap();
        assert!(get_blob_path(&home.path().join(expected_cache)).is_file(), "{variables:?}");
    }
}

#[test]
fn unusable_settings_stop_before_any_request() {
    let (server, home) = (MockServer::start(&[COMPLETE]), tempdir().unwrap());
    for (variable, expected) in [
        (("HF_HUB_OFFLINE", "True"), "HF_HUB_OFFLINE"),
        (("HF_HOME", "~someone/hf"), "HF_HOME"),
        (("ALL_PROXY", "socks6://user:secret@127.0.0.1:1"), "ALL_PROXY must be"),
        (("https_proxy", "http://user:secret secret@127.0.0.1:1"), "https_proxy must be"),
    ] {
        let message = fetch_in_subprocess(&server, home.path(), &[variable]).unwrap_err();
        assert!(message.contains(expected) && !message.contains("secret"), "{message}");
        assert!(server.take_requests().is_empty());
    }
}

#[test]
fn snapshot_holds_the_file_without_symbolic_links() {
    let (server, home) = (MockServer::start(&[COMPLETE]), tempdir().unwrap());
    let variables = [("HF_HUB_CACHE", "~"), ("HF_HUB_DISABLE_SYMLINKS", "1")];
    for expected_request_count in [1, 0] {
        fetch_in_subprocess(&server, home.path(), &variables).unwrap();
        assert_eq!(server.take_requests().len(), expected_request_count);
        assert!(fs::symlink_metadata(get_snapshot_path(home.path())).unwrap().is_file());
        assert!(!get_blob_path(home.path()).exists());
    }
}

#[test]
fn socks_and_http_proxies_are_used() {
    let server = MockServer::start(&[COMPLETE]);
    let socks_proxy = MockServer::start_with_handshake(&[COMPLETE], accept_socks5);
    let http_proxy = MockServer::start(&[COMPLETE]);
    for (name, scheme, proxy, expected) in [
        ("ALL_PROXY", "socks5", socks_proxy, "SOCKS "),
        ("http_proxy", "http", http_proxy, "GET http://"),
    ] {
        let (home, url) = (tempdir().unwrap(), format!("{scheme}://{}", proxy.address));
        fetch_in_subprocess(&server, home.path(), &[(name, &url)]).unwrap();
        assert!(proxy.take_requests()[0].starts_with(&format!("{expected}{}", server.address)));
        assert!(server.take_requests().is_empty());
    }
}

#[test]
fn refusing_proxy_is_bypassed_only_for_no_proxy_hosts() {
    let (server, home) = (MockServer::start(&[COMPLETE]), tempdir().unwrap());
    let proxy = MockServer::start_with_handshake(&[""], |mut stream| {
        // No acceptable authentication method.
        stream.write_all(&[5, 0xff]).unwrap();
        String::new()
    });
    let url = format!("socks5://{}", proxy.address);
    fetch_in_subprocess(&server, home.path(), &[("ALL_PROXY", &url)]).unwrap_err();
    assert!(server.take_requests().is_empty());
    let variables = [("ALL_PROXY", &*url), ("NO_PROXY", "127.0.0.1")];
    fetch_in_subprocess(&server, home.path(), &variables).unwrap();
    assert_eq!(server.take_requests().len(), 1);
}

#[test]
fn hub_token_is_never_sent() {
    let (server, home) = (MockServer::start(&[COMPLETE]), tempdir().unwrap());
    fs::write(home.path().join("token"), "secret").unwrap();
    fetch_in_subprocess(&server, home.path(), &[("HF_HOME", "~"), ("HF_TOKEN", "secret")]).unwrap();
    let request = &server.take_requests()[0];
    assert!(!request.contains("authorization") && !request.contains("secret"), "{request}");
}
