from click.testing import CliRunner
from matplotlib.image import imread

from geoclust.cli import main


def test_the_demo_reports_its_three_jobs_and_saves_their_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = CliRunner().invoke(main, ["demo"], catch_exceptions=False).stdout
    for fact in (
        "30 scans as point sets, ARI 1.00",
        "from the true star",
        "from the true arrow",
        "patches as beta distributions",
        "13 with a standard error of zero",
        "ARI 0.69 Fisher–Rao",
        "ARI 0.43 Euclidean, raw",
    ):
        assert fact in printed
    assert imread(tmp_path / "geoclust-demo.png").shape[:2] == (700, 1300)


def test_a_picture_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    result = CliRunner().invoke(main, ["demo", "--plot", str(tmp_path / "absent" / "a.png")])
    assert (result.exit_code, result.stdout) == (2, "")
