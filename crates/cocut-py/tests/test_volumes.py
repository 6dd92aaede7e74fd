"""Volumes keep their spacing and orientation, in whichever form they are passed."""

import cocut
import nibabel
import numpy as np
import pytest
import SimpleITK
from PIL import Image

SHAPE = (12, 24, 28)
SPACING = (0.5, 1.0, 4.0)
BOX = (2, 2, 1, 20, 20, 10)
AFFINE = nibabel.affines.from_matvec(np.diag(SPACING) * [-1, 1, 1], [30, -20, 5])
LOADERS = [str, nibabel.load, SimpleITK.ReadImage]


def make_ellipsoid(shape, center, radii):
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - center) / radii
    return np.square(offsets).sum(axis=-1) < 1


def get_jaccard(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


@pytest.fixture
def scan(random, tmp_path, monkeypatch):
    """Writes scan.nii, with an off-center organ. Returns its values and the mask of the organ."""
    monkeypatch.chdir(tmp_path)
    organ = make_ellipsoid(SHAPE, (5, 9, 8), (3, 6, 5))
    values = (300 * organ + random.normal(0, 90, SHAPE)).astype(np.int16)
    nibabel.Nifti1Image(values.T, AFFINE).to_filename("scan.nii")
    return values, organ


@pytest.fixture
def seeds():
    labels = np.zeros(SHAPE, np.uint8)
    labels[4:7, 7:12, 6:11], labels[:, :, 18:] = 1, 2
    return labels


def write_reoriented(labels, path):
    """Writes the labels with permuted and mirrored axes, at the same world coordinates."""
    image = nibabel.Nifti1Image(labels.T, AFFINE)
    image.as_reoriented([[1, -1], [2, 1], [0, -1]]).to_filename(path)


def test_image_objects_use_their_spacing_and_axis_order(scan):
    expected = cocut.segment("scan.nii", BOX)
    assert expected.energy != cocut.segment(scan[0], BOX).energy
    from_simpleitk = cocut.segment(SimpleITK.ReadImage("scan.nii"), BOX)
    from_nibabel = cocut.segment(nibabel.load("scan.nii"), BOX)
    assert from_simpleitk.energy == from_nibabel.energy == expected.energy
    assert np.array_equal(from_simpleitk.mask, expected.mask)
    assert np.array_equal(from_nibabel.mask, expected.mask.T)


@pytest.mark.parametrize("load", LOADERS)
def test_the_spacing_argument_overrides_the_image(scan, load):
    expected = cocut.segment(scan[0], BOX, spacing=(2, 1, 1))
    assert cocut.segment(load("scan.nii"), BOX, spacing=(2, 1, 1)).energy == expected.energy


@pytest.mark.parametrize("load_scan", LOADERS)
@pytest.mark.parametrize("load_labels", LOADERS)
def test_scribbles_and_masks_are_reoriented(scan, seeds, load_scan, load_labels):
    values, organ = scan
    write_reoriented(seeds, "seeds.nii")
    result = cocut.segment(load_scan("scan.nii"), scribbles=load_labels("seeds.nii"))
    assert result.energy == cocut.segment(values, scribbles=seeds, spacing=SPACING).energy

    nibabel.Nifti1Image(organ.T.astype(np.uint8), AFFINE).to_filename("mask.nii")
    write_reoriented(organ.astype(np.uint8), "truth.nii")
    assert cocut.score(load_scan("mask.nii"), load_labels("truth.nii")) == cocut.Score(0, 1)


@pytest.mark.parametrize("load", LOADERS)
def test_scribbles_at_other_coordinates_are_rejected(scan, seeds, load):
    shifted = AFFINE + nibabel.affines.from_matvec(np.zeros((3, 3)), [0, 7.5, 0])
    shifted[3, 3] = 1
    nibabel.Nifti1Image(seeds.T, shifted).to_filename("seeds.nii")
    with pytest.raises(ValueError, match="coincide"):
        cocut.segment(load("scan.nii"), scribbles=load("seeds.nii"))


@pytest.mark.parametrize("extra_axes", [(), (1,)])
def test_arrays_beside_a_nibabel_image_have_its_shape(scan, seeds, extra_axes):
    values, organ = scan
    shape = SHAPE[::-1] + extra_axes
    image = nibabel.Nifti1Image(values.T.reshape(shape), AFFINE)
    mask = cocut.segment(image, scribbles=seeds.T.reshape(shape)).mask
    assert np.array_equal(mask, cocut.segment("scan.nii", scribbles=seeds).mask.T.reshape(shape))
    truth = nibabel.Nifti1Image(organ.T.astype(np.uint8), AFFINE)
    assert cocut.score(mask, truth).jaccard == get_jaccard(mask.reshape(SHAPE[::-1]), organ.T) > 0.8


def test_nibabel_units_and_value_scaling_match_the_file(scan, seeds):
    image = nibabel.Nifti1Image(scan[0].T * 0.37 + 11, np.diag([1e3, 1e3, 1e3, 1]) @ AFFINE)
    image.set_data_dtype(np.int16)
    image.header.set_xyzt_units("micron")
    image.to_filename("microns.nii")
    labels = nibabel.Nifti1Image(seeds.T, image.affine, image.header, dtype=np.uint8)
    labels.to_filename("seeds.nii")
    in_millimeters = nibabel.Nifti1Image(seeds.T, AFFINE)
    in_millimeters.header.set_xyzt_units("mm")
    options = {"expected": (120, 11), "length": 1e-6}
    expected = cocut.segment("microns.nii", scribbles="seeds.nii", **options)
    for scribbles in ("seeds.nii", labels, in_millimeters, SimpleITK.ReadImage("seeds.nii")):
        result = cocut.segment(nibabel.load("microns.nii"), scribbles=scribbles, **options)
        assert np.array_equal(result.mask.T, expected.mask)
        assert result.energy == pytest.approx(expected.energy)
    assert cocut.score(labels, in_millimeters) == cocut.score(in_millimeters, labels)


def test_simpleitk_slices_and_photos(scan, photos):
    values = scan[0][5]
    image = SimpleITK.GetImageFromArray(values)
    image.SetSpacing((1, 3))
    box = (1, 1, 20, 20)
    assert cocut.segment(image, box).energy == cocut.segment(values, box, spacing=(1, 3)).energy
    box = (15, 10, 105, 85)
    from_file = cocut.segment("a.png", box, features="color")
    photo = SimpleITK.ReadImage("a.png")
    assert cocut.segment(photo, box, features="color").energy == from_file.energy


def test_images_with_several_volumes_are_rejected():
    values = np.zeros((6, 6, 6, 2), np.int16)
    with pytest.raises(ValueError, match="several volumes"):
        cocut.segment(nibabel.Nifti1Image(values, AFFINE), BOX)
    with pytest.raises(ValueError, match="2 components"):
        cocut.segment(SimpleITK.GetImageFromArray(values, isVector=True), BOX)


def test_every_page_of_a_stack_is_scored(scan):
    organ = scan[1]
    pages = [Image.fromarray(page * np.uint8(255)) for page in organ]
    pages[0].save("truth.tif", save_all=True, append_images=pages[1:])
    assert cocut.score(organ, "truth.tif") == cocut.Score(0, 1)
    assert cocut.score(np.zeros(SHAPE), "truth.tif").jaccard == 0


@pytest.mark.parametrize("outlier", ["air", "padding", "metal"])
def test_outliers_do_not_move_a_ct_segmentation(random, outlier):
    shape = (32, 64, 64)
    organ = make_ellipsoid(shape, (16, 32, 32), (7, 11, 11))
    values = 40 + 100 * organ + random.normal(0, 12, shape)
    if outlier == "metal":
        values[2, 5, 5] = 30000
    else:
        values[~make_ellipsoid(shape, (16, 32, 32), (1e9, 27, 27))] = -1000
    if outlier == "padding":
        values[~make_ellipsoid(shape, (16, 32, 32), (1e9, 32, 32))] = -3024
    labels = np.zeros(shape, np.uint8)
    labels[16, 32, 26:38], labels[16, 14, 24:40] = 1, 2
    for hints in ({"box": (17, 17, 6, 47, 47, 26)}, {"scribbles": labels}):
        assert get_jaccard(cocut.segment(values.astype(np.int16), **hints).mask, organ) > 0.9
