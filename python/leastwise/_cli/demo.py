"""`leastwise demo`: forecasts the United States' population, and recovers a surface."""

import warnings

from leastwise import Functions, datasets, fit, select
from leastwise.display import table

_FORECAST_YEAR = 2021


def _census() -> None:
    year, population = datasets.census()
    choice = select(year, population)
    best = choice.best
    print(f"United States census, {year[0]:.0f} to {year[-1]:.0f}, in millions\n")
    print(choice)
    print(f"\nChosen: degree {choice.winner}\n")
    print(best.summary())
    low, high = best.interval(_FORECAST_YEAR, kind="prediction")
    print(f"\nPrediction for {_FORECAST_YEAR}: {best(_FORECAST_YEAR):.3f} million", end=" ")
    print(f"(95% interval {low:.1f} to {high:.1f})")

    print("\nHigher degrees follow the past more closely, and would have predicted:")
    for degree in range(len(best.coef), len(choice.scores)):
        with warnings.catch_warnings(record=True, action="always") as caught:
            forecast = fit(year, population, degree)(_FORECAST_YEAR)
        remark = f"  with an {caught[0].category.__name__}" if caught else ""
        print(f"  degree {degree:>2}  {forecast:>9.3f} million{remark}")


def _peaks() -> None:
    surface = fit(*datasets.peaks(), Functions(datasets.hill, datasets.ridge, datasets.pit))
    print(f"MATLAB's peaks surface, on {surface.n:,} points with simulated unit noise\n")
    found = zip(surface.names, (3, -10, -1 / 3), surface.coef, surface.stderr, strict=True)
    rows = [[name, *(f"{value:.4f}" for value in values)] for name, *values in found]
    print(*table([["term", "true", "estimate", "std error"], *rows]), sep="\n")


def demo() -> None:
    _census()
    print()
    _peaks()
