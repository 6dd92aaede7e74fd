//! Fetches files from the Hugging Face hub, through the cache that it shares with the hub's tools.
//!
//! The hub's crate, `hf-hub`, names the cache's directories. Its clients are not used:
//!
//! - Version 1.0 needs `tokio`, `reqwest` and `hf-xet`.
//! - The blocking client of 0.4 and 0.5 takes no HTTP agent, so it has no timeout, and its metadata
//!   request ignores the system's certificates. It does not retry that request, which is the one
//!   that a 429 or 503 hits, and it verifies no hash.
//! - Its cache lookup needs a `refs` entry, which `huggingface_hub` does not write for a pinned
//!   commit. On Unix it fails on a file system without symbolic links.

mod cache;
mod download;
mod file;

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt};

use crate::Error;
use cache::CacheEntry;
pub(crate) use file::PinnedFile;

/// The server that weights are downloaded from, and their cache.
#[derive(Clone, PartialEq, Eq)]
pub struct Hub {
    /// The server's URL, or `None` to use only the cache. Credentials in it are never printed.
    pub endpoint: Option<String>,
    /// The cache directory. It has the layout of Hugging Face's own tools, and is shared with them.
    pub cache: PathBuf,
    /// The timeout for connecting and for each read, and the maximum delay before a retry.
    pub patience: Duration,
}

impl Hub {
    /// Honours `HF_ENDPOINT`, `HF_HUB_OFFLINE`, `HF_HUB_CACHE`, `HF_HOME` and `XDG_CACHE_HOME`.
    ///
    /// `~` and `$NAME` are expanded in the paths, as `huggingface_hub` does.
    pub fn from_env() -> Result<Self, Error> {
        let endpoint = get_variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        Ok(Self {
            endpoint: (!is_flag_set("HF_HUB_OFFLINE")).then_some(endpoint),
            cache: find_cache_directory().ok_or(Error::NoCache)?,
            patience: Duration::from_secs(60),
        })
    }

    /// Returns the verified contents of `file`, from the cache if possible.
    pub(crate) fn fetch(
        &self,
        file: &PinnedFile,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Vec<u8>, Error> {
        let entry = CacheEntry::new(&self.cache, file);
        if let Some(contents) = entry.read() {
            return Ok(contents);
        }
        let endpoint =
            self.endpoint.as_ref().ok_or(Error::Offline { cache: self.cache.clone() })?;
        entry.check_writable()?;
        let url = file.format_url(endpoint);
        let redacted_url = file.format_url(&redact_credentials(endpoint));
        let contents = download::download(&url, file.size, self.patience, progress)
            .map_err(|cause| Error::Download { url: redacted_url.clone(), cause })?;
        file.verify(&contents, redacted_url)?;
        entry.write(&contents)?;
        Ok(contents)
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub")
            .field("endpoint", &self.endpoint.as_deref().map(redact_credentials))
            .field("cache", &self.cache)
            .field("patience", &self.patience)
            .finish()
    }
}

/// Hides the user name too, which is often a token. It does not parse `url`, which may be malformed.
fn redact_credentials(url: &str) -> String {
    let scheme = ["https://", "http://"].into_iter().find(|scheme| url.starts_with(scheme));
    match url.rsplit_once('@') {
        Some((_, host_and_path)) => format!("{}***@{host_and_path}", scheme.unwrap_or_default()),
        None => url.into(),
    }
}

/// An empty variable counts as unset.
fn get_variable(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

fn is_flag_set(name: &str) -> bool {
    get_variable(name)
        .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// Returns `None` if a leading `~` cannot be expanded.
fn find_cache_directory() -> Option<PathBuf> {
    let get_path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let mut path = get_path("HF_HUB_CACHE")
        .or_else(|| Some(get_path("HF_HOME")?.join("hub")))
        .or_else(|| Some(get_path("XDG_CACHE_HOME")?.join("huggingface").join("hub")))
        .unwrap_or("~/.cache/huggingface/hub".into());
    if let Some(text) = path.to_str() {
        path = shellexpand::env_with_context_no_errors(text, get_variable).into_owned().into();
    }
    match path.strip_prefix("~") {
        Ok(relative_path) => Some(env::home_dir()?.join(relative_path)),
        Err(_) => (!path.to_string_lossy().starts_with('~')).then_some(path),
    }
}
