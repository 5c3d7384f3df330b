"""What the code that reads a row of raw cells needs to know about all its columns together."""

from collections import Counter

from treegen.emit.procedural.keys import other_keys
from treegen.emit.procedural.program import Program
from treegen.ir.feature import FALSE_WORDS, TRUE_WORDS


class Reading:
    def __init__(self, program: Program) -> None:
        original, columns = program.job.original, program.columns
        self.converters = {column.converter for column in columns}
        self.has_text = any(column.has_text for column in columns)
        # Other libraries do not record that a number was a boolean.
        self.may_have_flags = original.origin != "treegen" and "number" in self.converters

        counts = Counter(column.missing_texts for column in columns)
        self.missing_sets = {
            texts: f"MISSING_{number}" if number > 1 else "MISSING"
            for number, (texts, _) in enumerate(counts.most_common(), 1)
        }
        """A constant's name for each distinct set of spellings. The commonest is MISSING."""

        keys = other_keys(original)
        self.other_keys = {name: keys[name] for name in program.model.features if keys[name]}

    @property
    def word_sets(self) -> dict[str, tuple[str, ...]]:
        """The texts in each constant set, by its name."""
        sets = {name: texts for texts, name in self.missing_sets.items()}
        if "boolean" in self.converters:
            sets |= {"FALSE_WORDS": FALSE_WORDS, "TRUE_WORDS": TRUE_WORDS}
        return sets

    def needs(self, *converters: str) -> bool:
        return not self.converters.isdisjoint(converters)
