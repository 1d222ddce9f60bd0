"""Pages of text and boxes, filled from the top down. Lengths are in points."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.backends.backend_pdf import PdfPages, RendererPdf
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path as Outline
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from occcam.core.files import private_file
from occcam.core.fonts import font_for

MARGIN, LINE = 42, 13
INK, FAINT, RULE = "#1d2733", "#5d6975", "#c9cfd6"
PAPER_SIZES = {"a4": (595.28, 841.89), "letter": (612.0, 792.0)}
_LETTER_COUNTRIES = re.compile(r"_(BZ|CA|CL|CO|CR|GT|MX|NI|PA|PH|PR|SV|US|VE)\b")
_PICTURE_DPI = 150


def local_paper() -> str:
    """The paper size of the user's locale."""
    locale = next(filter(None, map(os.getenv, ("LC_ALL", "LC_PAPER", "LANG"))), "")
    return "letter" if _LETTER_COUNTRIES.search(locale) else "a4"


class Style(NamedTuple):
    size: float = 8
    colour: str = INK
    bold: bool = False


class Pages:
    """A document being written. Without a height it is one page, as long as its contents."""

    def __init__(self, width: float, height: float | None) -> None:
        self.left, self.right = MARGIN, width - MARGIN
        self.on_new_page: Callable[[], None] = lambda: None
        """Repeats the heading of a table that goes on."""
        self._width, self._height = width, height
        self._pages = [_Page()]
        self._y: float = MARGIN

    def down(self, lines: float = 1) -> None:
        self._y += lines * LINE

    def need(self, lines: float) -> None:
        """Start a new page unless this one has room for so many lines."""
        if self._height and self._y + lines * LINE > self._height - MARGIN - LINE:
            self._pages.append(_Page())
            self._y = MARGIN
            self.on_new_page()

    def text(
        self, x: float, words: str, style: Style, *, align: float = 0, widest: float = 1e9
    ) -> None:
        """Write on the current line. `align` is the share of the words that lies left of x."""
        if words:
            words, font, width = _fitted(words, style.size, style.bold, widest)
            place = (x - align * width, self._y + 0.72 * LINE)
            self._pages[-1].texts.append((*place, words, font, style.colour))

    def boxes(
        self, edges: Iterable[tuple[float, float]], colour: str, top: float, bottom: float, z: int
    ) -> None:
        """Fill between each left and right edge. `top` and `bottom` are in lines from here."""
        top, bottom = self._y + top * LINE, self._y + bottom * LINE
        corners = self._pages[-1].corners[z, colour]
        for left, right in edges:
            corners += (left, top), (right, top), (right, bottom), (left, bottom), (left, top)

    def rule(self, colour: str = RULE) -> None:
        self.boxes([(self.left, self.right)], colour, -0.02, 0.02, z=9)

    def save(self, path: Path, kind: str, footer: str) -> None:
        """Write a file in the format `kind`, with the footer on each page."""
        height = self._height or self._y + MARGIN + LINE
        pages, self._pages, self._y = self._pages, [], height - MARGIN
        for number, page in enumerate(pages, start=1):
            self._pages.append(page)
            self.text(self.left, footer, Style(7, FAINT), widest=self.right - self.left - 70)
            if self._height:
                self.text(self.right, f"Page {number} of {len(pages)}", Style(7, FAINT), align=1)
        figure = Figure((self._width / 72, height / 72))
        with matplotlib.style.context("default"), private_file(path) as draft, ExitStack() as stack:
            file = stack.enter_context(PdfPages(draft)) if kind == "pdf" else draft
            drawn: dict[tuple[str, FontProperties], bytes] = {}
            for page in pages:
                page.drawn = drawn
                figure.add_artist(page)
                figure.savefig(file, format=kind, dpi=_PICTURE_DPI)
                page.remove()


class _Page(Artist):
    """Draws straight on the renderer: an artist for each cell takes ten times as long."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[tuple[float, float, str, FontProperties, str]] = []
        self.corners: dict[tuple[int, str], list[tuple[float, float]]] = defaultdict(list)
        self.drawn: dict[tuple[str, FontProperties], bytes] = {}
        """The PDF operators of each text and font so far, which the pages of one file share."""

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.figure, Figure)
        scale, height = self.figure.dpi / 72, self.figure.bbox.height
        from_top = Affine2D().scale(scale, -scale).translate(0, height)
        pen = renderer.new_gc()
        pen.set_linewidth(0)
        pen.set_snap(False)  # or a thin box would vanish
        box = [Outline.MOVETO, *[Outline.LINETO] * 3, Outline.CLOSEPOLY]
        for (_, colour), corners in sorted(self.corners.items()):
            if corners:
                outline = Outline(corners, box * (len(corners) // len(box)))
                renderer.draw_path(pen, outline, from_top, to_rgb(colour))
        for x, y, words, font, colour in self.texts:
            pen.set_foreground(colour)
            down = y * scale if renderer.flipy() else height - y * scale
            if isinstance(pdf := getattr(renderer, "_vector_renderer", None), RendererPdf):
                self._repeat_text(pdf, pen, x * scale, down, words, font)
            else:
                renderer.draw_text(pen, x * scale, down, words, font, 0)
        pen.restore()

    def _repeat_text(
        self,
        pdf: Any,
        pen: GraphicsContextBase,
        x: float,
        y: float,
        words: str,
        font: FontProperties,
    ) -> None:
        """Shaping is most of the work, and most texts recur, so each is shaped once and moved."""
        pdf.check_gc(pen, pen.get_rgb())
        file, key = pdf.file, (words, font)
        if key not in self.drawn:
            stream, file.currentstream = file.currentstream, io.BytesIO()
            pdf.draw_text(pen, 0, 0, words, font, 0)
            self.drawn[key], file.currentstream = file.currentstream.getvalue(), stream
        file.write(b"q 1 0 0 1 %.3f %.3f cm %b Q\n" % (x, y, self.drawn[key]))


@lru_cache(maxsize=8192)
def _fitted(
    words: str, size: float, bold: bool, widest: float
) -> tuple[str, FontProperties, float]:
    """The words, a font and their width. To fit, they are made smaller, and then cut short."""
    font = _font(font_for(words), size, bold)
    if (width := _width(words, font)) <= widest:
        return words, font, width
    font = _font(font_for(words), max(int(size * widest / width * 4) / 4, 0.75 * size), bold)
    kept, shown = len(words), words
    while (width := _width(shown, font)) > widest and kept:
        kept = min(kept - 1, int(kept * widest / width))
        shown = words[:kept].rstrip() + "…"
    return shown, font, width


def _width(words: str, font: FontProperties) -> float:
    return float(text_to_path.get_text_width_height_descent(words, font, ismath=False)[0])


@cache
def _font(file: Path, size: float, bold: bool) -> FontProperties:
    heavier = file.with_stem(f"{file.stem}-Bold")
    return FontProperties(fname=heavier if bold and heavier.exists() else file, size=size)
