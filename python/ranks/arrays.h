/* Arrays to a worker. block.py is the other side. The frames borrow what they are given. */
#ifndef PYTHON_RANKS_ARRAYS_H
#define PYTHON_RANKS_ARRAYS_H

#include <millrace/arrays.h>

#include "frame.h"

void arrays_put_variable(frame *out, const mr_variable *variable);
void arrays_put_block(frame *out, const mr_array *block);

#endif
