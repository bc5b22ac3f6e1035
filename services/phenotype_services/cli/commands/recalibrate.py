import click

from phenotype_services.cli.common import Invocation, invocation
from phenotype_services.cli.model_options import comma_list
from phenotype_services.cli.model_text import draft_text


@click.command("recalibrate")
@click.argument("ref", metavar="MODEL[@V]")
@click.option("--cohort", required=True, help="A labelled cohort of your own patients.")
@click.option("--name", help="The draft's name. Default: the model's, as its next version.")
@comma_list("--allow-missing", "SYSTEM,...", "Go on although this data looks incomplete.")
@click.option("--replace", is_flag=True, help="Overwrite a draft of that name.")
@invocation
def command(
    call: Invocation,
    ref: str,
    cohort: str,
    name: str | None,
    allow_missing: list[str] | None,
    replace: bool,
) -> None:
    """Recalibrate a model, such as an imported one, on your patients, as a draft."""
    from phenotype_lib.core.small_cells import EXACT
    from phenotype_lib.library import OnConflict
    from phenotype_lib.models.card import card_of
    from phenotype_lib.scoring.recalibration import recalibrate

    entry = recalibrate(
        call.workspace,
        ref,
        cohort=cohort,
        name=name,
        allow_missing=allow_missing or (),
        user=call.user,
        executor=call.executor,
        on_conflict=OnConflict(replace=replace),
    )
    card = card_of(call.workspace, entry, EXACT)
    call.emit(card, draft_text(card))
