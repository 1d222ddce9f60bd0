import shutil
import subprocess

import pytest
from matplotlib.ft2font import FT2Font

from occcam.core.fonts import font_for


def can_draw(text):
    return set(map(ord, text)) <= set(FT2Font(str(font_for(text))).get_charmap())


@pytest.mark.parametrize("name", ["O'Brien", "Zoë", "Ольга", "محمد", "-x:a=,\\é"])
def test_common_scripts_are_drawn_on_any_system(name):
    assert can_draw(name)


def test_an_installed_font_is_found_for_chinese():
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", ":lang=zh-cn"]):
        pytest.skip("no Chinese font is installed")
    assert can_draw("李明 Li")


def test_without_fontconfig_the_bundled_font_serves(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert can_draw("Åsa Þórs")
