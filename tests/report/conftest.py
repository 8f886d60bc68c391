from unittest.mock import patch

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from geonet_bench import results
from geonet_bench.report.build import SECTIONS
from geonet_bench.report.document import Findings
from geonet_bench.report.plots import style
from geonet_bench.report.solves import load
from geonet_bench.results import TIMES, ErrorRow, ReferenceRow, RunInfo, SolveRow


class MadeUpRun:
    """A run folder whose errors and times the test chooses."""

    def __init__(self, folder):
        self.folder = folder
        for kind in (SolveRow, ErrorRow, ReferenceRow):
            results.append_rows(folder, kind, [])
        self.describe()

    def describe(self, **fields):
        limits = {"threads": 2, "seed": 0, "timeout_s": 60, "memory_gb": 4, "finished": True}
        names = {"suite": "made-up", "plan": "", "started": "", "commit": None}
        info = RunInfo(versions={}, hardware={}, **(limits | names | fields))
        results.write_info(self.folder, info)

    def add(self, solver, errors, seconds=1.0, family="gmm2d", shape="32x32", first=0, **columns):
        """Add a pair for each error, largest at t = 0.5; None stands for a solve with no frames."""
        defaults = {"setting": "default", "study": "accuracy", "output_shape": shape}
        key = {name: columns.pop(name, value) for name, value in defaults.items()}
        key |= {"solver": solver, "family": family, "input_shape": shape}
        times = np.broadcast_to(seconds, len(errors)).tolist()
        for pair, (error, time) in enumerate(zip(errors, times, strict=True), first):
            outcome = {"status": "crashed"} if error is None else {"status": "ok", "median_s": time}
            row = SolveRow(**key, pair=pair, **({"host": "a"} | outcome | columns))
            results.append_rows(self.folder, SolveRow, [row])
            if error is not None:
                l1 = {t: error * 4 * t * (1 - t) for t in TIMES}
                rows = [
                    ErrorRow(**key, pair=pair, t=t, l1=e, l1_clipped=e, l2_squared=e**2)
                    for t, e in l1.items()
                ]
                results.append_rows(self.folder, ErrorRow, rows)

    def sample(self, solver, family="gmm2d", shape=(8, 8)):
        frames = np.random.default_rng(len(solver)).random((len(TIMES), *shape))
        grid = results.shape_text(shape)
        sample = results.Sample(solver, "default", family, 0, grid, grid, frames / frames[0].sum())
        results.write_sample(self.folder, sample)

    def blocks(self, section, focus=None):
        """Return a section's parts, with no time spent on drawing."""
        with patch.object(style, "FigureCanvasAgg", _Undrawn), patch.object(Figure, "savefig"):
            return list(SECTIONS[section](load(self.folder, focus)))

    def table(self, section, name, *columns, focus=None):
        """Return these columns of a table as rows of text."""
        [table] = (b for b in self.blocks(section, focus) if getattr(b, "name", "") == name)
        return [tuple(map(str, row)) for row in table.cells[list(columns)].to_numpy()]

    def said(self, section="Answers", focus=None):
        found = (block for block in self.blocks(section, focus) if isinstance(block, Findings))
        return " ".join(sentence for findings in found for sentence in findings.sentences)


class _Undrawn(FigureCanvasAgg):
    def draw(self):
        self.renderer = self.get_renderer()


@pytest.fixture
def run(tmp_path):
    return MadeUpRun(tmp_path)
