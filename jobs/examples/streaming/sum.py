#!/usr/bin/env python3
"""A reducer or combiner: adds up each key's numbers. The lines of one key come together."""

import itertools
import sys

pairs = (line.split(b"\t") for line in sys.stdin.buffer)
for key, group in itertools.groupby(pairs, key=lambda pair: pair[0]):
    sys.stdout.buffer.write(b"%s\t%d\n" % (key, sum(int(number) for _, number in group)))
