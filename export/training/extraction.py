"""A manifest's recordings, measured by the device's own pipeline, in parallel and cached."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import joblib
import pandas as pd
import platformdirs

import edge
import native
from edge.features import VERSIONS
from export.training.corpus import Corpus, some
from export.training.measuring import measure_spans
from export.training.parallel import run_all


def cache_folder() -> Path:
    return platformdirs.user_cache_path("voice-stress-edge") / "features"


def extract(manifest: Corpus, jobs: int, cached: bool, notify: Callable[[str], None]) -> Corpus:
    """Turn a row for each recording or span into a row for each segment."""
    files = manifest.segments.groupby("path", sort=False).indices
    spans = manifest.segments[["start_s", "duration_s"]].to_numpy()
    tasks = [(path, spans[rows].tolist(), _stamp(Path(path))) for path, rows in files.items()]
    work = _cache().cache(measure_spans) if cached else measure_spans
    if cached and all(work.check_call_in_cache(*task) for task in tasks):
        jobs = 1  # Quicker than starting workers.
    sources, segments, remarks = [], [], []
    results = run_all("Measuring", work, tasks, jobs)
    for rows, (found, said) in zip(files.values(), results, strict=True):
        remarks += said
        for row, in_span in zip(rows, found, strict=True):
            sources += [row] * len(in_span)
            segments += in_span
    if remarks:
        notify(remarks[0] + (f" ({len(remarks) - 1} more warnings)" if len(remarks) > 1 else ""))
    if silent := [f"row {row}" for row in manifest.segments.row.drop(sources)]:
        notify(f"found no speech in {some(silent)}")
    table = pd.DataFrame(segments, sources, ["start_s", "duration_s", *VERSIONS], float)
    table = manifest.segments.drop(columns=["start_s", "duration_s"]).join(table, how="inner")
    table = table.reset_index(drop=True)
    return Corpus(table.drop(columns=list(VERSIONS)), table[list(VERSIONS)])


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def _cache() -> joblib.Memory:
    """The cache for this very build of the core. A feature's version outlives small changes."""
    sources = [Path(edge.__file__).with_name(f"{name}.py") for name in ("audio", "analysis")]
    sources += sorted(file for file in Path(native.__file__).parent.iterdir() if file.is_file())
    build = hashlib.sha256(repr(VERSIONS).encode())
    for file in [*sources, Path(__file__).with_name("measuring.py")]:
        build.update(file.read_bytes())
    folder = cache_folder() / build.hexdigest()[:16]
    for stale in set(cache_folder().glob("*")) - {folder}:
        shutil.rmtree(stale, ignore_errors=True)
    return joblib.Memory(folder, verbose=0)
