//! A file on the hub, identified by its contents.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Error;

pub(crate) struct PinnedFile<'a> {
    /// `owner/name`.
    pub repository: &'a str,
    /// A commit hash, or `None` for the branch `main`.
    pub revision: Option<&'a str>,
    /// A file in the repository's root directory.
    pub name: &'a str,
    pub size: u64,
    /// Lower-case hexadecimal.
    pub sha256: &'a str,
}

impl PinnedFile<'_> {
    /// Reads and verifies a local copy. `path` is the file or its directory.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>, Error> {
        let path = if path.is_dir() { path.join(self.name) } else { path.into() };
        // One extra byte is enough for a longer file to fail verification.
        let mut contents = Vec::with_capacity(self.size as usize + 1);
        File::open(&path)
            .and_then(|file| file.take(self.size + 1).read_to_end(&mut contents))
            .map_err(|cause| cocut_image::Error::Read {
                path: path.clone(),
                cause: cause.into(),
            })?;
        self.verify(&contents, path.display().to_string())?;
        Ok(contents)
    }

    /// `location` is the path or URL that an error names.
    pub(super) fn verify(&self, contents: &[u8], location: String) -> Result<(), Error> {
        let digest = ring::digest::digest(&ring::digest::SHA256, contents);
        let actual: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        if actual != self.sha256 {
            let (repository, sha256) = (self.repository.into(), self.sha256.into());
            return Err(Error::WrongFile { place: location, repository, sha256 });
        }
        Ok(())
    }

    pub(super) fn format_url(&self, endpoint: &str) -> String {
        let (endpoint, revision) =
            (endpoint.trim_end_matches('/'), self.revision.unwrap_or("main"));
        format!("{endpoint}/{}/resolve/{revision}/{}", self.repository, self.name)
    }
}
