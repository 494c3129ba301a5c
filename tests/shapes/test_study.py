import runpy
from pathlib import Path

import numpy as np

STUDY = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/shape_study.py"))


def test_an_estimate_has_students_interval_and_counts_the_failures():
    # The standard error of (0, 1) is 1/2, and t = 12.706 for one degree of freedom.
    assert STUDY["estimate"](np.array([0, 1, np.nan])) == "0.500 ± 6.353 (1 failed)"
    assert STUDY["estimate"](np.array([np.nan, np.nan])) == "(2 failed)"


def test_two_samples_of_the_study_run_and_only_taylor_fits_fail():
    results = STUDY["run"](samples=2)
    assert len(results) == 3 * (3 * 2 * 6 + 1)
    for (_, method), scores in results.items():
        assert "taylor" in method or np.isfinite(scores).all()
    assert "With the exact solver, 0 of 108 fits failed." in STUDY["report"](results)
