"""Building blocks for reports: a page of titled sections that hold text, tables and plots.

    table = Table("Errors", ["Species", "EER"], [["print", Percent(0.031, (0.02, 0.05))]])
    plot = det_plot("DET", {"print": metrics.error_curve(bonafide, attack, CURVE_POINTS)})
    page = Report("My study", [ReportSection("Results", ["A paragraph.", table, plot])])
    page.print()                          # text and tables, on standard output
    page.write_html(Path("report.html"))  # one self-contained file
    page.export(Path("out"))              # tables as CSV, Markdown, LaTeX; plots as PDF, SVG, PNG

All text is shown as it is, in every format. Matplotlib loads when the first plot is made.
"""

from faceproof.report.page import Report, ReportSection, require_report_file
from faceproof.report.plots import (
    CURVE_POINTS,
    Plot,
    blank_plot,
    det_plot,
    distribution_plot,
    literal,
    require_plots,
    roc_plot,
)
from faceproof.report.tables import Cell, Percent, Table, Thumbnail

__all__ = [
    "CURVE_POINTS",
    "Cell",
    "Percent",
    "Plot",
    "Report",
    "ReportSection",
    "Table",
    "Thumbnail",
    "blank_plot",
    "det_plot",
    "distribution_plot",
    "literal",
    "require_plots",
    "require_report_file",
    "roc_plot",
]
