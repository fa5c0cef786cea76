"""Whether a history of Gets and Puts is linearizable, by Wing and Gong's search."""

import collections
import math

# A Get's value is None for "no such key". A Put that got no answer ends at infinity.
Call = collections.namedtuple("Call", "kind key value start end")


def is_linearizable(history):
    """Keys are independent, so each is checked alone."""
    return all(has_legal_order([call for call in history if call.key == key])
               for key in {call.key for call in history})


def has_legal_order(calls):
    """A state is the calls yet to be placed, and the value that the others left."""
    waiting = [(frozenset(calls), None)]
    seen = set(waiting)
    while waiting:
        rest, value = waiting.pop()
        first_end = min((call.end for call in rest), default=math.inf)
        if first_end == math.inf:
            return True
        for call in rest:
            if call.start <= first_end and (call.kind == "put" or call.value == value):
                state = (rest - {call}, call.value)
                if state not in seen:
                    seen.add(state)
                    waiting.append(state)
    return False
