#include "job/settings.h"

#include "base/array.h"
#include "base/file_alias.h"
#include "base/quantity.h"
#include "job/job.h"
#include "job/machine.h"

#define DEFAULT_WORKER_TIMEOUT 30.0
#define UNASKED_CHECKPOINT_BUDGET 0.04
#define DEFAULT_CHECKPOINT_INTERVAL 10.0
#define MOST_SECONDS 1e9
#define MOST_ATTEMPTS 100

/* These decide the rows, or how saved work is cut up. */
static const option_spec DEFINING[] = {
    {"include", 0, "GLOB", "Read only the files that match"},
    {"exclude", 0, "GLOB", "Leave out the files that match"},
    {"files-from", 0, "LIST", "Read the inputs named in this file, one a line"},
    {"skip-bad-files", 0, NULL, "Go on past damaged files, and list them"},
    {"local-input", 0, NULL, "Each node reads the inputs on its own disk"},
    {"delimiter", 0, "STRING", "What ends a record, instead of a line end"},
    {"encoding", 0, "NAME", "The encoding of the text, such as latin1"},
    {"split-size", 0, "SIZE", "Input for one map task (default: from the input)"},
    {"reducers", 0, "R", "Number of partitions (default: from the input)"},
};

static const option_spec OPERATIONAL[] = {
    {"memory", 0, "SIZE", "Cap for each rank, from 32M (default: a share of the node)"},
    {"scratch", 0, "DIR", "Where to spill (default: $SLURM_TMPDIR, $TMPDIR or /tmp)"},
    {"checkpoint", 0, "DIR", "Keep finished work here; the same command resumes"},
    {"checkpoint-interval", 0, "SECONDS", "How often to save (default: 10)"},
    {"worker-timeout", 0, "SECONDS", "Silence after which a rank is lost (default: 30)"},
    {"task-timeout", 0, "SECONDS", "Time after which an attempt fails (default: none)"},
    {"no-backup-tasks", 0, NULL, "Never repeat a task that is late"},
    {"isolate", 0, NULL, "Run each attempt in a child process"},
    {"skip-bad-records", 0, "N", "Skip up to N records on which map fails or crashes"},
    {"stats", 0, "FILE", "Write the run's figures as JSON"},
    {"report", 0, "FILE", "Keep an HTML page of the run up to date"},
    {"quiet", 0, NULL, "Show only warnings and errors"},
    {"help", 0, NULL, "Show this help"},
    {"version", 0, NULL, "Show the version"},
};

bool settings_declare_ranks(options *all, failure *why)
{
    static const option_spec RANKS = {"ranks", 0, "N|all",
                                      "Start N ranks, or one for each core (default: run alone)"};
    return options_declare_replaceable(all, &RANKS, why);
}

bool settings_declare_options(options *all, failure *why)
{
    static const option_spec ATTEMPTS = {"max-attempts", 0, "N",
                                         "Tries for each task (default: 4)"};
    return settings_declare_ranks(all, why) && output_declare_options(all, why) &&
           options_declare(all, DEFINING, COUNT_OF(DEFINING), why) &&
           options_declare_replaceable(all, &ATTEMPTS, why) &&
           options_declare(all, OPERATIONAL, COUNT_OF(OPERATIONAL), why);
}

bool settings_option_is_operational(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(OPERATIONAL); i++) {
        if (strcmp(OPERATIONAL[i].name, name) == 0) {
            return true;
        }
    }
    return strcmp(name, "overwrite") == 0;
}

void settings_set_memory(settings *config, uint64_t total)
{
    config->memory = (memory_budget){
        .total = total,
        .store = config->has_stages ? total / 8 : total / 8 * 3,
        .stage_output = total / 8,
        .work = total / 4,
        .staging = total / 16,
        .receive_buffer = min_u64(total / 8, GIB), /* MPI's displacements are int */
    };
    if (config->has_spare_memory) {
        config->memory.spare = config->has_stages ? total / 16 : total / 8;
        config->memory.store -= config->memory.spare;
    }
    config->format.size_limit = min_u64(total / 8, GIB);
    if (config->format.tables != NULL) {
        config->format.tables->options.record_limit = config->format.size_limit;
        config->format.tables->options.memory = total;
        config->format.tables->options.writes_hdf5 = config->output.format == FORMAT_HDF5;
        config->format.tables->options.most_bad_rows = config->skip_bad_records;
    }
}

static bool is_given(const options *all, const char *name)
{
    return options_get(all, name) != NULL;
}

static bool read_path(const options *all, const char *name, const char **path, failure *why)
{
    *path = options_get(all, name);
    *path = *path != NULL && strcmp(name, "files-from") != 0 ? file_location(*path) : *path;
    return *path == NULL || **path != '\0' || refuse(why, "--%s needs a path", name);
}

/* The options that were typed are for the inputs and the farm's tasks, not for its table. */
static bool read_farm(const mr_job *job, settings *config, failure *why)
{
    config->farm_format = config->format;
    config->farm_format.tables = &job->root->farm_inputs;
    config->farm_format.tables->options.most_bad_rows = config->skip_bad_records;
    config->format = (input_format){.tables = config->format.tables};
    config->skip_bad_records = 0;
    config->task_timeout = 0;
    config->isolate = false;
    return !config->selection.node_local || refuse(why, "%s takes no --local-input", job->name);
}

static bool read_input(const mr_job *job, settings *config, failure *why)
{
    const options *all = &job->options;
    config->selection = (input_selection){
        .arguments = &job->inputs,
        .node_local = is_given(all, "local-input"),
    };
    config->format.include = &options_find(all, "include")->values;
    config->format.exclude = &options_find(all, "exclude")->values;
    config->format.record_size = job->record_size;
    config->format.one_file_per_split = job->plans_by_input;
    config->format.is_whole = job->is_whole;
    config->format.takes_heads = job->read_head != NULL && !job->reads_csv_records;
    config->format.announces_files = job->file_hook != NULL;
    config->format.read = job->read;
    config->format.sharing = job->sharing;
    config->format.datasets = job->arrays.datasets.count > 0 ? &job->arrays.datasets : NULL;
    config->format.raw_values = job->arrays.raw_values;
    config->format.allows_partial_rows = job->arrays.allows_partial_rows;
    config->format.joins_datasets = job_joins_datasets(job);
    config->format.takes_rows = job->row_map != NULL;
    config->format.only_rows = job->map == NULL && !job_reads_tables(job);
    config->format.tables = job_reads_tables(job) ? &job->root->tables : NULL;
    config->format.table_test = job_table_test(job);
    config->format.job_state = job->state;
    config->format.encoding = options_get(all, "encoding");
    config->format.skip_bad_files = is_given(all, "skip-bad-files");
    const char *delimiter = options_get(all, "delimiter");
    if (delimiter != NULL && *delimiter == '\0') {
        return refuse(why, "--delimiter cannot be empty");
    }
    config->format.delimiter = buffer_bytes(&job->delimiter);
    if (job->source != NULL) {
        return (job->inputs.count == 0 && !is_given(all, "files-from") &&
                !config->selection.node_local && config->checkpoint == NULL) ||
               refuse(why, "a job that reads from memory takes no input files and no --checkpoint");
    }
    if (job->has_items) {
        return (job->inputs.count == 0 && !is_given(all, "files-from") &&
                !config->selection.node_local) ||
               refuse(why, "%s takes no input files", job->name);
    }
    return read_path(all, "files-from", &config->selection.files_from, why) &&
           (!job_has_farm(job) || read_farm(job, config, why)) &&
           (job->inputs.count > 0 || config->selection.files_from != NULL || job_has_farm(job) ||
            refuse(why, "name at least one input file or folder (see --help)"));
}

static bool read_sizes(const options *all, settings *config, failure *why)
{
    int64_t split_size = 0;
    int64_t reducers = 0;
    int64_t memory = 0;
    if (!options_get_int(all, "split-size", 1, INT64_MAX, &split_size, why) ||
        !options_get_int(all, "reducers", 1, MOST_REDUCERS, &reducers, why) ||
        !options_get_int(all, "memory", 0, INT64_MAX, &memory, why)) {
        return false;
    }
    config->split_size = (uint64_t)split_size;
    config->reducers = (uint32_t)reducers;
    if (!is_given(all, "memory")) {
        return true;
    }
    if ((uint64_t)memory < LEAST_MEMORY) {
        return refuse(why, "--memory must be at least 32M, not %s", options_get(all, "memory"));
    }
    settings_set_memory(config, (uint64_t)memory);
    return true;
}

static bool read_faults(const options *all, settings *config, failure *why)
{
    int64_t skip = 0;
    int64_t attempts = 0;
    bool ok =
        settings_read_worker_timeout(all, &config->worker_timeout, why) &&
        options_get_double(all, "task-timeout", 0.001, MOST_SECONDS, &config->task_timeout, why) &&
        options_get_double(all, "checkpoint-interval", 0, MOST_SECONDS,
                           &config->checkpoint_interval, why) &&
        options_get_int(all, "skip-bad-records", 0, INT64_MAX, &skip, why) &&
        (options_get_unless_replaced(all, "max-attempts") == NULL ||
         options_get_int(all, "max-attempts", 1, MOST_ATTEMPTS, &attempts, why)) &&
        read_path(all, "checkpoint", &config->checkpoint, why);
    config->skip_bad_records = (uint64_t)skip;
    config->max_attempts = (uint8_t)attempts;
    config->backups = !is_given(all, "no-backup-tasks");
    /* A thread that hangs cannot be ended, but a child process can. */
    config->isolate = is_given(all, "isolate") || skip > 0 || config->task_timeout > 0;
    return ok;
}

settings settings_defaults(void)
{
    return (settings){.worker_timeout = DEFAULT_WORKER_TIMEOUT,
                      .checkpoint_interval = DEFAULT_CHECKPOINT_INTERVAL,
                      .checkpoint_budget = 1};
}

bool settings_read(const mr_job *job, settings *config, failure *why)
{
    const options *all = &job->options;
    *config = settings_defaults();
    config->has_stages = job->next != NULL;
    config->has_spare_memory = job_needs_binding(job);
    config->quiet = is_given(all, "quiet");
    if (!is_given(all, "checkpoint")) {
        config->checkpoint_budget = UNASKED_CHECKPOINT_BUDGET;
    }
    return read_faults(all, config, why) && read_sizes(all, config, why) &&
           output_from_options(all, &config->output, why) &&
           (!job_has_sink(job) || config->output.path == NULL ||
            refuse(why, "a job that gives its rows to a sink takes no output")) &&
           read_path(all, "scratch", &config->scratch, why) &&
           read_path(all, "stats", &config->stats, why) &&
           read_path(all, "report", &config->report, why) && read_input(job, config, why);
}

bool settings_read_worker_timeout(const options *all, double *seconds, failure *why)
{
    *seconds = DEFAULT_WORKER_TIMEOUT;
    return options_get_double(all, "worker-timeout", 0.1, MOST_SECONDS, seconds, why);
}
