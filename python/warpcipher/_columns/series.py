"""A pandas column as Arrow's, and back with its dtype. pyarrow's own trip changes several dtypes."""

import contextlib
from typing import Any

import pandas as pd
import pyarrow as pa

from .._errors import InvalidArgument

_CATEGORY, _ARROW = "category of ", "arrow"
# Objects that Arrow takes as they are. Among others it may drop a time of day or a zone, and say nothing.
_PLAIN_OBJECTS = "string", "bytes", "integer", "floating", "boolean", "empty"


def to_arrow(series: Any, name: str) -> Any:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, categories = series.array.codes, to_arrow(pd.Series(series.dtype.categories), name)
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=codes < 0),
            pa.chunked_array([categories]).combine_chunks(),
            ordered=bool(series.dtype.ordered),
        )
    with contextlib.suppress(pa.ArrowException, OverflowError, TypeError, ValueError):  # they show values
        array = pa.array(series)
        is_plain = series.dtype != object or pd.api.types.infer_dtype(series) in _PLAIN_OBJECTS
        if is_plain or pa.types.is_nested(array.type):
            return array
        if array.drop_null().to_pylist() == series.dropna().tolist():
            return array
    raise InvalidArgument(
        f"column {name!r} has no type in Arrow that holds all its values as they are. Cast it to one dtype."
    )


def describe(dtype: Any) -> str:
    """What the Arrow type does not tell."""
    if isinstance(dtype, pd.CategoricalDtype):
        return _CATEGORY + describe(dtype.categories.dtype)
    if isinstance(dtype, pd.ArrowDtype):
        return _ARROW
    return f"string[{dtype.storage}]" if dtype.name == "string" else dtype.name


def from_arrow(column: pa.ChunkedArray, described: str) -> Any:
    """A Series with the default index. `described` is empty if the dtype is not known."""
    if described.startswith(_CATEGORY):
        whole = column.combine_chunks()
        categories = from_arrow(pa.chunked_array([whole.dictionary]), described.removeprefix(_CATEGORY))
        dtype = pd.CategoricalDtype(pd.Index(categories, categories.dtype), column.type.ordered)
        return pd.Series(pd.Categorical.from_codes(whole.indices.fill_null(-1).to_numpy(), dtype=dtype))
    if described == "object":
        return pd.Series(column.to_pylist(), dtype=object)
    with contextlib.suppress(TypeError):  # pandas cannot parse the name of every dtype
        if described != _ARROW and hasattr(dtype := pd.api.types.pandas_dtype(described), "__from_arrow__"):
            return pd.Series(dtype.__from_arrow__(column))
    if described == _ARROW or (column.null_count and pa.types.is_integer(column.type)):  # and not as floats
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    return column.to_pandas()
