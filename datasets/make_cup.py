"""Makes the `cup` sample from photographs that ship with scikit-image."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageOps
from skimage import data

DIRECTORY = Path(__file__).parent / "cup"
SUPERSAMPLING = 4
# The bounding boxes of the ellipses that outline the saucer and the cup in `data.coffee()`.
OUTLINES = [(78, 67, 479, 386), (173, 17, 409, 208)]


def extract_cup() -> Image.Image:
    """The object, on a transparent background."""
    photo = Image.fromarray(data.coffee())
    matte = Image.new("L", (photo.width * SUPERSAMPLING, photo.height * SUPERSAMPLING))
    for box in OUTLINES:
        ImageDraw.Draw(matte).ellipse([side * SUPERSAMPLING for side in box], fill=255)
    photo.putalpha(matte.reduce(SUPERSAMPLING))
    return photo.crop(matte.reduce(SUPERSAMPLING).getbbox())


def save_composite(
    name: str,
    background: Image.Image,
    size: tuple[int, int],
    scale: float,
    degrees: float,
    corner: tuple[int, int],
) -> None:
    """Saves the object over a background, and its ground-truth mask."""
    rotated = extract_cup().rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    layer = Image.new("RGBA", size)
    layer.paste(ImageOps.scale(rotated, scale), corner)
    photo = Image.alpha_composite(ImageOps.fit(background, size).convert("RGBA"), layer)
    photo.convert("RGB").save(DIRECTORY / "images" / f"{name}.jpg", quality=90)
    mask = layer.getchannel("A").convert("1", dither=Image.Dither.NONE)
    mask.save(DIRECTORY / "masks" / f"{name}.png")


def main() -> None:
    for kind in ("images", "masks"):
        (DIRECTORY / kind).mkdir(parents=True, exist_ok=True)
    lawn = ImageOps.colorize(Image.fromarray(data.grass()), "#0c2808", "#b4e070")
    sky = Image.fromarray(data.rocket()[:300])
    gravel = Image.fromarray(data.gravel())
    save_composite("grass", lawn, (480, 360), 0.66, 0, (170, 80))
    save_composite("gravel", gravel, (360, 360), 0.6, -10, (30, 50))
    save_composite("launch", sky, (540, 360), 0.56, 14, (280, 70))


if __name__ == "__main__":
    main()
