"""The `edge-train` command."""

import argparse
import json
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from edge.errors import EdgeError
from export.arguments import check_output, names, needs_extra
from firmware_bridge.console import run_command

T = TypeVar("T", int, float)


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_command("edge-train", lambda: _run(args), EdgeError)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="edge-train",
        description="Train a pairwise stress model, and test it on speakers it has not met.",
    )
    add = parser.add_argument
    add(
        "input",
        type=Path,
        metavar="MANIFEST_OR_TABLE",
        help="a CSV with the columns speaker and label (neutral or stress), optionally sex, task "
        "and phase, and either path (optionally start_s and end_s) or a column for each feature",
    )
    add("-o", "--output", type=Path, metavar="FILE", help="save the model as a .skops file")
    add("--report", type=Path, metavar="FILE", help="write the results as one .html page")
    add("--json", action="store_true", help="print the results as one JSON object")
    add(
        "--compare",
        action="store_true",
        help="also test paper 1's feature rankings, 22 classifiers and grid search (minutes)",
    )
    add = parser.add_argument_group("the model").add_argument
    add("--features", type=names, default=[], metavar="A,B,C", help="use only these features")
    add(
        "--classifier",
        default="linear",
        metavar="NAME",
        help="linear (the default), SVM1 to SVM6, LDA, QDA, KNN1 to KNN6, TREE1 to TREE3, "
        "or ENS1 to ENS5",
    )
    add("--select", action="store_true", help="keep only the best-ranked features")
    add("--tune", action="store_true", help="search a grid of settings, for an SVM or ENS1")
    add(
        "--penalty",
        type=_positive(float),
        default=1.0,
        help="the linear model's L2 penalty (default 1)",
    )
    add = parser.add_argument_group("the work").add_argument
    add(
        "--max-pairs",
        type=_positive(int),
        default=400,
        metavar="N",
        help="pairs drawn from each speaker (default 400)",
    )
    add("--jobs", type=_positive(int), metavar="N", help="processes (default: one for each core)")
    add("--no-cache", action="store_true", help="neither read nor keep measured features")
    return parser


def _positive(kind: Callable[[str], T]) -> Callable[[str], T]:
    def positive_number(text: str) -> T:
        if not 0 < (value := kind(text)) < math.inf:
            raise ValueError(text)
        return value

    return positive_number


def _run(args: argparse.Namespace) -> None:
    if args.output:
        check_output(args.output, ".skops")
    if args.report:
        check_output(args.report, ".html", ".htm")
    with needs_extra("train"):
        from edge.features import VERSIONS
        from export.training.corpus import some, too_few
        from export.training.fitting import Recipe, classifier_named
        from export.training.manifest import read_input
        from export.training.study import run_study

    notices = []

    def notify(message: str) -> None:
        notices.append(message)
        print(f"edge-train: {message}", file=sys.stderr)

    classifier = classifier_named(args.classifier, args.tune)
    need_pairs, jobs = args.output is not None, args.jobs or -1
    corpus = read_input(args.input, args.features, need_pairs, notify)
    if "path" in corpus.segments:
        from export.training.extraction import extract

        corpus = extract(corpus, jobs, not args.no_cache, notify)
        if shortage := too_few(corpus.segments, 1, need_pairs):
            raise EdgeError(f"{args.input}: {shortage}")
    features = tuple(corpus.usable_features(args.features, notify))
    recipe = Recipe(features, classifier, "best" if args.select else None, args.tune, args.penalty)
    study = run_study(
        corpus, recipe, compare=args.compare, most_pairs=args.max_pairs, jobs=jobs, notify=notify
    )
    summary = study.summary() | (study.papers() if args.compare or args.report else {})
    if args.output:
        model = study.fit(args.input.name)
        model.save(args.output)
        summary["features"] = list(model.metadata.features)
        if foreign := [name for name in summary["features"] if name not in VERSIONS]:
            notify(f"the device does not compute {some(foreign)}: this model will not export")
    summary["notices"] = notices
    if args.report:
        from export.training.report import write_report

        write_report(args.report, args.input.name, summary, study)
    print(json.dumps(summary, allow_nan=False) if args.json else _text(summary))
    for path in filter(None, (args.output, args.report)):
        print(f"Wrote {path}", file=sys.stderr)


def _text(summary: dict[str, Any]) -> str:
    def cell(figures: dict[str, Any] | None) -> str:
        if not figures:
            return f"{'-':>20}"
        low, high = figures["interval"]
        return f"{figures['accuracy']:.1%} ({100 * low:.0f}-{100 * high:.0f})".rjust(20)

    def line(title: str, by_mode: dict[str, Any]) -> str:
        return f"{title:<32}{cell(by_mode.get('paired'))}{cell(by_mode.get('unpaired'))}"

    lines = [
        "{speakers} speakers, {segments} segments, {pairs} pairs".format_map(summary),
        f"Classifier: {summary['classifier']}, on {len(summary['features'])} features",
        f"Accuracy on unseen speakers ({summary['folds']} folds), with its 95% interval:",
        f"{'':<32}{'paired':>20}{'unpaired':>20}",
    ]
    for index, (name, by_mode) in enumerate(summary["results"].items()):
        lines.append(line(name, by_mode))
        for grouping in ("sex", "task", "phase") if index == 0 else ():
            for value, figures in summary[f"by_{grouping}"].items():
                lines.append(line(f"  {grouping} {value}", figures))
    for row in summary.get("vowels", []):
        lines.append(line(f"{row['vowels']}, {row['classifier']}", {"unpaired": row}))
    return "\n".join(lines)
