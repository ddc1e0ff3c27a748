"""Pictures side by side, for people to look at."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

COLUMNS, CAPTION, GAP = 3, 14, 6


def strip(crops: np.ndarray, count: int) -> np.ndarray:
    """`count` evenly spaced crops in a row."""
    return np.hstack(list(crops[((np.arange(count) + 0.5) * len(crops) / count).astype(int)]))


def contact_sheet(strips: Mapping[str, np.ndarray]) -> np.ndarray:
    """Grey pictures, each under its caption."""
    largest = np.max([picture.shape for picture in strips.values()], axis=0)
    height, width = np.add(largest, (CAPTION + GAP, GAP)).tolist()
    columns = min(COLUMNS, len(strips))
    sheet = Image.new("L", (columns * width, -(-len(strips) // columns) * height), "white")
    for number, (caption, picture) in enumerate(strips.items()):
        tile = Image.new("L", (width - GAP, height - GAP), "white")
        ImageDraw.Draw(tile).text((0, 0), caption)
        tile.paste(Image.fromarray(picture), (0, CAPTION))
        sheet.paste(tile, (number % columns * width, number // columns * height))
    return np.asarray(sheet)


def write_picture(path: Path, picture: np.ndarray) -> None:
    Image.fromarray(picture).save(path, "PNG")
