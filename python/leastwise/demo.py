"""Forecasts the United States' population. Run it with `python -m leastwise.demo`."""

import leastwise as lw

FORECAST_YEAR = 2021


def main() -> None:
    year, population = lw.datasets.census()
    choice = lw.select(year, population)
    best = choice.best
    print(f"United States census, {year[0]:.0f} to {year[-1]:.0f}, in millions\n")
    print(choice)
    print(f"\nChosen: degree {len(best.coef) - 1}")
    for name, value, error in zip(best.names, best.coef, best.stderr, strict=True):
        print(f"  {name:<4}{value:>22.15g}  +/- {error:.3g}")
    print(f"Prediction for {FORECAST_YEAR}: {best(FORECAST_YEAR):.3f} million")

    print("\nHigher degrees follow the past more closely, and would have predicted:")
    for degree in range(len(best.coef), len(choice.scores)):
        rival = lw.fit(year, population, degree)
        print(f"  degree {degree:>2}  {rival(FORECAST_YEAR):>9.3f} million  (rss {rival.rss:.1f})")


if __name__ == "__main__":
    main()
