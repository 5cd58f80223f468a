"""Gathers what the parts measure into the manual's one table."""

from collections import defaultdict
from statistics import median_low

from benchmarks.measure import Measurement

_ROWS = defaultdict(list)


def record(work, through, size, ours, peers=None):
    """Samples are seconds or Measurements. The second record of a work is its large size."""
    seconds, peak = _summary(ours)
    others = (f"{name} {_summary(samples)[0] / seconds:.1f}x" for name, samples in (peers or {}).items())
    time = f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
    cells = [size, f"{time}, {peak / 1e6:,.0f} MB" if peak else time, ", ".join(others)]
    _ROWS[work, through].append(cells)
    print(work, through, *cells, sep=" | ", flush=True)


def _summary(samples):
    runs = [each if isinstance(each, Measurement) else Measurement(each, 0) for each in samples]
    return median_low(run.seconds for run in runs), max(run.peak_bytes for run in runs)


def markdown():
    lines = [["Work", "Through", "Small", "Nova", "Others", "Ten times", "Nova", "Others"], ["---"] * 8]
    for (work, through), sizes in _ROWS.items():
        lines.append([work, through, *(cell for cells in sizes for cell in cells), "", "", ""][:8])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
