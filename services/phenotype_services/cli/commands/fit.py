import click

from phenotype_services.cli.common import Invocation, invocation
from phenotype_services.cli.model_options import comma_list
from phenotype_services.cli.model_text import draft_text


@click.command("fit")
@click.argument("cohort")
@comma_list("--concepts", "A,B@2", "Approved concepts or rules. Default: all concepts.")
@click.option("--name", help="The model's name. Default: the cohort's.")
@click.option("--notes", default="", help="For the reviewer. An approver can release them.")
@click.option("--balanced", is_flag=True, help="Weigh both classes alike. Gives up calibration.")
@click.option("--replace", is_flag=True, help="Overwrite a draft that is not your last fit.")
@invocation
def command(
    call: Invocation,
    cohort: str,
    concepts: list[str] | None,
    name: str | None,
    notes: str,
    balanced: bool,
    replace: bool,
) -> None:
    """Fit a draft model on a cohort and approved concepts."""
    from phenotype_lib.core.small_cells import EXACT
    from phenotype_lib.library import OnConflict
    from phenotype_lib.models.card import card_of
    from phenotype_lib.models.fitting import fit

    entry = fit(
        call.workspace,
        cohort=cohort,
        concepts=concepts,
        name=name,
        balanced=balanced,
        notes=notes,
        user=call.user,
        executor=call.executor,
        on_conflict=OnConflict(replace=replace),
    )
    card = card_of(call.workspace, entry, EXACT)
    call.emit(card, draft_text(card))
