"""The records of `array`: blocks of an HDF5 dataset or a NetCDF variable."""

from collections.abc import Iterator, KeysView
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._frames import Body
from ._rows import Array, object_array

ELEMENTS = ["", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "text"]
TIME = np.dtype([("year", "i4"), ("day_of_year", "u2"), ("month", "u1"), ("day", "u1"),
                 ("hour", "u1"), ("minute", "u1"), ("second", "u1")], align=True)
NUMPY_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")


@dataclass(frozen=True, eq=False)
class Block:
    """Some steps along the first axis of an array, whole along the other axes.

    As a batch, `block[name]` gives the values by the array's name, and each coordinate by its own.
    """

    name: str
    values: Array
    """Decoded by the CF conventions: packed values are unpacked, and missing ones are NaN."""
    start: tuple[int, ...]
    """The index of the first value in the array that all the files make together."""
    dims: tuple[str, ...]
    coords: dict[str, Array]
    """This block's part of each coordinate. Times of the standard calendar are datetime64."""
    times: Array | None
    """Each time step's year, month, day, hour, minute, second and day_of_year, in any calendar."""
    attrs: dict[str, Any]
    path: str

    @property
    def slices(self) -> tuple[slice, ...]:
        """Where the block lies: `whole[block.slices]` is `block.values`."""
        return tuple(slice(start, start + size)
                     for start, size in zip(self.start, self.values.shape, strict=True))

    def __getitem__(self, name: str) -> Array:
        return self.values if name == self.name else self.coords[name]

    def keys(self) -> KeysView[str]:
        return {self.name: None, **self.coords}.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __repr__(self) -> str:
        return f"Block({self.name!r}, start={self.start}, shape={self.values.shape})"


def _elements(body: Body) -> Array:
    element = ELEMENTS[body.number()]
    if element == "text":
        return object_array([body.text() for _ in range(body.number())])
    return np.frombuffer(body.view(), element)


class Variable:
    """An mr_variable, as ranks/arrays.c sends it."""

    def __init__(self, body: Body) -> None:
        self.name = body.text()
        shape = body.numbers()
        self.dims = tuple(body.text() for _ in shape)
        self.attrs = {}
        for _ in range(body.number()):
            name, value = body.text(), _elements(body)
            self.attrs[name] = value[0] if len(value) == 1 else value
        data, times = _elements(body), np.frombuffer(body.view(), TIME)
        self.data = data.reshape(shape) if len(data) > 0 else None
        self.times = times.reshape(shape).view(np.recarray) if len(times) > 0 else None
        calendar = str(self.attrs.get("calendar", "standard")).lower()
        if self.times is not None and calendar in NUMPY_CALENDARS:
            at = {name: times[name].astype("i8").reshape(shape) for name in TIME.names or ()}
            month = ((at["year"] - 1970) * 12 + at["month"] - 1).astype("M8[M]")
            seconds = (((at["day"] - 1) * 24 + at["hour"]) * 60 + at["minute"]) * 60 + at["second"]
            self.data = month + seconds.astype("m8[s]")
        self.coordinates: list[Variable] = []

    @classmethod
    def with_coordinates(cls, body: Body) -> "Variable":
        variable = cls(body)
        while body.rest:
            variable.coordinates.append(cls(body))
        return variable

    def block(self, body: Body) -> Block:
        path, start, shape = body.text(), body.numbers(), body.numbers()
        values, missing = _elements(body), np.frombuffer(body.view(), bool)
        if len(missing) > 0:
            values = np.where(missing, np.nan, values)
        part = {dim: slice(first, first + size)
                for dim, first, size in zip(self.dims, start, shape, strict=True)}
        coords, times = {}, None
        for each in self.coordinates:
            where = tuple(part.get(dim, slice(None)) for dim in each.dims)
            if each.data is not None:
                coords[each.name] = each.data[where]
            if times is None and each.times is not None and len(each.dims) == 1:
                times = each.times[where]
        return Block(self.name, values.reshape(shape), start, self.dims, coords, times, self.attrs,
                     path)
