"""edge-train's HTML page."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import auc, roc_curve

from edge.report.page import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    WIDTH,
    drawable,
    drawing,
    picture,
    write_page,
)
from export.training.alerts import in_words
from export.training.classifiers import TABLE_III
from export.training.study import CHOSEN, Study

_DOTS: dict[str, dict[str, Any]] = {
    "paired": {"color": BLUE, "markersize": 4},
    "unpaired": {"color": GREY, "markersize": 7, "fillstyle": "none"},
}
_MOST_NAMED = 100  # speakers along an axis


def write_report(path: Path, source: str, summary: dict[str, Any], study: Study) -> None:
    with drawing():
        pictures = {"roc": picture(_roc(study)), "speakers": picture(_speakers(summary))}
        if summary["ranking"]:
            pictures["ranking"] = picture(_ranking(summary["ranking"]))
    write_page(
        path,
        Path(__file__).with_name("training.html"),
        source=source,
        chosen=CHOSEN,
        modes=list(study.outcomes),
        descriptions={name: classifier.description for name, classifier in TABLE_III.items()},
        pictures=pictures,
        in_words=in_words,
        **summary,
    )


def _roc(study: Study) -> Figure:
    figure = Figure((WIDTH, 3.6), layout="constrained")
    colours = {CHOSEN: BLUE, "pitch alone": ORANGE, "loudness alone": GREEN}
    for axes, (mode, outcomes) in zip(figure.subplots(1, 2), study.outcomes.items(), strict=False):
        for name in filter(outcomes.__contains__, colours):
            false, true, _ = roc_curve(outcomes[name].examples.y, outcomes[name].margins)
            axes.plot(false, true, colours[name], label=f"{name}, area {auc(false, true):.3f}")
        axes.plot([0, 1], [0, 1], ":", color=GREY)
        axes.set(title=mode.title(), xlabel="1 - specificity", ylabel="sensitivity")
        axes.legend(loc="lower right")
    figure.axes[1].set_visible(len(study.outcomes) == 2)
    return figure


def _speakers(summary: dict[str, Any]) -> Figure:
    figure = Figure((WIDTH, 3), layout="constrained")
    axes = figure.subplots()
    by_mode = summary["by_speaker"]
    first = next(iter(by_mode.values()))
    speakers = sorted(by_mode["unpaired"], key=lambda speaker: first.get(speaker, 2))
    for mode, accuracy in reversed(by_mode.items()):
        values = [accuracy.get(speaker, float("nan")) for speaker in speakers]
        axes.plot(values, "o", label=mode, **_DOTS[mode])
    axes.axhline(0.5, linestyle=":", color=GREY)
    named = [drawable(name[:16]) for name in speakers] if len(speakers) <= _MOST_NAMED else []
    axes.set_xticks(range(len(named)), named, rotation=90, fontsize=7)
    axes.set(ylim=(-0.03, 1.03), xlim=(-1, len(speakers)), ylabel="accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", ncols=2)
    return figure


def _ranking(rankings: dict[str, list[dict[str, Any]]]) -> Figure:
    figure = Figure((WIDTH, 2.8), layout="constrained")
    panels = figure.subplots(1, max(len(rankings), 2))
    for axes in panels[len(rankings) :]:
        axes.set_visible(False)
    for axes, (group, rows) in zip(panels, rankings.items(), strict=False):
        names, scores = zip(
            *[(drawable(row["feature"][:32]), row["score"]) for row in rows[:10]], strict=True
        )
        axes.barh(range(len(names)), scores, tick_label=names, color=BLUE)
        title = f"{drawable(group).capitalize()} speakers"
        axes.set(title=title, xlim=(0, 1), xlabel="combined score")
        axes.invert_yaxis()
    return figure
