import numpy as np
import pytest

from geonet_bench.results import read_fields, read_samples

SUITE = """
[[cases]]
family = ["cifar", "gmm2d"]
pairs = 1
solvers = [
    "geonet-auto", "geonet-operator", "geonet-paper", "geonet-er", "geonet-ge", "geonet-authors",
    "cross-fade", { solver = "geonet-operator", settings = { batch = 3 } },
]
[[cases]]
family = "warp"
pairs = 1
output = "64x64"
solvers = ["geonet-classical", { solver = "geonet-classical", settings = { enlarge = true } }]
[[cases]]
family = "product"
pairs = 1
input = "8x8x8"
solvers = ["geonet-paper", "geonet-authors"]
"""


def test_geonet_rows_carry_errors_models_and_samples_but_no_cifar_pixels(bench, tmp_path):
    y, x = np.mgrid[:32, :32]
    images = [128 + 60 * np.cos(x / 9 + k) * np.sin(y / 7 - k) for k in range(8)]
    records = [np.r_[0, np.tile(image.ravel(), 3)] for image in images]
    np.array(records, dtype=np.uint8).tofile(tmp_path / "test_batch.bin")
    run = bench(SUITE, cifar=tmp_path)
    key = ["family", "solver", "setting"]
    solves, worst = run.solves.set_index(key), run.errors.groupby(key)["l1"].max()

    for family in ("cifar", "gmm2d"):
        auto = solves.loc[family, "geonet-auto", "default"]
        assert worst[auto.name] < worst[family, "cross-fade", "default"] / 20
        assert auto["w2"] == pytest.approx(auto["true_w2"], rel=0.02)
        assert auto["route"] in ("network", "steps")
        assert solves.loc[family, "cross-fade", "default"]["route"] == ""
        assert 0 < auto["fastest_s"] <= auto["median_s"]
        assert 0 <= auto["waiting"] <= 1
        assert 0 < auto["reference_error"] < 1e-3
        alone, batched = (worst[family, "geonet-operator", s] for s in ("default", "batch=3"))
        assert batched == pytest.approx(alone, abs=1e-4)
    assert worst["warp"].max() < 0.02
    assert worst["warp"].nunique() == 2
    assert solves.loc[("gmm2d", "geonet-paper", "default"), "mass_error"] > 1e-6
    assert solves.loc[("gmm2d", "geonet-authors", "default"), "status"] == "unavailable"
    assert set(run.solves[run.solves["family"] == "product"]["status"]) == {"unsupported"}

    assert run.info.models["er-cifar"].families == ["cifar"]
    assert run.info.models["paper-gmm2d"].record["history"]
    assert {sample.family for sample in read_samples(run.folder)} == {"gmm2d", "warp", "product"}
    assert read_fields(run.folder).velocity.shape == (5, 2, 32, 32)


def test_without_cifar_its_rows_are_unavailable_and_one_line_says_why(bench, capsys):
    run = bench("[[cases]]\nfamily = ['cifar', 'warp']\npairs = 1\nsolvers = ['cross-fade']")
    assert list(run.solves["status"]) == ["unavailable", "ok"]
    assert capsys.readouterr().err.count("--cifar download") == 1
