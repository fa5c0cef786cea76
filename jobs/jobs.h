/* The built-in jobs. Each returns a new job for mr_main, or NULL without memory. */
#ifndef JOBS_JOBS_H
#define JOBS_JOBS_H

#include <millrace/millrace.h>

mr_job *wordcount_job(void);
mr_job *sort_job(void);
mr_job *grep_job(void);
mr_job *index_job(void);
mr_job *stream_job(void);
mr_job *sweep_job(void);
mr_job *kmer_job(void);
mr_job *pagerank_job(void);
mr_job *components_job(void);
mr_job *histogram_job(void);
mr_job *reduce_job(void);
mr_job *aggregate_job(void);
mr_job *join_job(void);
mr_job *distinct_job(void);
mr_job *select_job(void);
mr_job *shuffle_job(void);

#endif
