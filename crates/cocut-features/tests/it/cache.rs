//! The cache's layout, as `huggingface_hub` reads and writes it, and local copies.

use std::fs;
use std::path::{Path, PathBuf};

use cocut_features::{Error, Hub, Weights};
use tempfile::tempdir;

use crate::mock_server::{ABC, COMPLETE, MockServer, fetch};

pub fn get_blob_path(cache: &Path) -> PathBuf {
    cache.join("models--owner--name/blobs").join(ABC.sha256)
}

pub fn get_snapshot_path(cache: &Path) -> PathBuf {
    cache.join("models--owner--name/snapshots").join(&ABC.sha256[..40]).join("model.safetensors")
}

fn write_file(path: &Path, contents: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn fetch_offline(cache: &Path) -> Result<Vec<u8>, Error> {
    fetch(&Hub { endpoint: None, cache: cache.into(), patience: Default::default() })
}

#[test]
#[cfg(unix)]
fn snapshot_is_a_relative_link_to_the_blob() {
    let cache = tempdir().unwrap();
    fetch(&MockServer::start(&[COMPLETE]).make_hub(&cache)).unwrap();
    let target = fs::read_link(get_snapshot_path(cache.path())).unwrap();
    assert_eq!(target, Path::new("../../blobs").join(ABC.sha256));
    assert_eq!(fs::read(get_blob_path(cache.path())).unwrap(), b"abc");
}

#[test]
fn blob_cached_by_version_0_1_is_found_offline_and_gets_a_snapshot() {
    let cache = tempdir().unwrap();
    write_file(&get_blob_path(cache.path()), "abc");
    assert_eq!(fetch_offline(cache.path()).unwrap(), b"abc");
    assert_eq!(fs::read(get_snapshot_path(cache.path())).unwrap(), b"abc");
}

#[test]
fn cache_without_symbolic_links_is_searched_by_hash() {
    let cache = tempdir().unwrap();
    let snapshots = cache.path().join("models--owner--name/snapshots");
    write_file(&snapshots.join("1111/model.safetensors"), "old");
    write_file(&snapshots.join("2222/config.json"), "{}");
    assert!(matches!(fetch_offline(cache.path()), Err(Error::Offline { .. })));
    write_file(&snapshots.join("3333/model.safetensors"), "abc");
    assert_eq!(fetch_offline(cache.path()).unwrap(), b"abc");
}

#[test]
fn corrupt_entry_is_never_used_and_is_replaced() {
    for get_path in [get_blob_path, get_snapshot_path] {
        let cache = tempdir().unwrap();
        write_file(&get_path(cache.path()), "ab");
        assert!(matches!(fetch_offline(cache.path()), Err(Error::Offline { .. })));
        fetch(&MockServer::start(&[COMPLETE]).make_hub(&cache)).unwrap();
        assert_eq!(fs::read(get_snapshot_path(cache.path())).unwrap(), b"abc");
    }
}

#[test]
fn concurrent_downloads_share_a_cache() {
    let cache = tempdir().unwrap();
    let hub = MockServer::start(&[COMPLETE; 8]).make_hub(&cache);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(fetch(&hub).unwrap(), b"abc"));
        }
    });
    assert_eq!(fs::read(get_snapshot_path(cache.path())).unwrap(), b"abc");
}

#[test]
fn unwritable_cache_is_reported_before_any_request() {
    let (server, directory) = (MockServer::start(&[COMPLETE]), tempdir().unwrap());
    let [file, read_only] = ["file", "read-only"].map(|name| directory.path().join(name));
    fs::write(&file, "").unwrap();
    fs::create_dir(&read_only).unwrap();
    let mut permissions = fs::metadata(&read_only).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&read_only, permissions).unwrap();
    // Permissions do not restrict the superuser.
    let is_enforced = tempfile::tempfile_in(&read_only).is_err();
    for parent in [file].into_iter().chain(is_enforced.then_some(read_only)) {
        let error = fetch(&server.make_hub(parent.join("hub"))).unwrap_err();
        assert!(matches!(error, Error::CacheNotWritable { directory, .. } if directory == parent));
        assert!(server.take_requests().is_empty());
    }
}

#[test]
fn local_copy_is_verified() {
    let directory = tempdir().unwrap();
    assert!(ABC.read(&directory).unwrap_err().to_string().contains("model.safetensors"));
    fs::write(directory.path().join("model.safetensors"), "abc").unwrap();
    assert_eq!(ABC.read(&directory).unwrap(), b"abc");
    assert!(matches!(Weights::DINO.read(&directory), Err(Error::WrongFile { .. })));
}
