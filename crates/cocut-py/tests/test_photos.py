"""A photo or a mask gives one result as a path, a Pillow image or an array, and loses nothing."""

import pickle

import cocut
import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

BOX = (10, 10, 80, 80)
ORIENTATION_TAG = 0x0112
Y, X = np.mgrid[:90, :120]
DISC = (X - 45) ** 2 + (Y - 42) ** 2 < 600
ERASED = (abs(X - 45) < 6) & (abs(Y - 42) < 6)
ICC_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def segment_box(image):
    return cocut.segment(image, BOX, features="color")


def assert_same_segmentation(actual, expected):
    assert np.array_equal(actual.mask, expected.mask) and actual.energy == expected.energy


def get_visible_pixels(image):
    size = Image.open(image).size if isinstance(image, str) else image.size
    return cocut.cutout(image, np.ones(size[::-1], bool)).picture


@pytest.fixture
def disc_photo(random, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    colors = np.where(DISC[..., None], (200, 120, 20), (30, 60, 130))
    return (colors + random.integers(0, 40, colors.shape)).astype(np.uint8)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("extension", ["png", "tif"])
def test_exif_orientation_applies_to_pillow_images(disc_photo, orientation, extension):
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    labels = np.select([ERASED, Y < 3], [1, 2]).astype(np.uint8)
    painting = np.array([[0, 0, 0], [0, 255, 0], [255, 0, 0]], np.uint8)[labels]
    arrays = {"photo": disc_photo, "mask": DISC, "painting": painting, "labels": labels}
    paths = {name: f"{name}.{extension}" for name in arrays}
    for name, array in arrays.items():
        Image.fromarray(array).save(paths[name], exif=exif, dpi=(300, 150))
    images = {name: Image.open(path) for name, path in paths.items()}

    expected = cocut.cutout(paths["photo"], paths["mask"])
    actual = cocut.cutout(images["photo"], images["mask"])
    assert np.array_equal(actual.picture, expected.picture)
    assert actual.picture.shape[:2] == ((120, 90) if orientation > 4 else (90, 120))
    assert actual.dpi == pytest.approx(expected.dpi, rel=1e-3)
    expected = cocut.segment(paths["photo"], scribbles=paths["painting"], features="color")
    for scribbles in (images["painting"], images["labels"]):
        actual = cocut.segment(images["photo"], scribbles=scribbles, features="color")
        assert_same_segmentation(actual, expected)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("has_color_key", [False, True])
def test_pillow_modes_match_their_files(disc_photo, mode, has_color_key):
    rgba = np.dstack([disc_photo, np.where(ERASED, 0, 255).astype(np.uint8)])
    image = Image.fromarray(rgba if "A" in mode else disc_photo).convert(mode)
    is_keyed = has_color_key and "A" not in mode
    image.save("photo.png", **({"transparency": image.getpixel((0, 0))} if is_keyed else {}))
    expected = get_visible_pixels("photo.png")
    assert np.array_equal(get_visible_pixels(Image.open("photo.png")), expected)
    assert expected[0, 0, 3] == (0 if is_keyed else 255)


def test_padded_and_premultiplied_modes():
    padded = Image.new("RGBX", (1, 1), (10, 20, 30, 0))
    assert get_visible_pixels(padded).tolist() == [[[10, 20, 30, 255]]]
    premultiplied = Image.new("RGBa", (1, 1), (10, 20, 30, 51))
    assert get_visible_pixels(premultiplied).tolist() == [[[50, 100, 150, 51]]]


def test_a_palette_photo_is_restored_in_color(disc_photo):
    Image.fromarray(disc_photo[30:50, 10:40]).convert("P").save("photo.png")
    expected = cocut.restore("photo.png").picture
    assert np.array_equal(cocut.restore(Image.open("photo.png")).picture, expected)


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA", "L", "1"])
def test_masks_match_their_files(disc_photo, mode):
    # The object has the lower palette index.
    mask = Image.fromarray((~DISC).astype(np.uint8))
    mask.putpalette([255, 255, 255, 0, 0, 0])
    mask.convert(mode).save("mask.png")
    for form in ("mask.png", Image.open("mask.png")):
        assert cocut.score(form, DISC) == cocut.score(DISC, form) == cocut.Score(0, 1)


def test_signed_masks_are_thresholded_at_half_their_maximum():
    assert cocut.score([[-90.0, 0.9, 1.1, 2]], [[0, 0, 1, 1]]) == cocut.Score(0, 1)


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("u2", 1, 0),
        ("u2", 4, 0),
        ("u2", 16, 0),
        ("u2", 257, 0),
        ("u2", 2, 29000),
        ("f4", 1 / 255, 0),
        ("f4", 1, 0.25),
        ("f4", 0.01, -1),
    ],
)
def test_deep_arrays_match_their_files(disc_photo, dtype, scale, offset):
    samples = (disc_photo.astype(float) * scale + offset).astype(dtype)
    cv2.imwrite("deep.tif", samples[..., ::-1], [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    expected = segment_box("deep.tif")
    assert cocut.score(expected.mask, DISC).jaccard > 0.99
    for array in (samples, samples.astype(samples.dtype.newbyteorder())):
        assert_same_segmentation(segment_box(array), expected)


@pytest.mark.parametrize("brightest", [255, 256])
def test_uint16_has_no_threshold_at_256(disc_photo, brightest):
    samples = np.where(DISC, brightest, 200).astype(np.uint16)
    Image.fromarray(samples).save("deep.png")
    for image in (samples, "deep.png", Image.open("deep.png")):
        assert np.array_equal(segment_box(image).mask, DISC)
        assert np.array_equal(cocut.cutout(image, DISC).picture[..., 0], samples * DISC)


@pytest.mark.parametrize("form", [np.asarray, lambda image: image, lambda image: image.filename])
def test_erased_pixels_stay_erased(disc_photo, form):
    alpha = np.where(ERASED, 0, np.where(Y == 30, 100, 255)).astype(np.uint8)
    Image.fromarray(np.dstack([disc_photo, alpha])).save("erased.png")
    image = form(Image.open("erased.png"))
    for mask in (
        segment_box(image).mask,
        cocut.segment(image, BOX, ratio="area").mask,
        cocut.cosegment([image, disc_photo], "color").masks[0],
    ):
        assert mask.any() and not mask[ERASED].any()
    cutout = cocut.cutout(image, DISC).picture
    assert np.array_equal(cutout, np.dstack([disc_photo, alpha]) * (DISC & ~ERASED)[..., None])
    restored = cocut.restore(image, noise=3).picture
    assert np.array_equal(restored[..., 3], alpha) and not restored[ERASED].any()


EACH_PICTURE_FUNCTION = pytest.mark.parametrize(
    "make_picture",
    [
        lambda image: cocut.cutout(image, np.ones((30, 40), bool)),
        lambda image: cocut.restore(image, noise=3),
        lambda image: cocut.texture(image, (50, 40)),
        lambda image: cocut.stitch([image, image]),
    ],
    ids=["cutout", "restore", "texture", "stitch"],
)


@EACH_PICTURE_FUNCTION
def test_pictures_keep_the_profile_and_dpi(disc_photo, make_picture):
    Image.fromarray(disc_photo[:30, :40]).save(
        "tagged.png", icc_profile=ICC_PROFILE, dpi=(254, 508)
    )
    for image in ("tagged.png", Image.open("tagged.png")):
        result = pickle.loads(pickle.dumps(make_picture(image)))
        assert result.icc_profile == ICC_PROFILE and result.dpi == pytest.approx((254, 508))
    assert make_picture(disc_photo[:30, :40]).icc_profile is None


@EACH_PICTURE_FUNCTION
def test_pictures_keep_16_bit_samples(disc_photo, make_picture):
    samples = disc_photo[:30, :40] * np.uint16(16) + np.uint16(3)
    cv2.imwrite("deep.png", samples[..., ::-1])
    picture = make_picture(samples).picture
    assert picture.dtype == np.uint16
    assert picture[..., :3].mean() == pytest.approx(samples.mean(), rel=0.2)
    assert np.array_equal(picture, make_picture("deep.png").picture)


def test_float_arrays_are_restored_to_levels(disc_photo):
    crop = disc_photo[:30, :40]
    picture = cocut.restore(crop / 255).picture
    assert picture.dtype == np.uint8 and np.array_equal(picture, cocut.restore(crop).picture)


def test_results_pickled_without_metadata_still_load():
    result = cocut.restore(np.zeros((2, 2), np.uint8))
    del vars(result)["icc_profile"], vars(result)["dpi"]
    assert pickle.loads(pickle.dumps(result)).icc_profile is None


def test_black_scribbles_in_a_gray_pillow_image(disc_photo):
    Image.fromarray(np.where(DISC, 255, 0).astype(np.uint8)).save("scribbles.png")
    colors = {"object_color": (255, 255, 255), "background_color": (0, 0, 0)}
    for scribbles in ("scribbles.png", Image.open("scribbles.png")):
        result = cocut.segment(disc_photo, scribbles=scribbles, features="color", **colors)
        assert np.array_equal(result.mask, DISC)


def test_an_opencv_mask_is_rejected_as_scribbles(disc_photo):
    mask = np.where(DISC, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    for call in (
        lambda: cocut.segment(disc_photo, scribbles=Image.fromarray(mask)),
        lambda: cocut.segment(disc_photo[..., 0], scribbles=mask, volume=True),
        lambda: cocut.cosegment([disc_photo] * 2, scribbles={0: mask}),
    ):
        with pytest.raises(ValueError, match=r"3 at \[18, 41\].*cv2.grabCut.*box="):
            call()
