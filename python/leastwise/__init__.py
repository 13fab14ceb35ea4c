"""Linear least squares that gets every digit right, at the speed of reading the data."""

from importlib import import_module

from leastwise._core import ConvergenceError, RankError, build_info

__version__: str = build_info()["version"]

# Each module loads on first use, which keeps the import quick. The stub lists the same names.
_HOMES = {
    name: module
    for module, names in {
        "_api.accumulator": ["Accumulator"],
        "_results.curve": ["Curve"],
        "_results.fits": ["Fits"],
        "_results.rolling_fits": ["RollingFits"],
        "_api.chunks": ["fit_chunks", "select_chunks"],
        "_api.fit": ["fit"],
        "_compat.lstsq": ["lstsq"],
        "_api.many": ["fit_groups", "fit_many", "fit_rolling"],
        "_compat.matlab": ["mldivide", "mrdivide"],
        "_models.terms": [
            "Categorical",
            "Fourier",
            "Functions",
            "Model",
            "Polynomial",
            "Product",
            "Smooth",
            "Spline",
            "Sum",
            "Without",
        ],
        "_models.expressions": ["Expression"],
        "_api.regress": ["formula_columns", "regress"],
        "_api.select_terms": ["select_terms"],
        "_results.inference": ["Comparison", "Wald", "compare"],
        "_cmake": ["get_cmake_dir"],
        "_compat.polyfit": ["polyfit"],
        "_compat.polyval": ["polyval"],
        "_results.fit": ["Diagnostics", "Fit", "Harmonics", "Omitted", "SmoothTerm"],
        "_report.summary": ["Summary"],
        "_api.select": ["Selection", "select"],
        "_report.warnings": ["AccuracyWarning", "ExtrapolationWarning"],
    }.items()
    for name in names
}

__all__ = ["ConvergenceError", "RankError", "build_info", "datasets"]
__all__ += _HOMES


def __getattr__(name: str) -> object:
    if name == "datasets":
        return import_module("leastwise.datasets")
    if name not in _HOMES:
        raise AttributeError(f"module 'leastwise' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"leastwise.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
