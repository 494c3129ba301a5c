import re
import sys
from pathlib import Path
from types import ModuleType

import matplotlib as mpl
import pytest

from geoclust.metric import registry

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if CODE.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_of_a_page_runs_and_prints_what_it_says(page, tmp_path, monkeypatch, capsys):
    """A comment ``# prints TEXT`` promises that TEXT appears in its block's output."""
    mpl.use("Agg")
    module = ModuleType("page")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "page", module)
    monkeypatch.setattr(registry, "_registered", {})
    for block in CODE.findall(page.read_text("utf-8")):
        exec(compile(block, page.name, "exec"), vars(module))
        output = capsys.readouterr().out
        for promised in re.findall(r"# prints (.*)", block):
            assert promised in output
