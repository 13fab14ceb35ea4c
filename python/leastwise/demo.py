"""Forecasts the United States' population. Run it with `python -m leastwise.demo`."""

import warnings

import leastwise as lw

FORECAST_YEAR = 2021


def main() -> None:
    year, population = lw.datasets.census()
    choice = lw.select(year, population)
    best = choice.best
    print(f"United States census, {year[0]:.0f} to {year[-1]:.0f}, in millions\n")
    print(choice)
    print(f"\nChosen: degree {choice.winner}\n")
    print(best.summary())
    low, high = best.interval(FORECAST_YEAR, kind="prediction")
    print(f"\nPrediction for {FORECAST_YEAR}: {best(FORECAST_YEAR):.3f} million", end=" ")
    print(f"(95% interval {low:.1f} to {high:.1f})")

    print("\nHigher degrees follow the past more closely, and would have predicted:")
    for degree in range(len(best.coef), len(choice.scores)):
        with warnings.catch_warnings(record=True, action="always") as caught:
            forecast = lw.fit(year, population, degree)(FORECAST_YEAR)
        remark = f"  with an {caught[0].category.__name__}" if caught else ""
        print(f"  degree {degree:>2}  {forecast:>9.3f} million{remark}")


if __name__ == "__main__":
    main()
