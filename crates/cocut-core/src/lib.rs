#![doc = include_str!("../README.md")]

pub mod memory;
pub mod parallel;
pub mod progress;
#[cfg(feature = "simd")]
pub mod simd;

/// The category of an error, for callers that handle the errors of several crates alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, an option or the contents of a file violate a constraint.
    InvalidInput,
    /// A value is out of the range of its number type.
    Overflow,
    /// The problem exceeds a size or memory limit, or an allocation failed.
    TooLarge,
    /// The observer cancelled the call before it had a result.
    Stopped,
    /// A function that the caller supplied returned an error.
    Callback,
    /// The file system or the network failed.
    Io(std::io::ErrorKind),
}
