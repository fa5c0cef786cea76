/* Hadoop's job properties, as -D and -jobconf give them. */
#ifndef JOBS_STREAM_PROPERTIES_H
#define JOBS_STREAM_PROPERTIES_H

#include "stream/plan.h"

typedef enum hadoop_property {
    PROPERTY_REDUCES,
    PROPERTY_MAPS,
    PROPERTY_LEAST_SPLIT,
    PROPERTY_RECORD_DELIMITER,
    PROPERTY_INPUT_SEPARATOR,
    PROPERTY_IGNORE_KEY,
    PROPERTY_MAP_INPUT_SEPARATOR,
    PROPERTY_MAP_OUTPUT_SEPARATOR,
    PROPERTY_MAP_KEY_FIELDS,
    PROPERTY_REDUCE_INPUT_SEPARATOR,
    PROPERTY_REDUCE_OUTPUT_SEPARATOR,
    PROPERTY_REDUCE_KEY_FIELDS,
    PROPERTY_RESULT_SEPARATOR,
    PROPERTY_KEY_FIELD_SEPARATOR,
    PROPERTY_PARTITIONER,
    PROPERTY_PARTITIONER_OPTIONS,
    PROPERTY_PARTITION_FIELDS,
    PROPERTY_COMPARATOR,
    PROPERTY_COMPARATOR_OPTIONS,
    PROPERTY_COMPRESS,
    PROPERTY_CODEC,
    PROPERTY_EXIT_IS_FAILURE,
    PROPERTY_REPORTER_PREFIX,
    PROPERTY_MAP_SPECULATIVE,
    PROPERTY_REDUCE_SPECULATIVE,
    PROPERTY_MAP_ATTEMPTS,
    PROPERTY_REDUCE_ATTEMPTS,
    PROPERTY_JOB_NAME,
    PROPERTY_OUTPUT_FOLDER,
    PROPERTY_COUNT
} hadoop_property;

typedef struct hadoop_properties {
    mr_job *job;
    stream_plan *plan;
    const char *values[PROPERTY_COUNT]; /* NULL if not given */
} hadoop_properties;

/* Makes each a variable of the commands. Refuses the job for one that could change its rows and is
 * not supported. */
hadoop_properties properties_read(mr_job *job, stream_plan *plan);

/* Makes a variable of each of the property's names. */
void property_export(const hadoop_properties *all, hadoop_property which, const char *value);

const char *property_name(hadoop_property which);

/* These refuse the job for a value of the wrong kind. */
mr_bytes property_separator(const hadoop_properties *all, hadoop_property which);
int64_t property_number(const hadoop_properties *all, hadoop_property which, int64_t least,
                        int64_t fallback);
bool property_is_true(const hadoop_properties *all, hadoop_property which, bool fallback);

#endif
