//! Volume segmentation in the presence of outliers: air, padding, metal and gas pockets.

use std::iter::zip;
use std::path::PathBuf;

use cocut_image::Volume;
use cocut_segment::geometry::{Functional, Metric};
use cocut_segment::{Appearance, Models, Options, VolumeHints, segment_volume};
use ndarray::{ArrayD, IxDyn, s};

use crate::noise;

const SHAPE: [usize; 3] = [24, 64, 64];

/// A voxel of a phantom, whose organ is a ball of radius 8.
struct Voxel {
    index: [usize; 3],
    /// Approximately standard normal.
    noise: f32,
}

impl Voxel {
    fn new(index: &IxDyn) -> Self {
        let seed = 3 * (4096 * index[0] + 64 * index[1] + index[2]);
        let sum: f32 = (0..3).map(|draw| f32::from(noise(seed + draw)) - 127.5).sum();
        Self { index: [index[0], index[1], index[2]], noise: sum / 128.0 }
    }

    fn is_in_ball(&self, center: [usize; 3], radius: usize) -> bool {
        zip(self.index, center).map(|(a, b)| a.abs_diff(b).pow(2)).sum::<usize>() < radius * radius
    }

    fn is_in_organ(&self) -> bool {
        self.is_in_ball([12, 30, 32], 8)
    }

    fn is_in_body(&self, radius: usize) -> bool {
        self.is_in_ball([self.index[0], 32, 32], radius)
    }

    /// An organ of `organ` HU in tissue of 40 HU.
    fn get_tissue(&self, organ: f32, sigma: f32) -> f32 {
        sigma * self.noise + if self.is_in_organ() { organ } else { 40.0 }
    }

    /// The same within air and scanner padding.
    fn get_ct(&self, organ: f32, sigma: f32) -> f32 {
        match (self.is_in_body(24), self.is_in_body(31)) {
            (true, _) => self.get_tissue(organ, sigma),
            (_, true) => sigma * self.noise - 1000.0,
            _ => -2048.0,
        }
    }

    /// A noisy object in a quieter background, with a gas pocket at `center`.
    fn get_pocket(&self, center: [usize; 3]) -> f32 {
        match (self.is_in_ball(center, 4), self.is_in_organ()) {
            (true, _) => 20.0 * self.noise - 1000.0,
            (_, true) => 45.0 * self.noise + 300.0,
            _ => 20.0 * self.noise + 40.0,
        }
    }
}

fn make_phantom(get_value: impl Fn(&Voxel) -> f32) -> Volume {
    Volume::new(ArrayD::from_shape_fn(&SHAPE[..], |index| get_value(&Voxel::new(&index)))).unwrap()
}

/// A tight box, a box whose margin is mostly air, scribbles, and points.
fn make_hints(volume: &Volume) -> [VolumeHints; 4] {
    let mut hints: [VolumeHints; 4] = Default::default();
    hints[0].set_box(volume, &[21, 19, 1, 43, 41, 23]).unwrap();
    hints[1].set_box(volume, &[14, 12, 0, 50, 48, 24]).unwrap();
    let mut seeds = ArrayD::default(&SHAPE[..]);
    seeds.slice_mut(s![12, 30, 26..38]).fill(Some(true));
    seeds.slice_mut(s![12, 19, 28..38]).fill(Some(false));
    seeds.slice_mut(s![12, 4, 24..40]).fill(Some(false));
    hints[2].scribbles = Some(seeds);
    let points = [(vec![33, 31, 12], true), (vec![32, 20, 12], false), (vec![32, 4, 12], false)];
    hints[3].add_points(volume, &points).unwrap();
    hints
}

fn compute_jaccard(a: &ArrayD<bool>, b: &ArrayD<bool>) -> f64 {
    let count_true = |mask: ArrayD<bool>| mask.iter().filter(|&&value| value).count() as f64;
    count_true(a & b) / count_true(a | b)
}

#[track_caller]
fn assert_finds_organ(volume: &Volume, hints: &[VolumeHints], options: &Options) {
    let expected = ArrayD::from_shape_fn(&SHAPE[..], |index| Voxel::new(&index).is_in_organ());
    for (index, hints) in hints.iter().enumerate() {
        let mask = segment_volume(volume, hints, options).unwrap().mask;
        let jaccard = compute_jaccard(&mask, &expected);
        assert!(jaccard > 0.98, "Jaccard {jaccard} for hints {index} with {options:?}");
    }
}

#[track_caller]
fn assert_all_hints_find_organ(get_value: impl Fn(&Voxel) -> f32) {
    let volume = make_phantom(get_value);
    assert_finds_organ(&volume, &make_hints(&volume), &Options::default());
}

#[test]
fn air_and_padding_do_not_move_the_models() {
    assert_all_hints_find_organ(|voxel| voxel.get_ct(140.0, 15.0));
    assert_all_hints_find_organ(|voxel| voxel.get_ct(-60.0, 15.0));
    assert_all_hints_find_organ(|voxel| voxel.get_ct(140.0, 0.0));
    assert_all_hints_find_organ(|voxel| 1e-7 * voxel.get_ct(140.0, 15.0));
    assert_all_hints_find_organ(
        |v| if v.is_in_body(24) { v.get_ct(140.0, 15.0) } else { f32::MIN },
    );
}

#[test]
fn a_metal_voxel_does_not_move_the_models() {
    // In the organ and its scribble, in the box, and outside the box.
    for index in [[12, 30, 30], [12, 21, 23], [0, 32, 10]] {
        for metal in [3e4, f32::MAX] {
            assert_all_hints_find_organ(|v| {
                if v.index == index { metal } else { v.get_tissue(140.0, 15.0) }
            });
        }
    }
}

#[test]
fn an_unmarked_pocket_does_not_join_the_object() {
    assert_all_hints_find_organ(|voxel| voxel.get_pocket([12, 52, 20]));
    assert_all_hints_find_organ(|voxel| voxel.get_pocket([5, 23, 25]));
    let volume = make_phantom(|voxel| voxel.get_pocket([12, 26, 32]));
    for hints in make_hints(&volume) {
        let mask = segment_volume(&volume, &hints, &Options::default()).unwrap().mask;
        assert!(!mask[[12, 26, 32]] && mask[[12, 34, 32]], "a pocket within the object");
    }
}

#[test]
fn unmarked_bone_does_not_join_the_object() {
    assert_all_hints_find_organ(|voxel| match voxel.is_in_ball([voxel.index[0], 48, 40], 4) {
        true => 900.0 + 100.0 * voxel.noise,
        false => voxel.get_ct(140.0, 15.0),
    });
}

#[test]
fn every_appearance_ignores_air_and_its_models_reproduce_the_mask() {
    let volume = make_phantom(|voxel| voxel.get_ct(140.0, 15.0));
    let hints = make_hints(&volume);
    for appearance in [Appearance::Mixture, Appearance::Histogram, Appearance::Intensity] {
        let options = Options { appearance, ..Options::default() };
        assert_finds_organ(&volume, &hints[..3], &options);
        let models = Some(segment_volume(&volume, &hints[0], &options).unwrap().models);
        assert_finds_organ(&volume, &[VolumeHints { models, ..Default::default() }], &options);
    }
}

#[test]
fn expected_intensities_keep_their_scale_beside_outliers() {
    let volume = make_phantom(|v| if v.is_in_body(24) { v.get_ct(140.0, 15.0) } else { -1e9 });
    let models = Models::of_intensities(1, 140.0, 40.0).ok();
    for iterations in [None, Some(2)] {
        let hints = VolumeHints { models: models.clone(), ..Default::default() };
        assert_finds_organ(&volume, &[hints], &Options { iterations, ..Options::default() });
    }
}

#[test]
fn a_metal_voxel_does_not_hide_edges_from_the_metric() {
    let organ = ArrayD::from_shape_fn(&SHAPE[..], |index| Voxel::new(&index).is_in_organ());
    let [clean, with_metal] = [40.0, 1e6].map(|corner| {
        let volume =
            make_phantom(|v| if v.index == [0; 3] { corner } else { v.get_tissue(140.0, 5.0) });
        let mut functional = Functional::new(&SHAPE, &[1.0; 3]).unwrap();
        functional.add_length(1.0, &Metric::Edges(&volume), 6).unwrap();
        functional.evaluate(organ.view()).unwrap()
    });
    assert!((with_metal / clean - 1.0).abs() < 0.1, "{clean} and {with_metal}");
}

#[test]
fn constant_and_tiny_volumes_have_finite_results() {
    for shape in [[1, 1, 1], [1, 1, 9], [2, 2, 2], [9, 9, 9]] {
        for value in [0.0, f32::MAX] {
            let volume = Volume::new(ArrayD::from_elem(&shape[..], value)).unwrap();
            let hints = VolumeHints { bounds: Some(vec![0..5; 3]), ..Default::default() };
            let solution = segment_volume(&volume, &hints, &Options::default()).unwrap();
            assert!(solution.energy.is_finite());
        }
    }
}

/// The scans have no labels, so the reference is a threshold within the box.
#[test]
#[ignore = "needs COCUT_DATA"]
fn real_scans_match_a_threshold_with_and_without_outliers() {
    let directory = PathBuf::from(std::env::var_os("COCUT_DATA").expect("COCUT_DATA is set"));
    for (name, corners, intensities) in [
        ("CT_pitch.nii.gz", [44, 114, 28, 80, 154, 48], 80.0..f32::MAX),
        ("CT_AVM.nii.gz", [28, 38, 85, 75, 85, 115], 150.0..f32::MAX),
        ("anatomical.nii", [10, 20, 8, 23, 33, 20], f32::MIN..4500.0),
    ] {
        let scan = Volume::open(directory.join("volumes").join(name)).unwrap();
        let mut hints = VolumeHints::default();
        hints.set_box(&scan, &corners).unwrap();
        let in_box = hints.fixed_labels(scan.shape()).unwrap().mapv(|label| label.is_none());
        let expected = in_box & scan.values().mapv(|value| intensities.contains(&value));
        let mask = segment_volume(&scan, &hints, &Options::default()).unwrap().mask;

        let mut values = scan.values().to_owned();
        values.slice_mut(s![.., ..8, ..]).fill(-1e6);
        values[[2, 1, 0].map(|axis| corners[axis] as usize)] = 1e6;
        let corrupted = Volume::new(values).unwrap().with_spacing(scan.spacing()).unwrap();
        let other_mask = segment_volume(&corrupted, &hints, &Options::default()).unwrap().mask;
        let jaccards = [&expected, &other_mask].map(|other| compute_jaccard(&mask, other));
        println!("{name}: Jaccard with the threshold, and with outliers added: {jaccards:?}");
        assert!(jaccards[0] > 0.7 && jaccards[1] > 0.97, "{name}: {jaccards:?}");
    }
}
