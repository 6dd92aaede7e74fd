//! Output files. They are checked before any work and written to staged files, which `main` renames
//! together once the command has succeeded.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::builder::{MapValueParser, PathBufValueParser, TypedValueParser, ValueParserFactory};
use cocut::formats::numpy::{WritableElement, write_npy};
use cocut::image::{OutputTransaction, write_atomically};
use ndarray::ArrayViewD;

use crate::console::Console;
use crate::paths::has_extension;

/// The extensions of a colour image.
pub const PNG_OR_JPEG: &[&str] = &["png", "jpg", "jpeg"];

/// The outputs of this process: a static, so that the signal thread and the allocator can abort it.
pub static TRANSACTION: OutputTransaction = OutputTransaction::new();

/// An output file. Its path is private, so a command can write it only through [`TRANSACTION`].
#[derive(Clone)]
pub struct Output(PathBuf);

impl Output {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        has_extension(&self.0, extension)
    }

    pub fn is_file(&self) -> bool {
        self.0.is_file()
    }

    /// Creates the staged file, and returns its path for a `save` method.
    pub fn stage(&self) -> Result<PathBuf> {
        Ok(TRANSACTION.stage(&self.0)?)
    }

    pub fn write(&self, write: &dyn Fn(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
        Ok(write_atomically(self.stage()?, write)?)
    }

    pub fn write_npy<T: WritableElement>(&self, shape: &[usize], values: &[T]) -> Result<()> {
        let array = ArrayViewD::from_shape(shape, values)?;
        self.write(&|file| write_npy(file, array.view()))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.display().fmt(formatter)
    }
}

impl ValueParserFactory for Output {
    type Parser = MapValueParser<PathBufValueParser, fn(PathBuf) -> Self>;

    fn value_parser() -> Self::Parser {
        PathBufValueParser::new().map(Self)
    }
}

/// Fails if an output is not writable, lacks one of its extensions (an empty list allows any), or
/// resolves to an input or to another output.
pub fn check_outputs(
    inputs: &[&PathBuf],
    outputs: &[(Option<&Output>, &[&str])],
    console: &Console,
) -> Result<()> {
    let inputs: HashMap<_, _> = inputs.iter().map(|input| (resolve_path(input), input)).collect();
    let mut resolved_outputs = HashSet::new();
    for &(output, extensions) in outputs {
        let Some(output @ Output(path)) = output else { continue };
        ensure!(path != Path::new("-"), "to write a file to standard output, name it /dev/stdout");
        let resolved = resolve_path(path);
        if let Some(input) = inputs.get(&resolved) {
            bail!("the output {output} would replace the input {}", input.display());
        }
        ensure!(resolved_outputs.insert(resolved), "two outputs have the same path, {output}");
        if path == Path::new("/dev/stdout") || path == Path::new("/dev/fd/1") {
            console.redirect_report();
        }
        TRANSACTION.check_writable(path)?;
        if !extensions.is_empty() && !extensions.iter().any(|known| output.has_extension(known)) {
            bail!("cannot write {output}: the name must end in .{}", extensions.join(" or ."));
        }
    }
    Ok(())
}

/// Returns the canonical form that `path` will have once its missing directories exist.
fn resolve_path(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}
