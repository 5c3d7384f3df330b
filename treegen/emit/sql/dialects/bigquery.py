"""BigQuery, as ZetaSQL runs it. https://cloud.google.com/bigquery/quotas#query_jobs"""

import re
from collections.abc import Sequence

from treegen.emit.sql.dialects.casting import CastingDialect
from treegen.emit.sql.dialects.traits import Calendar, Except, Limits, LocalTime, Tables
from treegen.ir import Kind


class BigQueryCalendar(Calendar):
    datetime_type = "DATETIME"

    def parsed(self, text: str, date_format: str, kind: Kind) -> str:
        parsed = f"PARSE_DATETIME('{date_format}', {text})"
        return f"DATE({parsed})" if kind is Kind.DATE else parsed

    def local(self, text: str) -> str:
        return super().local(_with_seconds(text))

    def in_utc(self, text: str) -> str:
        # BigQuery takes no space before the zone, and no fraction past a microsecond.
        plain = rf"REGEXP_REPLACE({text}, r'([.][0-9]+)? ?(Z|UTC|([-+][0-9:]+))$', r'\3')"
        return f"DATETIME(TIMESTAMP({_with_seconds(plain)}), 'UTC')"


def _with_seconds(text: str) -> str:
    """BigQuery reads no time that ends at the minute."""
    return rf"REGEXP_REPLACE({text}, r'^(.{{16}})([^:]|$)', r'\1:00\2')"


class BigQuery(CastingDialect):
    name = "bigquery"
    is_run = False
    trims_other_spaces = True
    longest_name = 300

    double_type = "FLOAT64"
    text_type = "STRING"
    has_backslash_escapes = True
    nan_texts = ("nan",)
    regex_test = "REGEXP_CONTAINS({0}, {1})"
    regex_group = "REGEXP_EXTRACT({0}, {1})"
    calendar = BigQueryCalendar()
    local_time = LocalTime("TYPEOF({0}) = 'TIMESTAMP' AND {text} NOT LIKE '%+00'")

    hiding = Except("EXCEPT")
    correlates_ctes = False
    has_arrays = True
    limits = Limits(columns=9_000, bytes=1_000_000, view_characters=255_000, script_bytes=700_000)
    tables = Tables(
        without="SELECT * EXCEPT ({columns}) FROM {table}",
        row="TO_JSON_STRING(t)",
        minus="EXCEPT DISTINCT",
    )

    def identifier(self, name: str) -> str:
        return "`" + self.string(name)[1:-1].replace("`", "\\`") + "`"

    def legal_name(self, name: str) -> str:
        return re.sub(r'[!"$()*,./;?@[\\\]^`{}~\x00-\x1f]', "_", name)

    def number(self, value: float) -> str:
        return repr(value)

    def look_up(self, literals: Sequence[str], position: str) -> str:
        return f"{self.array(literals)}[ORDINAL({position})]"

    def is_unlisted(self, text: str, listed: str) -> str:
        return f"{text} NOT IN UNNEST({listed})"

    def is_typed(self, cell: str) -> str:
        return f"TYPEOF({cell}) <> 'STRING'"

    def as_exact_text(self, cell: str) -> str:
        return f"COLLATE({self.as_text(cell)}, '')"

    def without_nan(self, number: str) -> str:
        return f"IF(IS_NAN({number}), NULL, {number})"


DIALECT = BigQuery()
