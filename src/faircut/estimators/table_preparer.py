"""The preprocessing of ``faircut table`` as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from faircut.core.errors import InputError
from faircut.estimators.indexed_array import attach_index, get_row_index
from faircut.preprocessing.plan import create_plan

type Columns = str | int | Sequence[str | int]


class TablePreparer(TransformerMixin, BaseEstimator):
    """Scale numbers, encode categories and impute missing values, as ``faircut table`` does.

    - Numbers and dates get mean 0 and variance 1, after missing values are filled with the median.
      Text that mostly spells numbers is numeric. There "?", "NA" and the like are missing values,
      and any other text is an error.
    - Other text, booleans and categorical types get one indicator for each of the 50 most frequent
      values, and one for missing values. Rarer values, and those unseen in the fit, get none.
    - A column of numeric vectors is scaled as a whole, to a total variance of 1.
    - Ids, row counters, names and constant columns are excluded.

    Parameters
    ----------
    ignore : column or list of columns, default=()
        Columns to exclude, by name, or by index in an array. List the protected attributes here,
        unless they reach :meth:`fit` under their names.
    categorical : column or list of columns, default=()
        Columns to encode as categories whatever they hold, such as postcodes.
    missing : list of str or numbers, default=()
        Additional markers of a missing value among numbers, such as "refused" or -999.
    scale : {"standard", "none"}, default="standard"
        "none" leaves numbers in their own units, as coordinates and embeddings require.

    Attributes
    ----------
    columns_ : dict
        A description of each column's encoding.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if ``X`` was a pandas or polars frame.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"age": ["31", "?", "45"], "sex": ["f", "m", "f"]})
    >>> TablePreparer(ignore="sex").fit(table).columns_["age"]
    'number, scaled; 1 missing value filled with the median, 38'
    """

    __metadata_request__fit: ClassVar = {"sensitive_features": True}

    def __init__(
        self,
        *,
        ignore: Columns = (),
        categorical: Columns = (),
        missing: Columns = (),
        scale: str = "standard",
    ) -> None:
        self.ignore = ignore
        self.categorical = categorical
        self.missing = missing
        self.scale = scale

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Fit the encoding of each column of a pandas frame, a polars frame or an array.

        A column is excluded if a series or frame in ``sensitive_features`` has its name. Metadata
        routing requests them by default.
        """
        X = _collect_lazy_frame(X)
        table = _split_columns(X, min_row_count=2)
        validate_data(
            self, X if _has_column_names(X) else np.empty((0, len(table))), skip_check_array=True
        )
        self._names = list(table)
        protected = [
            name for name in _get_attribute_names(sensitive_features) if name in self._names
        ]
        unused = dict.fromkeys(protected if _has_column_names(X) else (), "a protected attribute")
        unused |= dict.fromkeys(_to_strings(self.ignore), "ignored")
        categorical, missing = _to_strings(self.categorical), _to_strings(self.missing)
        self._plan = create_plan(table, unused, categorical, missing, scale=self.scale)
        self.columns_ = self._plan.describe()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the rows as a finite matrix. A data frame need not have the unused columns.

        The index of a pandas frame is kept as the matrix's attribute ``index``, by which
        :class:`FairSpectralClustering` matches groups and links to the rows.
        """
        check_is_fitted(self)
        X = _collect_lazy_frame(X)
        table = _split_columns(X, min_row_count=1)
        if not (_has_column_names(X) and hasattr(self, "feature_names_in_")):
            validate_data(self, np.empty((0, len(table))), reset=False, skip_check_array=True)
            table = dict(zip(self._names, table.values(), strict=True))
        matrix = self._plan.transform(table)
        return matrix if (index := get_row_index(X)) is None else attach_index(matrix, index)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the output's column names: "age" for a number, "town=Leeds" for an indicator."""
        check_is_fitted(self)
        names = self._names if input_features is None else list(input_features)
        if len(names) != len(self._names):
            raise InputError(f"input_features should have length equal to {len(self._names)}.")
        new_names = dict(zip(self._names, names, strict=True))
        renamed = [
            f"{new_names[feature.name]}{name.removeprefix(feature.name)}"
            for feature in self._plan.features
            for name in feature.feature_names
        ]
        return np.array(renamed, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _to_strings(values: Columns | None) -> list[str]:
    if values is None:
        return []
    return [str(values)] if isinstance(values, str | int | float) else list(map(str, values))


def _get_attribute_names(features: Any) -> list[Any]:
    """Return the names of the attributes in ``sensitive_features``."""
    if isinstance(features, list | tuple):
        return [series.name for series in features if hasattr(series, "name")]
    if isinstance(features, dict):
        return [name for name, values in features.items() if np.ndim(values) == 1]
    return list(getattr(features, "columns", [getattr(features, "name", None)]))


def _has_column_names(X: Any) -> bool:
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


def _collect_lazy_frame(X: Any) -> Any:
    return X.collect() if type(X).__name__ == "LazyFrame" else X


def _split_columns(X: Any, min_row_count: int) -> dict[str, Any]:
    """Return the columns of a frame by name, or those of an array by index."""
    if hasattr(X, "column_names"):  # a PyArrow table, whose attribute `columns` holds the data
        return _split_columns(X.to_pandas(), min_row_count)
    if hasattr(X, "columns"):
        table = {str(name): X[name] for name in X.columns}
        if len(table) < len(X.columns):
            names = list(map(str, X.columns))
            raise InputError(f"X has two columns named {max(names, key=names.count)!r}.")
    else:
        X = np.array(X, dtype=object) if isinstance(X, list) else X
        X = check_array(X, dtype=None, ensure_all_finite=False)
        table = {str(index): column for index, column in enumerate(X.T)}
    if len(X) < min_row_count:
        raise InputError(f"X has {len(X)} sample(s), but needs at least {min_row_count}.")
    return table
