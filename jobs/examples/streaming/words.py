#!/usr/bin/env python3
"""A mapper: prints each word with a count of 1, and counts the lines."""

import sys

lines = 0
for line in sys.stdin.buffer:
    lines += 1
    sys.stdout.buffer.writelines(word + b"\t1\n" for word in line.split())
print(f"reporter:counter:input,lines,{lines}", file=sys.stderr)
