"""Building blocks for reports: findings, then titled sections that hold text, tables and plots.

    table = Table("Errors", ["Species", "EER"], [["print", Percent(0.031, (0.02, 0.05))]])
    plot = det_plot("DET", {"print": metrics.error_curve(bonafide, attack, CURVE_POINTS)})
    sections = [ReportSection("Results", ["A paragraph.", table, plot])]
    report = Report("My study", sections, ["It misses 3% of prints."], {"Data": "prints.csv"})
    report.print()                    # text and tables, on standard output
    report.write_html("report.html")  # one self-contained file
    report.export("out")              # tables as CSV, Markdown, LaTeX; plots as PDF, SVG, PNG

All text is shown as it is, in every format. Matplotlib loads when the first plot is made.
"""

from faceproof.report.logged import logged_warnings
from faceproof.report.page import (
    Block,
    Report,
    ReportSection,
    describe_options,
    require_report_file,
)
from faceproof.report.plots import (
    CURVE_POINTS,
    Plot,
    det_plot,
    distribution_plot,
    require_plots,
    roc_plot,
)
from faceproof.report.tables import Cell, Percent, Table, Thumbnail, percent, plain_percent

__all__ = [
    "CURVE_POINTS",
    "Block",
    "Cell",
    "Percent",
    "Plot",
    "Report",
    "ReportSection",
    "Table",
    "Thumbnail",
    "describe_options",
    "det_plot",
    "distribution_plot",
    "logged_warnings",
    "percent",
    "plain_percent",
    "require_plots",
    "require_report_file",
    "roc_plot",
]
