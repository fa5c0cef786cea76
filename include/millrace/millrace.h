/* Millrace: MapReduce on MPI. This header brings in all that a job needs. */
#ifndef MILLRACE_MILLRACE_H
#define MILLRACE_MILLRACE_H

#include <millrace/aggregates.h>
#include <millrace/array_results.h>
#include <millrace/arrays.h>
#include <millrace/farm.h>
#include <millrace/job.h>
#include <millrace/json.h>
#include <millrace/program.h>
#include <millrace/reader.h>
#include <millrace/stages.h>
#include <millrace/tables.h>
#include <millrace/task.h>
#include <millrace/types.h>
#include <millrace/words.h>

#endif
