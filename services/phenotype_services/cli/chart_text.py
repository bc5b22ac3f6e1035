"""Chart reviews as the terminal shows them."""

from typing import TYPE_CHECKING

from phenotype_services.cli.common import table
from phenotype_services.cli.diagnostics_text import count_text, interval_text

if TYPE_CHECKING:
    from phenotype_lib.diagnostics.blind_review import Progress
    from phenotype_lib.diagnostics.chart_results import ChartReview
    from phenotype_lib.diagnostics.chart_sampling import ChartPlan, ChartSample
    from phenotype_lib.diagnostics.intervals import Interval


def plan_text(plan: "ChartPlan") -> str:
    rows = [(each["stratum"], each["patients"], each["drawn_patients"]) for each in plan["strata"]]
    whole = all(patients == charts for _, patients, charts in rows)
    return (
        f"{plan['charts']:,} charts should give the {plan['measure']} of {plan['ref']} to within "
        f"±{plan['margin']:.2f}.{' That is every patient.' * whole}\n\n"
        f"{table(('stratum', 'patients', 'charts'), rows)}\n\n"
        "Draw them by adding --out FILE or, for the sensitivity, --browser."
    )


def sample_text(sample: "ChartSample") -> str:
    drawn, found = sample["drawn_patients"], sample["found_patients"]
    if "strata" in sample:
        return f"{drawn:,} patients, whom {sample['ref']} finds or does not find, in mixed order"
    return f"{drawn:,} of the {found:,} patients that {sample['ref']} finds"


def progress_text(progress: "Progress") -> str:
    return (
        "Review {review}: {judged_charts:,} of {charts:,} charts judged, and {repeated_charts:,} "
        "of {charts_to_repeat:,} repeated.".format(**progress)
    )


def review_text(review: "ChartReview") -> str:
    if review["ppv"] is not None and review["interval"]:
        ppv = "{:.2f} (95%: {:.2f} to {:.2f})".format(review["ppv"], *review["interval"])
    else:
        ppv = f"at least {review['ppv_at_least']:.2f}" if review["ppv_at_least"] else "not known"
    judged, undecided = review["judged_patients"], review["undecided_patients"]
    rest = f", and {count_text(undecided)} without a yes or no" if undecided != 0 else ""
    charts = f"{count_text(judged)} charts{rest}"
    if "sensitivity" not in review:
        return f"{review['date']}: PPV {ppv} on {charts}."
    lines = [
        f"{review['date']}: {charts}.",
        f"Sensitivity {_figure(review['sensitivity'])}",
        f"Specificity {_figure(review['specificity'])}",
        f"PPV {ppv}",
        f"NPV {_figure(review['npv'])}",
    ]
    if "kappa" in review:
        repeated = count_text(review["repeated_patients"])
        lines.append(f"Kappa {_figure(review['kappa'])} on {repeated} repeated charts")
    return "\n  ".join(lines)


def _figure(figure: "Interval") -> str:
    return interval_text(figure, ".2f", "95%: ") or "not known"
