//! The `features` and `weights` arguments.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};

use cocut::Features;
use cocut::features::{Dino, Error, Hub, Precision, Weights};
use cocut::progress::{Observer, Status};

use crate::arguments::{Arguments, reject_name};
use crate::failure::{Failure, Result};
use crate::run::POLL_INTERVAL;

/// The most recently loaded model, with its `weights` argument.
static MODEL_CACHE: Mutex<Option<(Option<PathBuf>, Features)>> = Mutex::new(None);

pub struct FeatureSource {
    pub is_learned: bool,
    weights: Option<PathBuf>,
}

impl FeatureSource {
    pub fn new(arguments: &Arguments, learned_by_default: bool) -> Result<Self> {
        let is_learned = match arguments.get::<Option<String>>("features")?.as_deref() {
            None => learned_by_default,
            Some("learned") => true,
            Some("color") => false,
            Some(other) => return Err(reject_name("features", other, &["learned", "color"])),
        };
        Ok(Self { is_learned, weights: arguments.get("weights")? })
    }

    /// Returns the `(count, bytes)` that loading and running the network allocates.
    pub fn estimate_memory(&self) -> (usize, usize) {
        (self.is_learned.into(), 300_000_000)
    }

    pub fn load(&self, observer: Observer<Status>) -> Result<Features> {
        if !self.is_learned {
            return Ok(Features::COLOR);
        }
        let lock_cache = || MODEL_CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, features)) = lock_cache().clone().filter(|(key, _)| *key == self.weights) {
            return Ok(features);
        }
        let weights = match &self.weights {
            Some(path) => Weights::DINO.read(path)?,
            None => fetch_weights(observer)?,
        };
        let features = Features::from(Dino::new(&weights, Precision::default())?);
        *lock_cache() = Some((self.weights.clone(), features.clone()));
        Ok(features)
    }
}

enum Event {
    Received(u64),
    Done(Result<Vec<u8>, Error>),
}

/// A download cannot be cancelled, so it runs on a detached thread.
fn fetch_weights(observer: Observer<Status>) -> Result<Vec<u8>> {
    let (hub, (sender, receiver)) = (Hub::from_env()?, mpsc::channel());
    std::thread::spawn(move || {
        let report = |received, _| drop(sender.send(Event::Received(received)));
        drop(sender.send(Event::Done(Weights::DINO.fetch(&hub, report))));
    });
    let mut megabytes = 0;
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(Event::Done(weights)) => return Ok(weights?),
            Ok(Event::Received(bytes)) => megabytes = (bytes >> 20) as usize,
            Err(RecvTimeoutError::Timeout) => {}
            Err(error) => return Err(Failure::system(error)),
        }
        if observer(&Status::new("loading", megabytes)).is_break() {
            return Err(Failure::stopped());
        }
    }
}
