//! Each application on scenes with a known answer.

mod layers;
mod photo_samples;
mod reconstruct;
mod restore;
mod scenes;
mod seams;
mod stereo;

use std::fmt::Debug;
use std::path::PathBuf;

use {cocut_image as image, cocut_vision as vision};

/// A file of the public data sets.
fn get_data_path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("COCUT_DATA").expect("COCUT_DATA is set")).join(name)
}

#[track_caller]
fn assert_error<T: Debug>(result: Result<T, vision::Error>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

/// Runs `work` on one thread and on three, and checks that the results are equal.
fn check_thread_invariance<T: PartialEq + Send>(work: impl Fn() -> T + Sync) -> T {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let [one, three] = [1, 3].map(|threads| pool(threads).install(&work));
    assert!(one == three, "the result depends on the number of threads");
    one
}
