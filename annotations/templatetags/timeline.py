"""The plot of an entry's mentions over time."""

from typing import Any

from django import template

from annotations import charts
from annotations.models import Entity
from annotations.services.publishing import timeline
from annotations.services.quality import blinding
from annotations.templatetags import ui
from linking.records import year_of

register = template.Library()

MAX_BARS = 48
YEARS_IN_A_BAR = (1, 2, 5, 10, 20, 50, 100, 200, 500)
# The accent for the usual, red for the impossible, and amber for what may well be right.
COLOURS = {"during": "1", "before": "5", "after": "3"}


@register.inclusion_tag("publishing/timeline.html", takes_context=True)
def mentions_over_time(context: template.Context, entry: Entity) -> dict[str, Any]:
    found = timeline.of(entry, blinding.hidden_mentions(context["user"], entry.project))
    return {
        "entry": entry,
        "chart": _chart(entry, found.years) if found.years else None,
        "before": found.count("before"),
        "after": found.count("after"),
        "before_year": (year_of(entry.date) or 0) - 1,
        "after_year": (year_of(entry.end_date) or 0) + 1,
        "undated": found.undated,
    }


def _chart(entry: Entity, years: list[timeline.Year]) -> charts.Chart:
    first, last = years[0].year, years[-1].year
    width = next(n for n in YEARS_IN_A_BAR if last // n - first // n < MAX_BARS)
    bars = range(first // width, last // width + 1)
    series = {when: [0] * len(bars) for when in COLOURS if any(y.when == when for y in years)}
    for year in years:
        series[year.when][year.year // width - bars.start] += year.mentions
    names = {
        "during": ui.lifespan(entry) or "Mentions",  # type: ignore[arg-type]
        "before": f"Before {ui.year(entry.date)}",
        "after": f"After {ui.year(entry.end_date)}",
    }
    chart = charts.bars(
        "Mentions by year" if width == 1 else f"Mentions in each {width} years",
        [f"{-bar * width} BCE" if bar < 0 else str(bar * width) for bar in bars],
        {names[when]: counts for when, counts in series.items()},
    )
    for trace, when in zip(chart.traces, series, strict=True):
        trace.colour = COLOURS[when]
    return chart
