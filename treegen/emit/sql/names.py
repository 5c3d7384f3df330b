"""Decide what the table, its columns and the outputs are called in SQL."""

import logging
import re
from collections.abc import Sequence

from treegen.emit.job import Job
from treegen.emit.sql.dialects import Dialect
from treegen.errors import LimitError, OptionError, suggest

_PART = r'"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|[^.]+'


class Names:
    """Names as the database stores them, without quotes."""

    def __init__(self, job: Job, dialect: Dialect) -> None:
        self._dialect, self._options = dialect, job.options
        options = job.options
        self.table = (
            self.parts(options.table) if options.table else (self._stored(job.source_name),)
        )
        self.keep = [self._stored(name) for name in dict.fromkeys(options.keep)]
        renamed = _renamed(options.rename, job.original.features)
        self.columns = {
            name: self._stored(renamed.get(name, name)) for name in job.original.features
        }
        """The SQL column of each of the model's inputs."""
        self._check_columns(job.model.features)

        model = job.model
        self.explained = model.features if options.reasons and not model.is_single_tree else ()
        wanted = [options.output_name or "prediction"]
        wanted += [f"proba_{label}" for label in model.classes if options.proba]
        if options.reasons:
            parts = ["reason_base", *(f"reason_{name}" for name in self.explained)]
            wanted += ["reasons"] if model.is_single_tree else parts
        self.outputs = self._distinct([self._stored(name) for name in wanted])
        """The prediction, then the probabilities, then the reasons."""
        self._check_outputs()

    def parts(self, qualified: str) -> tuple[str, ...]:
        """The parts of a name such as `sales.cars` or `"my.schema".cars`."""
        if not re.fullmatch(rf"(?>{_PART})(?:\.(?>{_PART}))*", qualified):
            raise OptionError(
                f"{qualified!r} is not a name, or names joined by dots. "
                "Put double quotes around a name that holds a dot."
            )
        return tuple(
            part[1:-1].replace('""', '"')
            if len(part) > 2 and part[0] + part[-1] in ('""', "``", "[]")
            else self._stored(part)
            for part in re.findall(_PART, qualified)
        )

    def quoted(self, parts: Sequence[str]) -> str:
        return ".".join(map(self._dialect.identifier, parts))

    def _stored(self, name: str) -> str:
        return self._dialect.folded(name) if self._options.fold_case else name

    def _cut(self, name: str, spare: int = 0) -> str:
        room = self._dialect.longest_name - spare
        if self._dialect.cuts_long_names:
            return name.encode(errors="replace")[:room].decode(errors="ignore")
        return name[:room]

    def key(self, name: str) -> str:
        """Equal for two names that the engine takes for the same."""
        return self._cut(name).lower() if self._dialect.ignores_case else self._cut(name)

    def _check_columns(self, used: Sequence[str]) -> None:
        dialect, advice = self._dialect, "Pass --rename OLD=NEW with its name in the database."
        sharing: dict[str, list[str]] = {}
        for name, column in self.columns.items():
            sharing.setdefault(self.key(column), []).append(name)
        for name in used:
            column = self.columns[name]
            if not column or (len(column) > dialect.longest_name and not dialect.cuts_long_names):
                raise LimitError(
                    f"In the {dialect.name} dialect a name has 1 to {dialect.longest_name} "
                    f"characters, so no column is called {column!r}. {advice}"
                )
            if others := [other for other in sharing[self.key(column)] if other != name]:
                raise OptionError(
                    f"In the {dialect.name} dialect, {name!r} and {others[0]!r} would be read from "
                    f"the same column. One of them must be called otherwise. {advice}"
                )

    def _distinct(self, wanted: Sequence[str]) -> list[str]:
        """A bare query may return `proba_a` and `proba_A`, but a view or a table may not."""
        is_bare = self._options.form in (None, "select", "expression")
        key = self._cut if is_bare else self.key
        outputs: dict[str, str] = {}
        for name in wanted:
            legal = self._dialect.legal_name(self._cut(name))
            fitted, count = legal, 1
            while key(fitted) in outputs:
                count += 1
                fitted = f"{self._cut(legal, len(str(count)) + 1)}_{count}"
            outputs[key(fitted)] = fitted
            if fitted != name:
                logging.getLogger("treegen").warning(
                    "The output %r is called %r, to fit the %s dialect and differ from the rest.",
                    *(name, fitted, self._dialect.name),
                )
        return list(outputs.values())

    def _check_outputs(self) -> None:
        if self._options.form in ("expression", "function"):
            return
        passed = {self.key(column) for column in self.keep or self.columns.values()}
        for position, output in enumerate(self.outputs):
            if self.key(output) in passed:
                other = "" if position else ", or name the output with --output-name"
                raise OptionError(
                    f"The table already has a column {output!r}, and the query adds another. "
                    f"Leave the table's out with --keep COLUMNS{other}."
                )


def _renamed(pairs: Sequence[str], features: Sequence[str]) -> dict[str, str]:
    renamed = {}
    for pair in pairs:
        # Either name may hold "=", so the model's columns decide where the pair divides.
        olds = [name for name in features if pair.startswith(f"{name}=")]
        if not olds:
            old, has_sign, _ = pair.partition("=")
            problem = f"The model has no column {old!r}. {suggest(old, features)}"
            raise OptionError(f"--rename {pair!r}: {problem if has_sign else 'write OLD=NEW.'}")
        old = max(olds, key=len)
        if old in renamed:
            raise OptionError(f"--rename names the column {old!r} twice.")
        renamed[old] = pair[len(old) + 1 :]
    return renamed
