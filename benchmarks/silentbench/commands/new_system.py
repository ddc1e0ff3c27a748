"""`bench new-system`."""

import re
from pathlib import Path

lazy from jinja2 import Template

from silentbench.errors import BenchError, checked_types
from silentbench.storage import write_text
lazy from silentbench.tasks.task import Task, find_task

CARD = """\
name: "{name}"
description: ""
# The leaderboard shows these two. Keep them true as the system grows.
licence: All rights reserved
training_data: none
accepts: [speech, vibration]
produces: text
python: {module}:System
# The constructor's keyword arguments. Change one for a run with system.answer=...
settings:
  answer: 你好
"""

TRAINED_CARD = """\
name: "{name}"
description: ""
# The leaderboard shows these two. Keep them true as the system grows.
licence: All rights reserved
training_data: The train split of the dataset that it is tested on.
accepts: {task.accepts}
produces: {task.produces}
python: {module}:System
# The constructor's keyword arguments. Change one for a run with system.epochs=...
settings: {{epochs: 8, batch: 8, rate: 0.002, workers: 2}}
inference_settings: [workers]
"""
TEMPLATE = Path(__file__).parent / "templates" / "system.py.jinja"

CODE = '''\
class System:
    def __init__(self, answer):
        """Load your model here."""
        self.answer = answer

    def predict(self, inputs):
        """Return one text for each input."""
        texts = []
        for item in inputs:
            # Both are float32 at 16 kHz. item.frames() and item.fps give the video itself.
            sound = item.audio() if item.kind == "speech" else item.pas(signals=1)[0]
            texts.append(self.answer if sound.any() else "")
        return texts
'''


@checked_types
def new_system(name: str, out: str | Path = ".", *, task: str | Task | None = None) -> Path:
    """Write a card and a class that run at once, and return the card's path.

    With `task`, the class is a small PyTorch system that trains for it.
    """
    wanted = find_task(task) if task else None
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise BenchError(f"'{name}' cannot name a file. Use letters, digits, dots and dashes.")
    # The suffix keeps a system from hiding a package of its name, which it may wrap.
    module = re.sub(r"\W", "_", name) + "_system"
    card, code = Path(out) / f"{name}.yaml", Path(out) / f"{module}.py"
    for path in (card, code):
        if path.exists():
            raise BenchError(f"{path} already exists. Choose another name.")
    write_text(code, _trainable(wanted) if wanted else CODE)
    write_text(
        card, (TRAINED_CARD if wanted else CARD).format(name=name, module=module, task=wanted)
    )
    return card


def _trainable(task: Task) -> str:
    template = Template(TEMPLATE.read_text("utf-8"), trim_blocks=True, keep_trailing_newline=True)
    return template.render(task=task)
