"""Redraw the gallery's pictures by running the scripts on its page: all, or those named."""

import re
import sys
from contextlib import chdir
from pathlib import Path

import matplotlib.pyplot as plt

FOLDER = Path(__file__).resolve().parent
PAGE = FOLDER.with_suffix(".md").read_text()
SCRIPTS = dict(re.findall(r"\(gallery/(\w+)\.png\).*?```python\n(.*?)```", PAGE, re.DOTALL))


def draw(name: str, folder: Path) -> dict[str, object]:
    """Run a script, which saves ``name``.png in ``folder``, and return its variables."""
    variables: dict[str, object] = {}
    with chdir(folder):
        exec(SCRIPTS[name], variables)
    plt.close("all")
    return variables


if __name__ == "__main__":
    for name in sys.argv[1:] or SCRIPTS:
        draw(name, FOLDER)
