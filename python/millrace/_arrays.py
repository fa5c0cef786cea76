"""The columns of a result as NumPy arrays, and those as pandas and xarray hold them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

_STORED = {"int64": "<i8", "double": "<f8", "date": "<i4", "timestamp": "<M8[us]",
           "timestamptz": "<M8[us]"}


def _unpack(bitmap: bytes, rows: int) -> Any:
    return np.unpackbits(np.frombuffer(bitmap, np.uint8), count=rows, bitorder="little").view(bool)


def to_array(kind: str, rows: int, values: Any, validity: bytes | None) -> Any:
    """Nulls become None, NaN or NaT. Integers and booleans have no such value, and are masked."""
    base, _, length = kind.rstrip("]").partition("[")
    if base == "bool":
        array = _unpack(values, rows)
    elif base in _STORED:
        array = np.frombuffer(values, _STORED[base])
        array = array.astype("M8[D]") if base == "date" else array
        array = array.reshape(rows, int(length)) if length else array
    else:
        array = np.fromiter(values, object, rows)
    if validity is not None:
        if base in ("int64", "bool"):
            array = np.ma.masked_array(array)
        array[~_unpack(validity, rows)] = np.ma.masked if base in ("int64", "bool") else None
    return array


def join(kind: str, pieces: list[Any]) -> Any:
    """The pieces of a column, end to end."""
    if not pieces:
        return to_array(kind, 0, bytearray(), None)
    if len(pieces) == 1:
        return pieces[0]
    return (np.ma if any(map(np.ma.isMaskedArray, pieces)) else np).concatenate(pieces)


def _to_series(kind: str, array: Any) -> Any:
    import pandas as pd

    if array.ndim == 2:
        nulls = np.ma.getmaskarray(array)[:, 0].tolist()
        rows = (None if null else row for null, row in zip(nulls, np.asarray(array)))
        return np.fromiter(rows, object, len(array))
    if np.ma.isMaskedArray(array):
        nullable = pd.arrays.BooleanArray if kind == "bool" else pd.arrays.IntegerArray
        return nullable(array.data, np.ma.getmaskarray(array))
    return pd.Series(array).dt.tz_localize("UTC") if kind == "timestamptz" else array


def to_frame(types: Mapping[str, str], arrays: Mapping[str, Any]) -> Any:
    import pandas as pd

    return pd.DataFrame({name: _to_series(types[name], array) for name, array in arrays.items()},
                        copy=False)


def to_dataset(arrays: Mapping[str, Any], key: list[str]) -> Any:
    """One dimension of rows, which the key's columns index."""
    import xarray as xr

    rows = key[0] if len(key) == 1 else "row"
    while len(key) != 1 and rows in arrays:
        rows += "_"
    dataset = xr.Dataset({name: ((rows, f"{name}_element")[:array.ndim], array)
                          for name, array in arrays.items()})
    return dataset.set_index({rows: key}) if len(key) > 1 else dataset
