//! What to minimise, and how.

use cocut_dual::{Bundle, Method};
use cocut_image::{Features, Scribbles, Smoothness};
use cocut_segment::appearance::Weights;

use crate::boykov_jolly::{MAX_WARM_PIXELS, WORKING_PIXELS};
use crate::{Error, Model, Optimizer, Result, Start, Stopping, bail};

/// The limit on `lambda` and `mu` with learned features. Beyond it, one term dominates anyway.
const MAX_LEARNED_WEIGHT: f64 = 1e6;

/// How to cosegment. What is `None` is chosen to suit the model and the photos.
#[derive(Clone, Debug)]
pub struct Options {
    /// The features of a pixel. The default is colour alone; learned features are far more accurate
    /// on real scenes. With them, `lambda`, `mu`, `smoothness`, `scribbles`, `in_every_photo` and
    /// `stopping.iterations` apply.
    pub features: Features,
    /// The energy.
    pub model: Model,
    /// How to lower it. The default is the first of [`Model::optimizers`], or one cut for the
    /// reward model if `mu` is given.
    pub optimizer: Option<Optimizer>,
    /// The weight of the global term that couples the photos. Less gives smoother masks.
    ///
    /// The default is from [`Model::weights_for`] the photos' mean size, or 1 with learned
    /// features.
    pub lambda: Option<f64>,
    /// The cost of each object pixel; a negative one inflates the object. Its default is from
    /// there too.
    pub mu: Option<f64>,
    /// The cost of boundaries. With learned features, each part scales that part of their own
    /// boundary term by its ratio to the default.
    pub smoothness: Smoothness,
    /// Where EM and trust-region cuts search from. The result with the lowest energy is kept.
    ///
    /// The default is [`Start::Border`] alone: more starts lower the energy, but not the error.
    pub starts: Vec<Start>,
    /// Scribbles for the first photos, in order, which keep their labels. Only EM takes any.
    pub scribbles: Vec<Option<Scribbles>>,
    /// Whether every photo holds the object, so that no mask is empty unless scribbles or
    /// transparency force it. By default, a photo that is unlike the others may get an empty mask.
    pub in_every_photo: bool,
    /// When EM and trust-region cuts end the search from each start. With learned features,
    /// `iterations` limits the rounds (two, or four with scribbles), and `tolerance` does not
    /// apply. It does not apply to other optimisers.
    pub stopping: Stopping,
    /// The method and stopping rules of dual decomposition; it does not apply to other optimisers.
    /// Its gaps are measured from [`Objective::floor`](crate::Objective::floor).
    pub dual: cocut_dual::Options,
    /// The maximum number of bytes that any optimiser but EM may need. The default is 4 GB, which
    /// QPBO and the reward model reach on photos of about 200 x 150 pixels.
    pub memory_limit: usize,
    /// Seeds the initial masks of [`Optimizer::TrustRegion`]. It does not apply to other
    /// optimisers.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            features: Features::COLOR,
            model: Model::default(),
            optimizer: None,
            lambda: None,
            mu: None,
            smoothness: Smoothness::default(),
            starts: vec![Start::Border],
            scribbles: Vec::new(),
            in_every_photo: false,
            stopping: Stopping::default(),
            dual: cocut_dual::Options {
                method: Method::Bundle(Bundle { planes: 30, tolerance: 1e-5, ..Bundle::default() }),
                relative_gap: 1e-4,
                iterations: 300,
                ..Default::default()
            },
            memory_limit: 4_000_000_000,
            seed: 0,
        }
    }
}

impl Options {
    /// Fails if an option is invalid.
    pub fn check(&self) -> Result<()> {
        if self.starts.is_empty() {
            bail!("`starts` is empty; it must have at least one entry");
        }
        self.model.check(self.optimizer)?;
        if self.features.is_learned() {
            return self.check_learned();
        }
        if self.scribbles.iter().any(Option::is_some) {
            self.check_scribble_support()?;
        }
        let optimizer = self.chosen_optimizer();
        let takes_starts =
            matches!(optimizer, Optimizer::Em | Optimizer::DualEm | Optimizer::TrustRegion);
        if !takes_starts && self.starts != [Start::Border] {
            bail!("the optimizer {optimizer} takes no start; em, dual-em and trust-region do");
        }
        self.weights(1).check()?;
        self.dual.check()?;
        Ok(self.stopping.check()?)
    }

    /// Whether they ask for something that only colour histograms offer.
    pub fn needs_color(&self) -> bool {
        (self.model, self.chosen_optimizer()) != (Model::BoykovJolly, Optimizer::Em)
            || self.starts != [Start::Border]
    }

    /// Fails unless the options can be used with learned features.
    pub fn check_learned(&self) -> Result<()> {
        if self.needs_color() {
            bail!("other models, other optimizers and starts need the features `color`");
        }
        let checked = self.learned_weights().check_up_to(MAX_LEARNED_WEIGHT);
        checked.map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(self.stopping.check()?)
    }

    /// Fails unless the options can be used on this many photos.
    pub fn check_for(&self, photos: usize) -> Result<()> {
        match photos {
            0 | 1 => Err(Error::TooFewPhotos(photos)),
            3.. if self.model != Model::BoykovJolly => {
                Err(Error::NotAPair { model: self.model, photos })
            }
            _ if self.scribbles.iter().skip(photos).any(Option::is_some) => {
                Err(Error::Invalid(format!("there are scribbles for more than {photos} photos")))
            }
            _ => self.check(),
        }
    }

    /// The optimiser that will run.
    pub fn chosen_optimizer(&self) -> Optimizer {
        match (self.optimizer, self.model, self.mu) {
            (Some(optimizer), ..) => optimizer,
            (None, Model::Reward, Some(_)) => Optimizer::Cut,
            (None, model, _) => model.optimizers()[0],
        }
    }

    /// Limits the iterations of the [chosen optimiser](Self::chosen_optimizer): those of
    /// [`stopping`](Self::stopping) for EM, learned features and trust-region cuts, and else those
    /// of [`dual`](Self::dual). QPBO and the exact cuts do not iterate.
    pub fn set_iteration_limit(&mut self, limit: usize) {
        match self.chosen_optimizer() {
            Optimizer::Em | Optimizer::TrustRegion => self.stopping.iterations = limit,
            _ => self.dual.iterations = limit,
        }
    }

    /// The approximate peak memory, in bytes, for photos with these `pixel_counts` on the current
    /// rayon pool, without the network's. `is_learned` stands for `features`, which may not be
    /// loaded.
    pub fn estimate_memory(&self, pixel_counts: &[usize], is_learned: bool) -> usize {
        let sum_up_to = |max: usize| pixel_counts.iter().map(|&n| n.min(max) as f64).sum::<f64>();
        let total = sum_up_to(usize::MAX);
        let graph_bytes = match (is_learned, self.needs_color()) {
            (true, _) => 4e6 * pixel_counts.len() as f64,
            (_, true) => (300.0 * total).min(self.memory_limit as f64),
            _ => 160.0 * sum_up_to(WORKING_PIXELS).min(MAX_WARM_PIXELS as f64),
        };
        // Each thread holds one full photo, and every mask is kept.
        let thread_count = rayon::current_num_threads().min(pixel_counts.len());
        let largest = pixel_counts.iter().max().map_or(0.0, |&count| count as f64);
        (graph_bytes + 10.0 * thread_count as f64 * largest + total) as usize
    }

    pub(crate) fn check_scribble_support(&self) -> Result<()> {
        if self.chosen_optimizer() == Optimizer::Em {
            return Ok(());
        }
        Err(Error::Invalid("scribbles need the model boykov-jolly and the optimizer em".into()))
    }

    /// `lambda` and `mu` for learned features.
    pub(crate) fn learned_weights(&self) -> Weights {
        let (lambda, mu) = (self.lambda.unwrap_or(1.0), self.mu.unwrap_or(0.0));
        Weights { lambda, mu, smoothness: self.smoothness }
    }

    /// The weights for photos of this many pixels each.
    pub(crate) fn weights(&self, pixels: usize) -> Weights {
        let (lambda, mu) = self.model.weights_for(pixels);
        let (lambda, mu) = (self.lambda.unwrap_or(lambda), self.mu.unwrap_or(mu));
        Weights { lambda, mu, smoothness: self.smoothness }
    }
}
