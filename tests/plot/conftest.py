import pytest
from matplotlib.figure import Figure


@pytest.fixture
def ax():
    """Axes that must end with both labels, and render."""
    figure = Figure(layout="constrained", dpi=40)
    axes = figure.subplots()
    yield axes
    assert axes.get_xlabel()
    assert axes.get_ylabel()
    figure.draw_without_rendering()
