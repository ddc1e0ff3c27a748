"""The settings of the simulator and of PAS. Changing a default raises the protocol version."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from silentbench.settings import Checked, flattened

NonNegative = Annotated[float, Field(ge=0)]
REFERENCE_LEVEL_DB = 80
# Frames are rendered to first order in the displacement, which holds up to about here.
MAX_SIMULATED_PIXELS = 0.1
FINEST_GRID = 32
Grid = Annotated[int, Field(ge=1, le=FINEST_GRID)]  # cells of optical flow along each side


class PasSettings(Checked):
    scales: Annotated[int, Field(ge=1, le=6)] = 3
    orientations: Annotated[int, Field(ge=2, le=8)] = 2
    region: Annotated[int, Field(ge=2)] = 8  # one signal from each square of this side
    percentile: Annotated[float, Field(ge=0, le=1)] = 0.8


class Object(Checked):
    name: Literal["chip-bag", "foam-cup", "plant", "tissue-box"] = "chip-bag"
    motion: NonNegative = 0.01  # pixels RMS under speech at 80 dB
    contrast: Annotated[float, Field(ge=0, le=1)] = 0.2  # the texture's deviation over its mean


class Room(Checked):
    level: Annotated[float, Field(ge=0, le=140)] = REFERENCE_LEVEL_DB  # of the speech, in dB SPL
    noise: Annotated[float, Field(ge=0, le=140)] = 50  # pink noise, in dB SPL
    reverberation: Annotated[float, Field(ge=0, le=5)] = 0.4  # seconds to fall by 60 dB
    direct: Annotated[float, Field(ge=-40, le=100)] = 10  # dB of direct over reverberant sound
    flicker: Annotated[float, Field(ge=0, le=1)] = 0.01  # the lamp's swing over its mean
    flicker_hz: NonNegative = 100
    drift: Annotated[float, Field(ge=0, le=MAX_SIMULATED_PIXELS)] = 0.005  # pixels RMS, below 2 Hz


class Camera(Checked):
    fps: Annotated[float, Field(ge=100, le=100_000)] = 16_000
    width: Annotated[int, Field(ge=8, le=1024)] = 128
    height: Annotated[int, Field(ge=8, le=1024)] = 128
    bits: Literal[8, 10, 12, 14, 16] = 8
    well: Annotated[float, Field(ge=100)] = 10_000  # electrons at white
    light: Annotated[float, Field(gt=0, le=1)] = 0.6  # the mean pixel's share of the well
    read_noise: NonNegative = 20  # electrons RMS
    exposure: Annotated[float, Field(gt=0, le=1)] = 0.9  # the shutter's share of a frame
    views: Annotated[int, Field(ge=1, le=8)] = 1  # synchronised cameras


class Condition(Checked):
    object: Object = Object()
    room: Room = Room()
    camera: Camera = Camera()

    @property
    def motion(self) -> float:
        """Pixels RMS at the room's level."""
        return self.object.motion * 10 ** ((self.room.level - REFERENCE_LEVEL_DB) / 20)

    @model_validator(mode="after")
    def _small_motion(self) -> Self:
        if self.motion > MAX_SIMULATED_PIXELS * 1.001:
            raise ValueError(
                f"the object would move {self.motion:.3g} pixel RMS, and the simulator holds up "
                f"to {MAX_SIMULATED_PIXELS}. Lower object.motion or room.level"
            )
        return self


# What `condition=NAME` stands for. docs/methods/simulator.md says how `strong` was chosen.
CONDITIONS = {
    "default": Condition(),
    "strong": Condition(
        object=Object(contrast=0.4),
        room=Room(level=100),
        camera=Camera(bits=12, well=100_000, light=0.4),
    ),
}


def condition_changes(simulation: dict[str, Any]) -> dict[str, Any]:
    """The fewest overrides that would set the simulator so."""

    def changes(name: str) -> dict[str, Any]:
        usual = dict(flattened(CONDITIONS[name].model_dump()))
        found = {
            key: value for key, value in flattened(simulation) if usual.get(key, value) != value
        }
        return found if name == "default" else {"condition": name} | found

    return min(map(changes, CONDITIONS), key=len)
