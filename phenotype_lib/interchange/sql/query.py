"""Compiles criteria into the steps of a WITH clause."""

from collections.abc import Mapping

from sqlglot import exp

from phenotype_lib.criteria import ALWAYS, Age, Count, Criterion, Days, Events, Group, Sex
from phenotype_lib.criteria.nodes import ALL, ANY, NONE
from phenotype_lib.criteria.windows import intersection
from phenotype_lib.interchange.sql.codes import code_table
from phenotype_lib.interchange.sql.expressions import DIALECT, between, date_digits, sql, total
from phenotype_lib.interchange.sql.limits import require_sayable
from phenotype_lib.interchange.sql.tables import EventTable, OmopTables
from phenotype_lib.interchange.sql.target import Target
from phenotype_lib.interchange.sql.values import values_step


class Query:
    """Gives expressions over the step `facts`, and then the steps that they need.

    `facts` has one row for each member: `patient_id`, and whatever was asked for.
    """

    def __init__(self, target: Target, *, indexed: bool) -> None:
        self.target = target
        self.tables = EventTable(target) if target.schema == "events" else OmopTables(target)
        self.indexed = indexed
        """Whether members have index dates."""
        self._lists: dict[Events, int] = {}
        self._counts: dict[exp.Expr, str] = {}
        self._weights: dict[int, float] = {}
        self._weighed_days: Days = ALWAYS
        self._reads_people = self._reads_years = False
        self._reads_cohort = indexed or target.cohort is not None

    def holds(self, criterion: Criterion, days: Days = ALWAYS) -> exp.Expr:
        """True or false, and never null."""
        require_sayable(criterion)
        match criterion:
            case Count(least=least, most=most):
                return exp.and_(*between(self._count(criterion, days), least, most))
            case Age(least, most, by_year):
                self._reads_years |= by_year
                age = self.attribute("age_by_year" if by_year else "age")
                fits = exp.and_(*between(age, least or 0, most))
                return sql("COALESCE(:fits, FALSE)", fits=fits)
            case Sex(sex):
                return sql("COALESCE(:own = :sex, FALSE)", own=self.attribute("sex"), sex=sex)
            case Group(parts, least, most):
                tests = [self.holds(part, intersection(criterion.days, days)) for part in parts]
                if criterion.needs == ALL:
                    return exp.and_(*tests, copy=False)
                if criterion.needs in (ANY, NONE):
                    either = exp.or_(*tests, copy=False)
                    return either if least else exp.not_(either, copy=False)
                met = total(sql("CAST(:test AS INTEGER)", test=test) for test in tests)
                return exp.and_(*between(met, least, most))
        raise AssertionError(criterion.kind)

    def attribute(self, name: str) -> exp.Expr:
        """`age` or `sex`, null where it is unknown."""
        self._reads_people = True
        return exp.column(name)

    def weighed(self, weights: Mapping[str, float], days: Days) -> exp.Expr:
        """The sum of the weights of the codes that are present. There may be thousands."""
        self._weights = {self._list(Events((code,))): weight for code, weight in weights.items()}
        self._weighed_days = days
        return exp.column("code_score")

    def described(self) -> list[str]:
        """The tables that it reads."""
        return self.tables.described(people=self._reads_people, cohort=self._reads_cohort)

    def written(self, select: exp.Select, names: Mapping[str, str]) -> str:
        """A SELECT from `facts`, after all its steps. `names` go beside their codes."""
        tables, people = self.tables, self._reads_people
        steps = {
            **tables.events(),
            **({"people": tables.people()} if people else {}),
            "members": tables.cohort() if self._reads_cohort else tables.everyone(people=people),
            "matched": self._matched(),
            "counted": self._counted(),
            **({"weighed": self._weighed()} if self._weights else {}),
            "facts": self._facts(),
        }
        for name, step in steps.items():
            select.with_(exp.TableAlias(this=exp.to_identifier(name)), step, copy=False)
        select.order_by("patient_id", dialect=DIALECT, copy=False)
        lists = code_table(list(self._lists), names, self.target.drugs)
        if rows := [(f"({number}, '{weight!r}')", "") for number, weight in self._weights.items()]:
            lists += values_step("weights (list_id, weight)", rows)
        rest = select.sql(DIALECT, pretty=True, max_text_width=100, copy=False)
        return f"WITH {lists}{rest.removeprefix('WITH ')};"

    def _list(self, events: Events) -> int:
        return self._lists.setdefault(events, len(self._lists) + 1)

    def _count(self, count: Count, days: Days) -> exp.Expr:
        window = between(exp.column("day_number"), *intersection(count.days, days))
        seen = exp.and_(sql("list_id = :list", list=self._list(count.events)), *window, copy=False)
        by_day = count.unit == "days" and self.target.dated
        measure = sql("COUNT(DISTINCT event_date)" if by_day else "SUM(times)")
        counted = exp.Filter(this=measure, expression=exp.Where(this=seen))
        return exp.column(self._counts.setdefault(counted, f"count_{len(self._counts) + 1}"))

    def _counted(self) -> exp.Select:
        columns = [count.as_(name, copy=False) for count, name in self._counts.items()]
        select = exp.select("patient_id", *columns)
        return select.from_("matched", copy=False).group_by("patient_id", copy=False)

    def _matched(self) -> exp.Select:
        select = exp.select("e.patient_id", "e.list_id", "e.event_date", "e.times")
        select.from_("listed AS e", copy=False)
        if self.indexed:
            select.select("e.event_date - m.index_date AS day_number", copy=False)
            select.join("members AS m", on="m.patient_id = e.patient_id", copy=False)
        as_of = self.target.as_of
        return select.where(sql("e.event_date <= :as_of", as_of=as_of)) if as_of else select

    def _weighed(self) -> exp.Expr:
        return sql(
            """SELECT patient_id, SUM(CAST(weight AS DOUBLE PRECISION)) AS code_score
            FROM (SELECT DISTINCT patient_id, list_id FROM matched WHERE :inside) AS seen
            JOIN weights USING (list_id) GROUP BY patient_id""",
            inside=exp.and_(
                *between(exp.column("day_number"), *self._weighed_days) or [exp.true()]
            ),
        )

    def _facts(self) -> exp.Select:
        sums = [*self._counts.values(), *["code_score"] * bool(self._weights)]
        columns = [sql("COALESCE(:sum, 0)", sum=exp.column(name)).as_(name) for name in sums]
        joined = ["counted", *["weighed"] * bool(self._weights)]
        if self._reads_people:
            today = date_digits(self._today())
            columns += [sql("FLOOR((:today - born) / 10000.0) AS age", today=today), sql("sex")]
            years = "FLOOR(:today / 10000.0) - FLOOR(born / 10000.0) AS age_by_year"
            columns += [sql(years, today=today.copy())] * self._reads_years
            joined.append("people")
        select = exp.select("patient_id", *columns).from_("members", copy=False)
        for step in joined:
            select.join(step, using="patient_id", join_type="left", copy=False)
        return select

    def _today(self) -> exp.Expr:
        if self.indexed:
            return exp.column("index_date")
        today = self.target.today
        return exp.convert(today) if today else sql("(SELECT MAX(event_date) FROM recorded)")
