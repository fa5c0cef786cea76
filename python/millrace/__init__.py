"""Millrace: MapReduce for HPC."""
