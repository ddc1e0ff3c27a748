"""The README of a packed dataset, which the Hugging Face hub shows as its card."""

import re
from collections.abc import Mapping

import yaml

from silentbench.datasets.items import SPLITS, Dataset
from silentbench.datasets.packed import CHECKSUMS, Packed
from silentbench.media.audio import Seconds

CARD = """---
{header}---

# {name}

{origin}, packed for the benchmark silentbench. The licence is {licence}.

| split | items | speakers | minutes |
|---|---|---|---|
{splits}

{formats}

## Use

`manifest.csv` lists each item's file, transcript and split. In this folder:

```sh
sha256sum --check {checksums}
bench data check --data .
bench run --system SYSTEM --task TASK --data .
```

## How it was recorded

Only the authors know the following. They fill it in before they publish.

- Authors, and how to cite them:
- Source and licence of the speech, and the speakers' consent:
- Object, and its distance from the loudspeaker:
- Loudness at the object, in dB SPL:
- Camera, lens, light and room:
"""


def data_card(
    packed: Packed, dataset: Dataset, seconds: Mapping[str, Seconds], formats: Mapping[str, int]
) -> str:
    """`seconds` are by id, and `formats` count the videos of each size, depth and rate."""
    splits = [
        f"| {name} | {len(items):,} | {len({i.speaker for i in items} - {None}) or 'not given'} | "
        f"{sum(seconds[item.id] for item in items) / 60:.1f} |"
        for name in SPLITS
        if (items := dataset.split(name))
    ]
    kind = "Simulated video" if packed.simulation else "Recorded video" if formats else "Recordings"
    header = {"pretty_name": packed.name, "license": packed.licence.lower()}
    return CARD.format(
        header=yaml.safe_dump(header, allow_unicode=True),
        name=_as_text(packed.name),
        origin=f"{kind} of {'synthetic ' * packed.synthetic}speech",
        licence=_as_text(packed.licence),
        splits="\n".join(splits),
        formats="\n".join(f"- {count:,} of {format}" for format, count in formats.items()),
        checksums=CHECKSUMS,
    )


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~$]", r"\\\g<0>", " ".join(text.split()))
