"""Millrace: MapReduce for HPC."""

from .result import Result, ResultError, open

__all__ = ["Result", "ResultError", "open"]
