"""What `verify` found."""

from collections.abc import Mapping
from dataclasses import dataclass

from treegen.display import counted, printable, shown

MOST_DIFFERENCES_KEPT = 5
_MOST_CELLS_SHOWN = 30


@dataclass(frozen=True)
class Difference:
    row: Mapping[str, object]
    output: str
    expected: object
    got: object
    expected_by: str = "the interpreter"
    got_by: str = "the code"

    def __str__(self) -> str:
        cells = [f"{shown(name)}={cell!r}" for name, cell in self.row.items()]
        more = ["..."] * (len(cells) > _MOST_CELLS_SHOWN)
        return (
            f"{self.output}: {self.expected_by} gives {self.expected!r}, {self.got_by} {self.got!r}"
            f"\n    for {', '.join(cells[:_MOST_CELLS_SHOWN] + more)}"
        )


@dataclass(frozen=True, repr=False)
class Report:
    """True if nothing differed."""

    target: str
    n_rows: int
    n_differences: int
    """The rows that differ."""
    differences: tuple[Difference, ...]
    """The first few of them."""
    n_covered_leaves: int
    n_reachable_leaves: int
    failure: str | None = None
    """Why the code did not run, if it did not."""
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.n_differences == 0 and self.failure is None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.failure is not None:
            details = [f"  {printable(line)}" for line in self.failure.strip().splitlines()]
            return "\n".join(
                [f"FAILED: the {self.target} code did not run.", *details, *self.notes]
            )
        rows = counted(self.n_rows, "row")
        if self.ok:
            verdict = f"OK: the {self.target} code agrees with the interpreter on all {rows}."
        else:
            verdict = f"FAILED: {self.n_differences:,} of {rows} differ ({self.target})."
        covered = f"{self.n_covered_leaves:,} of {self.n_reachable_leaves:,}"
        lines = [verdict, f"Covered {covered} reachable leaves.", *self.notes]
        return "\n".join(lines + [f"  {difference}" for difference in self.differences])
