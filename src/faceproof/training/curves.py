"""Loss curves, as a table and a picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from faceproof.datasets.manifest import write_manifest

CURVE_TABLE, CURVE_PICTURE = "curves.csv", "curves.png"
MEASURES = ("train_loss", "val_loss", "val_eer", "val_worst_eer")


def write_curves(history: Sequence[dict[str, float]], folder: Path) -> None:
    """`history` has a row an epoch. The table comes last, so it marks a finished run."""
    figure = Figure((9, 3.5), layout="constrained")
    losses, errors = figure.subplots(1, 2, sharex=True)
    for name, axes in zip(MEASURES, (losses, losses, errors, errors), strict=True):
        axes.plot(
            [row["epoch"] for row in history], [row[name] for row in history], ".-", label=name
        )
        axes.set_xlabel("epoch")
        axes.legend()
    losses.set_yscale("log")
    losses.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.savefig(folder / CURVE_PICTURE)
    write_manifest(folder / CURVE_TABLE, ["epoch", *MEASURES], history)
