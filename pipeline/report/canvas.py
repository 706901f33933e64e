"""A matplotlib figure in which Hangul shows, and users' text is never read as mathematics."""

import importlib.util
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from pipeline.base.files import atomic_file

PADDING = 0.4


@cache
def _korean_font() -> str:
    # Only the package's font file is used: importing it would restyle the caller's own plots.
    spec = importlib.util.find_spec("koreanize_matplotlib")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("koreanize-matplotlib, which holds the Korean font, is not installed")
    font_manager.fontManager.addfont(Path(spec.origin).parent / "fonts" / "NanumGothic.ttf")
    return "NanumGothic"


@contextmanager
def canvas(path: Path, title: str, size: tuple[float, float] = (6, 4)) -> Iterator[Axes]:
    """Yield axes to draw on, and save them as the PNG file `path`."""
    style = {
        "font.family": ["DejaVu Sans", _korean_font()],
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an emoji in a label shows as a box
        figure = Figure(figsize=size, dpi=110)
        image = FigureCanvasAgg(figure)
        axes = figure.subplots()
        axes.set_title(title)
        yield axes
        # With a layout engine, `savefig` would measure all the text three times.
        figure.tight_layout(pad=PADDING)
        with atomic_file(path) as draft:
            image.print_png(draft, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
