"""DET, ROC and score distribution plots."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from faceproof.errors import require_extra
from faceproof.files import replacing
from faceproof.metrics import Curve
from faceproof.report.tables import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CURVE_POINTS = 900
PLOT_SUFFIXES = (".pdf", ".svg", ".png")
# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
DET_TICKS = (1e-5, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95)
LONGEST_LABEL = 48
HISTOGRAM_BINS = 50

_probit = np.vectorize(NormalDist().inv_cdf, otypes=[float])


@dataclass(frozen=True)
class Plot:
    """Any Matplotlib figure, with its caption."""

    title: str
    figure: "Figure"
    note: str = ""

    def render(self, file_format: str) -> bytes:
        from matplotlib import rc_context

        buffer = io.BytesIO()
        # Text stays text in SVG, so the viewer's fonts supply scripts that Matplotlib's lack.
        with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}), warnings.catch_warnings():
            if file_format == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing")
            self.figure.savefig(buffer, format=file_format, dpi=200)
        return buffer.getvalue()

    def write(self, path: Path) -> None:
        """Save in the format that the suffix names."""
        with replacing(path) as temporary:
            temporary.write_bytes(self.render(path.suffix.removeprefix(".")))


def require_plots() -> None:
    require_extra("report", "matplotlib")


def blank_plot(
    title: str, x_label: str = "", y_label: str = "", note: str = ""
) -> tuple[Plot, "Axes"]:
    """A plot in the reports' style and its axes. Pass users' text through `literal`."""
    require_plots()
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.4, 4.6), layout="constrained")
    axes = figure.add_subplot(xlabel=literal(x_label), ylabel=literal(y_label))
    axes.set_prop_cycle(
        color=COLOURS * len(DASHES), linestyle=[dash for dash in DASHES for _ in COLOURS]
    )
    axes.grid(color="0.9")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return Plot(title, figure, note), axes


def literal(text: str) -> str:
    """A label that Matplotlib draws as it is, not as a formula, shortened from the left."""
    text = shown(text)
    return (text if len(text) <= LONGEST_LABEL else f"…{text[-LONGEST_LABEL:]}").replace("$", r"\$")


def det_plot(
    title: str, curves: Mapping[str, Curve], names: tuple[str, str] = ("APCER", "BPCER")
) -> Plot:
    """Both error rates on normal deviate scales. `names` are those of the x and y rates."""
    note = "Lower left is better. A rate of zero is drawn on the edge."
    plot, axes = blank_plot(title, f"{names[0]} (%)", f"{names[1]} (%)", note)
    rates = np.concatenate([rate for c in curves.values() for rate in (c.apcer, c.bpcer)])
    smallest = rates[rates > 0].min(initial=0.01)
    lowest = max((tick for tick in DET_TICKS if tick < smallest), default=DET_TICKS[0])
    ticks = [tick for tick in DET_TICKS if tick >= lowest]

    def scaled(rate: ArrayLike) -> Any:
        return _probit(np.clip(rate, lowest, 0.999))

    lines = [axes.plot(scaled(c.apcer), scaled(c.bpcer))[0] for c in curves.values()]
    limits = (scaled(lowest) - 0.05, scaled(ticks[-1]))
    axes.plot(limits, limits, color="0.75", linestyle=":", linewidth=1, zorder=1)
    labels = [f"{100 * tick:g}" for tick in ticks]
    axes.set_xticks(scaled(ticks), labels)
    axes.set_yticks(scaled(ticks), labels)
    axes.set(xlim=limits, ylim=limits)
    _legend(axes, lines, curves, "upper right")
    return plot


def roc_plot(
    title: str, curves: Mapping[str, Curve], names: tuple[str, str] = ("APCER", "BPCER")
) -> Plot:
    """Bona fide samples that pass against attacks that pass."""
    note = "Upper left is better."
    plot, axes = blank_plot(title, f"{names[0]} (%)", f"100 - {names[1]} (%)", note)
    lines = [axes.plot(100 * c.apcer, 100 * (1 - c.bpcer))[0] for c in curves.values()]
    axes.set(xlim=(-1, 101), ylim=(-1, 101))
    _legend(axes, lines, curves, "lower right")
    return plot


def distribution_plot(
    title: str,
    scores: Mapping[str, ArrayLike],
    threshold: float | None = None,
    x_label: str = "Score",
) -> Plot:
    """A histogram of each group's finite scores, the first one filled."""
    note = "" if threshold is None else "The dashed line is the threshold."
    plot, axes = blank_plot(title, x_label, "Share of the group (%)", note)
    arrays = [np.asarray(values, dtype=float) for values in scores.values()]
    arrays = [values[np.isfinite(values)] for values in arrays]
    edges = np.histogram_bin_edges(np.concatenate(arrays), HISTOGRAM_BINS)
    steps = [
        axes.stairs(
            100 * np.histogram(values, edges)[0] / max(values.size, 1),
            edges,
            color=COLOURS[index % len(COLOURS)],
            linestyle=DASHES[index // len(COLOURS) % len(DASHES)],
            fill=index == 0,
            alpha=1 if index else 0.35,
            linewidth=1.4,
        )
        for index, values in enumerate(arrays)
    ]
    if threshold is not None:
        axes.axvline(threshold, color="0.2", linestyle="--", linewidth=1)
    _legend(axes, steps, scores, "best")
    return plot


def _legend(axes: "Axes", handles: list[Any], names: Mapping[str, object], place: Any) -> None:
    # Matplotlib hides a label that starts with an underscore; the space prevents that.
    labels = [f" {literal(name)}" for name in names]
    axes.legend(handles, labels, loc=place, fontsize="small").set_in_layout(False)
