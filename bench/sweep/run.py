"""Runs the sweep, and reports it by kind and by its worst ratios.

Every engine gets the same SQL. A peer takes part in a case if it gives DuckDB's answer on the small
table and, for aggregates, on the trial table too. So a peer that spells a function differently is
left out of that case.
"""

import re
import statistics
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass

from bench import report
from bench.answers import difference
from bench.engines import TITLES
from bench.race import FAR_BEHIND, Outcome, Rules
from bench.sweep.cases import Case, all_cases
from bench.sweep.resident import Resident
from bench.sweep.table import table_file
from bench.worker import Timing
from bench.workload import Data

SMALL_ROWS, TRIAL_ROWS, LARGE_ROWS = 1_000, 250_000, 10_000_000
HOPELESS = 3  # a peer that is this far behind the best in the trial skips the large table...
NOTICEABLE_SECONDS = 0.02  # ...if that is more than a fixed cost


@dataclass
class Result:
    case: Case
    rows: int
    outcome: Outcome

    def line(self) -> str:
        peer, timings = self.outcome.fastest_peer(), self.outcome.timings
        own, speedup = timings["scorp"], self.outcome.speedup()
        theirs = f"{TITLES[peer]} {report.milliseconds(timings[peer].seconds)}" if peer else "none"
        name = self.case.name.replace("|", "\\|")
        ours = own.problem or report.milliseconds(own.seconds)
        ratio = f"{speedup:.2f}x" if speedup else "-"
        return report.table_line(
            [self.case.kind, f"`{name}`", f"{self.rows:,}", theirs, ours, ratio]
        )


def race_case(
    case: Case, rows: int, residents: Iterable[Resident], data: Data, rules: Rules
) -> Result:
    found = re.search(r"\bt_\w+", case.sql)
    name = found[0] if found else "t"
    tables = {name: table_file(data.folder, rows, data.seed, name)}
    checks = rows <= TRIAL_ROWS and case.is_checked(rows == SMALL_ROWS)
    outcome, expected, best = Outcome(case.name), None, float("inf")
    for resident in residents:
        is_own = resident.engine == "scorp"
        far_behind = float("inf") if is_own else FAR_BEHIND * best
        with tempfile.TemporaryDirectory(dir=data.folder) as out:
            sql = case.spellings.get(resident.engine, case.sql).replace("{out}", out)
            timing = resident.ask(tables, sql, checks, far_behind, rules.timeout)
        if timing.answer:
            expected = expected or timing.answer
            if wrong := difference(timing.answer, expected, 1e-9 if rows == SMALL_ROWS else 1e-6):
                timing = Timing(problem=f"differs: {wrong[:200]}")
        best = best if is_own else min(best, timing.seconds)
        outcome.timings[resident.engine] = timing
    return Result(case, rows, outcome)


def contenders(earlier: Result, residents: list[Resident]) -> list[Resident]:
    timings = earlier.outcome.timings
    peer = earlier.outcome.fastest_peer()
    limit = max(NOTICEABLE_SECONDS, HOPELESS * timings[peer].seconds) if peer else 0
    limit = float("inf") if earlier.rows == SMALL_ROWS else limit
    left = {engine for engine, timing in timings.items() if timing.seconds < limit}
    return [resident for resident in residents if resident.engine in left | {"scorp"}]


def summary(results: list[Result]) -> str:
    sizes = sorted({result.rows for result in results})
    titles = [f"{rows:,} rows: {what}" for rows in sizes for what in ("median", "below 1x")]
    lines = [["Kind", "Cases with a peer", *titles], ["---", *["---:"] * (len(titles) + 1)]]
    for kind in [*dict.fromkeys(result.case.kind for result in results), "all"]:
        cells, ratios = [], []
        for rows in sizes:
            chosen = (r for r in results if r.rows == rows and kind in (r.case.kind, "all"))
            ratios = [ratio for r in chosen if (ratio := r.outcome.speedup())]
            median = f"{statistics.median(ratios):.1f}x" if ratios else "-"
            cells += [median, str(sum(ratio < 1 for ratio in ratios))]
        lines.append([kind, str(len(ratios)), *cells])
    behind = [r for r in results if (r.outcome.speedup() or 1) < 1]
    behind.sort(key=lambda result: result.outcome.speedup() or 0)
    head = [
        ["Kind", "Case", "Rows", "Fastest peer", "scorp", "Speed-up"],
        ["---"] * 2 + ["---:"] * 4,
    ]
    worst = [*map(report.table_line, head), *(result.line() for result in behind)]
    parts = ["\n".join(map(report.table_line, lines))]
    return "\n\n".join([*parts, "Every case below 1x:", "\n".join(worst)] if behind else parts)


def sweep(data: Data, rules: Rules, pattern: str) -> tuple[str, bool]:
    """The report on the cases whose "kind: name" matches, and whether scorp failed in any."""
    results, large_rows = [], round(LARGE_ROWS * data.scale)
    with ExitStack() as stack:
        residents = [
            stack.enter_context(closing(Resident(engine, rules.threads)))
            for engine in rules.engines
        ]

        among: dict[int, list[Resident]] = {}
        for rows in (SMALL_ROWS, min(TRIAL_ROWS, large_rows // 2), large_rows):
            for number, case in enumerate(all_cases(rows)):
                if not re.search(pattern, f"{case.kind}: {case.name}"):
                    continue
                result = race_case(case, rows, among.get(number, residents), data, rules)
                among[number] = contenders(result, residents)
                if (
                    rows not in (SMALL_ROWS, large_rows)
                    and not result.outcome.timings["scorp"].problem
                ):
                    continue
                results.append(result)
                if rules.verbose or result.outcome.timings["scorp"].problem:
                    print(result.line(), file=sys.stderr, flush=True)
    return summary(results), any(result.outcome.timings["scorp"].problem for result in results)
