"""The calls that stand in for NumPy's and MATLAB's."""
