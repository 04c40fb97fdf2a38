"""DET, ROC and score distribution plots."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from faceproof.errors import require_extra
from faceproof.files import replacing
from faceproof.metrics import Curve, Scores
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
WIDTH_INCHES, AXES_HEIGHT_INCHES, LEGEND_LINE_INCHES = 5.4, 4.0, 0.18
LEGEND_LINE_LENGTH = 54
MAX_LABEL_LENGTH = 240
MIN_BINS, MAX_BINS = 12, 50
# A score this many times the width of the scores' bulk away from it is off the histogram's axis.
OUTLIER_WIDTHS = 3
MIN_SCORES_FOR_A_BULK = 5

_probit = np.vectorize(NormalDist().inv_cdf, otypes=[float])


@dataclass(frozen=True)
class Plot:
    """A Matplotlib figure with its caption. `series` has the artist that draws each name."""

    title: str
    figure: "Figure"
    series: Mapping[str, Any]
    note: str = ""

    def __post_init__(self) -> None:
        self.restyle({name: index for index, name in enumerate(self.series)})

    def restyle(self, styles: Mapping[str, int]) -> None:
        """Give each series its numbered colour and dash, and a legend under the axes."""
        for name, artist in self.series.items():
            dash, colour = divmod(styles[name], len(COLOURS))
            artist.set(color=COLOURS[colour], linestyle=DASHES[dash % len(DASHES)])
        labels = list(map(_legend_label, self.series))
        # A column's line sample takes the room of about six letters.
        columns = max(1, (LEGEND_LINE_LENGTH + 6) // (max(map(len, labels), default=0) + 6))
        lines = sum(label.count("\n") + 1 for label in labels) / columns
        self.figure.set_figheight(AXES_HEIGHT_INCHES + LEGEND_LINE_INCHES * (np.ceil(lines) + 1))
        self.figure.legends.clear()
        self.figure.legend(
            list(self.series.values()), labels,
            loc="outside lower center", ncols=columns, fontsize="small", frameon=False,
        )  # fmt: skip

    def render(self, file_format: str) -> bytes:
        from matplotlib import rc_context

        buffer = io.BytesIO()
        # Text stays text in SVG, so the viewer's fonts supply scripts that Matplotlib's lack.
        with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}), warnings.catch_warnings():
            if file_format == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing")
            # The tight box grows to hold a legend of wide letters.
            self.figure.savefig(buffer, format=file_format, dpi=200, bbox_inches="tight")
        return buffer.getvalue()

    def write(self, path: Path) -> None:
        """Save in the format that the suffix names."""
        with replacing(path) as temporary:
            temporary.write_bytes(self.render(path.suffix.removeprefix(".")))

    def is_own_export(self, path: Path) -> bool:
        return b"Matplotlib" in path.read_bytes()


def require_plots() -> None:
    require_extra("report", "matplotlib")


def harmonise_colours(plots: Sequence[Plot]) -> None:
    """Give a name one style in all plots, which no name that is drawn beside it has."""
    styles: dict[str, int] = {}
    for name in dict.fromkeys(name for plot in plots for name in plot.series):
        taken = {styles.get(other) for p in plots if name in p.series for other in p.series}
        styles[name] = next(style for style in count() if style not in taken)
    for plot in plots:
        plot.restyle(styles)


def det_plot(
    title: str,
    curves: Mapping[str, Curve],
    names: tuple[str, str] = ("APCER", "BPCER"),
    note: str = "",
) -> Plot:
    """Both error rates on normal deviate scales. `names` are those of the x and y rates."""
    figure, axes = _blank_figure(f"{names[0]} (%)", f"{names[1]} (%)")
    rates = np.concatenate([rate for c in curves.values() for rate in (c.apcer, c.bpcer)])
    smallest = rates[rates > 0].min(initial=0.01)
    lowest = max((tick for tick in DET_TICKS if tick < smallest), default=DET_TICKS[0])
    ticks = [tick for tick in DET_TICKS if tick >= lowest]

    def scaled(rate: ArrayLike) -> Any:
        return _probit(np.clip(rate, lowest, 0.999))

    lines = {name: axes.plot(scaled(c.apcer), scaled(c.bpcer))[0] for name, c in curves.items()}
    limits = (scaled(lowest) - 0.05, scaled(ticks[-1]))
    axes.plot(limits, limits, color="0.75", linestyle=":", linewidth=1, zorder=1)
    labels = [f"{100 * tick:g}" for tick in ticks]
    axes.set_xticks(scaled(ticks), labels)
    axes.set_yticks(scaled(ticks), labels)
    axes.set(xlim=limits, ylim=limits)
    note = f"Lower left is better. A rate of zero is drawn on the edge. {note}"
    return Plot(title, figure, lines, note.strip())


def roc_plot(
    title: str, curves: Mapping[str, Curve], names: tuple[str, str] = ("APCER", "BPCER")
) -> Plot:
    """Bona fide samples that pass against attacks that pass."""
    figure, axes = _blank_figure(f"{names[0]} (%)", f"100 - {names[1]} (%)")
    lines = {name: axes.plot(100 * c.apcer, 100 * (1 - c.bpcer))[0] for name, c in curves.items()}
    axes.set(xlim=(-1, 101), ylim=(-1, 101))
    return Plot(title, figure, lines, "Upper left is better.")


def distribution_plot(
    title: str,
    scores: Mapping[str, ArrayLike],
    threshold: float | None = None,
    x_label: str = "Score",
) -> Plot:
    """A histogram of each group's finite scores, the first one filled."""
    figure, axes = _blank_figure(x_label, "Share of the group (%)")
    arrays = [np.asarray(values, dtype=float) for values in scores.values()]
    arrays = [values[np.isfinite(values)] for values in arrays]
    edges = _bin_edges(arrays, threshold)
    steps = {
        name: axes.stairs(
            100 * np.histogram(values, edges)[0] / max(values.size, 1),
            edges,
            fill=index == 0,
            alpha=1 if index else 0.35,
            linewidth=1.4,
        )
        for index, (name, values) in enumerate(zip(scores, arrays, strict=True))
    }
    notes = []
    if threshold is not None:
        axes.axvline(threshold, color="0.2", linestyle="--", linewidth=1)
        notes.append("The upright dashed line is the threshold.")
    beyond = np.concatenate([v[(v < edges[0]) | (v > edges[-1])] for v in arrays])
    if beyond.size:
        ends = " to ".join(dict.fromkeys(f"{end:g}" for end in (beyond.min(), beyond.max())))
        notes.append(f"Values far off the axis, and not drawn: {beyond.size:,} ({ends}).")
    return Plot(title, figure, steps, " ".join(notes))


def _bin_edges(groups: Sequence[Scores], threshold: float | None) -> Scores:
    """Bins for all scores but far outliers, such as the -9999 that a tool writes for a failure."""
    # Each value counts once, so a placeholder is an outlier however often it was written.
    distinct = [np.unique(scores) for scores in groups]
    scores = np.unique(np.concatenate(distinct))
    bulks = [part for part in (scores, *distinct) if part.size >= MIN_SCORES_FOR_A_BULK]
    ends = [part[[part.size // 10 + 1, -(part.size // 10) - 2]] for part in bulks]
    if not ends and scores.size > 2:
        ends = [scores[[1, -2]]]
    bulk = np.concatenate([*(ends or [scores]), [] if threshold is None else [threshold]])
    if bulk.size and (reach := OUTLIER_WIDTHS * np.ptp(bulk)):
        scores = scores[(scores >= bulk.min() - reach) & (scores <= bulk.max() + reach)]
    low, high = scores[[0, -1]] if scores.size else (0.0, 1.0)
    # Floats cannot tell fifty steps apart between nearly equal scores.
    if high - low <= 1e-9 * max(abs(low), 1e-100):
        margin = 0.01 * max(abs(low), 1)
        low, high = low - margin, high + margin
    # Few scores in many bins would make a comb.
    bins = np.clip(2 * np.sqrt(np.median([len(group) for group in groups])), MIN_BINS, MAX_BINS)
    return np.linspace(low, high, int(bins) + 1)


def _blank_figure(x_label: str, y_label: str) -> tuple["Figure", "Axes"]:
    require_plots()
    from matplotlib.figure import Figure

    figure = Figure(figsize=(WIDTH_INCHES, AXES_HEIGHT_INCHES), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.grid(color="0.9")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _legend_label(name: str) -> str:
    """Wrapped, and drawn as it is: Matplotlib reads `$` as a formula and hides a leading `_`."""
    name = shown(name)
    if len(name) > MAX_LABEL_LENGTH:
        name = f"{name[: MAX_LABEL_LENGTH // 2]}…{name[-MAX_LABEL_LENGTH // 2 :]}"
    lines = textwrap.wrap(name, LEGEND_LINE_LENGTH)
    return "\n".join(f" {line}" for line in lines).replace("$", r"\$")
