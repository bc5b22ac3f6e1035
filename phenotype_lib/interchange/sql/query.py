"""Compiles the evaluator's conditions into the steps of a WITH clause."""

from collections.abc import Mapping

from phenotype_lib.criteria import ALWAYS, Age, Count, Criterion, Days, Group, Sex
from phenotype_lib.criteria.nodes import ALL
from phenotype_lib.criteria.windows import intersection
from phenotype_lib.interchange.sql.codes import code_table
from phenotype_lib.interchange.sql.tables import tables_of
from phenotype_lib.interchange.sql.target import Target
from phenotype_lib.interchange.sql.text import between, date_digits, indented, listed, literal


class Query:
    """Gives expressions over the step `facts`, and then the steps that they need.

    `facts` has one row for each member: `patient_id`, and whatever was asked for.
    """

    def __init__(self, target: Target, *, indexed: bool) -> None:
        self.target, self.tables = target, tables_of(target)
        self.indexed = indexed
        """Whether members have index dates."""
        self._lists: dict[tuple[str, ...], int] = {}
        self._counts: dict[str, str] = {}
        self._weights: list[str] = []
        self._weighed_days: Days = ALWAYS
        self._reads_people = False

    def holds(self, condition: Criterion, days: Days = ALWAYS) -> str:
        """True or false, and never null."""
        match condition:
            case Count(least=least, most=most):
                return " AND ".join(between(self._count(condition, days), least, most))
            case Age(least, most):
                fits = " AND ".join(between(self.attribute("age"), least or 0, most))
                return f"COALESCE({fits}, FALSE)"
            case Sex(sex):
                return f"COALESCE({self.attribute('sex')} = {literal(sex)}, FALSE)"
            case Group(parts, least, most):
                tests = [self.holds(part, intersection(condition.days, days)) for part in parts]
                if condition.needs == ALL:
                    return f"({' AND '.join(tests)})"
                met = " + ".join(f"CAST(({test}) AS INTEGER)" for test in tests)
                return f"({' AND '.join(between(met, least, most))})"

    def attribute(self, name: str) -> str:
        """`age` or `sex`, null where it is unknown."""
        self._reads_people = True
        return name

    def weighed(self, weights: Mapping[str, float], days: Days) -> str:
        """The sum of the weights of the codes that are present. There may be thousands."""
        self._weights = [f"({self._list((c,))}, {literal(w)})" for c, w in weights.items()]
        self._weighed_days = days
        return "code_score"

    def described(self) -> list[str]:
        """The tables that it reads."""
        return self.tables.described(people=self._reads_people, cohort=self._reads_cohort)

    def with_clause(self, names: Mapping[str, str]) -> list[str]:
        steps = {
            "code_lists (list_id, code)": code_table(
                list(self._lists), names, self.target.rolled_up
            ),
            **self.tables.events(),
            **({"people": self.tables.people()} if self._reads_people else {}),
            "members": self.tables.cohort()
            if self._reads_cohort
            else self.tables.everyone(people=self._reads_people),
            "matched": self._matched(),
            "counted": self._counted(),
            **(self._weighing() if self._weights else {}),
            "facts": self._facts(),
        }
        lines = ["WITH"]
        for heading, select in steps.items():
            lines += [f"{heading} AS (", *indented(select), "),"]
        return [*lines[:-1], ")"]

    @property
    def _reads_cohort(self) -> bool:
        return self.indexed or self.target.cohort is not None

    def _list(self, codes: tuple[str, ...]) -> int:
        return self._lists.setdefault(codes, len(self._lists) + 1)

    def _count(self, count: Count, days: Days) -> str:
        days = intersection(count.days, days)
        tests = [f"list_id = {self._list(count.codes)}", *between("day_number", *days)]
        case = f"CASE WHEN {' AND '.join(tests)} THEN"
        if count.unit == "days" and self.target.dated:
            total = f"COUNT(DISTINCT {case} event_date END)"
        else:
            total = f"SUM({case} times END)"
        return self._counts.setdefault(total, f"count_{len(self._counts) + 1}")

    def _counted(self) -> list[str]:
        columns = [f"{total} AS {column}" for total, column in self._counts.items()]
        return ["SELECT", *listed(["patient_id", *columns]), "FROM matched GROUP BY patient_id"]

    def _matched(self) -> list[str]:
        day = ", e.event_date - m.index_date AS day_number" if self.indexed else ""
        as_of = self.target.as_of
        return [
            f"SELECT e.patient_id, l.list_id, e.event_date, e.times{day}",
            "FROM recorded AS e",
            "JOIN code_lists AS l ON l.code = e.code",
            *(["JOIN members AS m ON m.patient_id = e.patient_id"] if self.indexed else []),
            *([f"WHERE e.event_date <= {literal(as_of)}"] if as_of else []),
        ]

    def _weighing(self) -> dict[str, list[str]]:
        window = " AND ".join(between("day_number", *self._weighed_days)) or "TRUE"
        return {
            "weights (list_id, weight)": ["VALUES", *listed(self._weights)],
            "weighed": [
                "SELECT patient_id, SUM(weight) AS code_score",
                f"FROM (SELECT DISTINCT patient_id, list_id FROM matched WHERE {window}) AS seen",
                "JOIN weights USING (list_id) GROUP BY patient_id",
            ],
        }

    def _facts(self) -> list[str]:
        columns = [f"COALESCE({column}, 0) AS {column}" for column in self._counts.values()]
        joined = ["counted"]
        if self._weights:
            columns.append("COALESCE(code_score, 0) AS code_score")
            joined.append("weighed")
        if self._reads_people:
            columns += [f"FLOOR(({date_digits(self._today)} - born) / 10000.0) AS age", "sex"]
            joined.append("people")
        joins = [f"LEFT JOIN {step} USING (patient_id)" for step in joined]
        return ["SELECT", *listed(["patient_id", *columns]), "FROM members", *joins]

    @property
    def _today(self) -> str:
        if self.indexed:
            return "index_date"
        today = self.target.today
        return literal(today) if today else "(SELECT MAX(event_date) FROM recorded)"
