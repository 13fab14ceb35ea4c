"""The one way in for users' data: what they hold becomes columns that the core reads in place.

`containers.read` keeps the labels of any container in a `Labelled` array, a `Grid` matches several
such arrays by their labels, and a `Schema` matches them to an existing fit. Calls enter through
`dataset` (rows to fit), `points` (where to predict), `series` (`fit_many`), `group_keys` and
`matrices` (the drop-ins).
"""
