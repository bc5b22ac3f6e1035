"""Curates CCS's 20 commonest lists at one site, and scores them on every other stay.

python -m tests.benchmarks.curation.transfer SIZE... [--system ICD10CM] [--questions 10]
"""

import click
import numpy as np

from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.curation.decisions import Answer, Settings, Start
from phenotype_lib.curation.session import Curation
from phenotype_services.cli.common import table
from tests.benchmarks.curation import sites

NEARLY_ALL = 0.9


def curated(session, true, elsewhere, questions):
    """Before each question and after the last: the recall elsewhere, and the choice."""
    data, everyone = session.data, sites.patients(elsewhere, true.columns)
    session.apply(Start(concept=true.name, codes=[data.codes[true.seeds[0]]]))
    for _ in range(questions + 1):
        choice, concept = session.choice(true.name), session.state.concepts[true.name]
        recall = sites.patients(elsewhere, concept.rule.columns) / everyone
        yield recall, 1 - choice.missing, choice.complete
        action = "accept" if data.columns[choice.code] in true.columns else "reject"
        session.apply(Answer(action=action, concept=true.name, code=choice.code))


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, type=int)
@click.option("--system", type=click.Choice(["ICD9CM", "ICD10CM"]), default="ICD9CM")
@click.option("--questions", default=10)
def main(sizes, system, questions):
    rows = []
    for size in sizes:
        data, elsewhere = sites.site(system, size)
        session = Curation(Similarities.of(data), Settings())
        truth = sites.commonest(data, elsewhere, sites.ccs(system), 20, titled=False)
        states = [list(curated(session, true, elsewhere, questions)) for true in truth]
        recall, stated, complete = np.moveaxis(np.array(states), 2, 0)
        first = [
            row[said.argmax()] for row, said in zip(recall, complete, strict=True) if any(said)
        ]
        said = [np.mean(first), np.mean(np.greater(first, NEARLY_ALL))] if first else [None, None]
        rows.append([size, recall[:, -1].mean(), stated[:, -1].mean(), len(first), *said])
    header = ["stays", "recall", "stated", "looked complete", "recall then", f"over {NEARLY_ALL}"]
    click.echo(table(header, rows))


if __name__ == "__main__":
    main()
