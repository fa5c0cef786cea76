"""Running tests/programs/array_blocks.c, and putting its blocks together."""

import json

import numpy as np

from results import read_rows


def read_blocks(run, names, *arguments, **options):
    datasets = [word for name in names.split() for word in ("--dataset", name)]
    run(*datasets, *arguments, "-o", "blocks", "--overwrite", **options)
    return [json.loads(value) for _, value in read_rows("blocks")]


def place_of(block):
    return tuple(slice(start, start + size) for start, size in zip(block["start"], block["shape"]))


def assemble(rows, number=0, key="data"):
    """A dataset as an array. The first one, and so any broadcast, must be covered exactly once."""
    frame = number if key == "data" else 0
    whole = np.full(rows[0]["blocks"][frame]["whole"], -1e99)
    covered = np.zeros(whole.shape, int)
    for row in rows:
        block = row["blocks"][frame]
        whole[place_of(block)] = np.reshape(row["blocks"][number][key], block["shape"])
        covered[place_of(block)] += 1
    assert frame > 0 or (covered == 1).all()
    return whole


def joined(rows):
    return next(row["joined"] for row in rows if row["joined"])
