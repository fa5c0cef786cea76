/* Runs commands as map, combine and reduce, in the manner of Hadoop Streaming. */
#include "jobs.h"
#include "setup.h"
#include "stream/command.h"
#include "stream/hadoop.h"
#include "stream/keys.h"
#include "stream/native.h"
#include "stream/reducers.h"
#include "stream/shell.h"

static void end_command(mr_task *task)
{
    stream_command_end(mr_local(task));
    mr_set_local(task, NULL);
}

static const char *split_path(const mr_task *task)
{
    uint64_t start = 0;
    uint64_t size = 0;
    return mr_split_path(task, &start, &size);
}

/* A mapper expects a table's header first, and a line end within quotes does not end a record. */
static bool is_table(const char *path)
{
    const char *slash = strrchr(path, '/');
    return fnmatch("*.@(csv|tsv|tab|psv)?(.*)", slash != NULL ? slash + 1 : path,
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void warn(mr_task *task)
{
    const stream_plan *plan = mr_state(task);
    for (size_t i = 0; i < plan->warnings.count; i++) {
        mr_warn(task, plan->warnings.items[i], "%s", plan->warnings.items[i]);
    }
    uint64_t start = 0;
    uint64_t size = 0;
    const char *path = mr_split_path(task, &start, &size);
    if (start > 0 && !plan->has_header && is_table(path)) {
        mr_warn(task, "stream table",
                "%s is cut at line ends, even within quotes, and only its first mapper gets its"
                " header; with --header each gets the header and whole records",
                path);
    }
}

/* A split has one file, but each page of a crawl has a path of its own. NULL on failure. */
static stream_command *mapper_for(mr_task *task, const char *path)
{
    stream_plan *plan = mr_state(task);
    if (mr_local(task) != NULL && strcmp(plan->mapped_path, path) == 0) {
        return mr_local(task);
    }
    end_command(task);
    free(plan->mapped_path);
    plan->mapped_path = strdup(path);
    if (plan->mapped_path == NULL) {
        mr_fail(task, "out of memory");
    }
    if (!mr_should_stop(task)) {
        mr_set_local(task, stream_command_start(task, &plan->map, path));
    }
    return mr_local(task);
}

/* As Hadoop's input formats read it: a CR ends a line too, and a line may be a key and a value. */
static void write_hadoop_record(mr_task *task, stream_command *mapper, mr_bytes rest)
{
    const stream_plan *plan = mr_state(task);
    for (const char *cr = rest.data; cr != NULL;) {
        cr = mr_block_shape(task) == MR_LINES ? memchr(rest.data, '\r', rest.size) : NULL;
        mr_bytes line = mr_bytes_of(rest.data, cr != NULL ? (size_t)(cr - rest.data) : rest.size);
        if (cr != NULL) {
            rest = mr_bytes_of(cr + 1, rest.size - line.size - 1);
        }
        if (plan->input.key_fields > 0) {
            mr_bytes key;
            line_split(&plan->input, line, &key, &line);
            if (!plan->ignores_input_key) {
                stream_command_write(mapper, key);
                stream_command_write(mapper, plan->map_input_separator);
            }
        }
        stream_command_write(mapper, line);
        stream_command_write(mapper, mr_string("\n"));
    }
}

static void map(mr_task *task, mr_bytes block)
{
    const stream_plan *plan = mr_state(task);
    stream_command *mapper = mapper_for(task, mr_path(task));
    if (mapper == NULL) {
        return;
    }
    if (plan->is_hadoop &&
        (plan->input.key_fields > 0 || memchr(block.data, '\r', block.size) != NULL)) {
        for (mr_bytes record; mr_next_record(task, &block, &record);) {
            write_hadoop_record(task, mapper, record);
        }
        return;
    }
    stream_command_write(mapper, block);
    if (mr_block_shape(task) != MR_LINES) {
        stream_command_write(mapper, mr_string("\n"));
    }
}

static void write_header(mr_task *task, mr_bytes header, bool is_first)
{
    (void)is_first;
    stream_command *mapper = mapper_for(task, mr_path(task));
    if (mapper != NULL) {
        stream_command_write(mapper, header);
        stream_command_write(mapper, mr_string("\n"));
    }
}

/* A split in which no record begins has its mapper too. */
static void end_map(mr_task *task)
{
    const stream_plan *plan = mr_state(task);
    if (mr_local(task) == NULL && !plan->whole_files && !plan->has_header) {
        mapper_for(task, split_path(task));
    }
    warn(task);
    end_command(task);
}

static void read_path(mr_task *task, mr_source *source)
{
    (void)task;
    mr_source_deliver(source, mr_string(mr_source_path(source)));
}

static void begin_combine(mr_task *task)
{
    const stream_plan *plan = mr_state(task);
    mr_set_local(task, stream_command_start(task, &plan->combine, plan->mapped_path));
}

static void begin_reduce(mr_task *task)
{
    const stream_plan *plan = mr_state(task);
    mr_set_local(task, stream_command_start(task, &plan->reduce, NULL));
}

static void write_pair(mr_task *task, mr_bytes key, mr_bytes value)
{
    const stream_plan *plan = mr_state(task);
    stream_command *command = mr_local(task);
    if (command == NULL) {
        return;
    }
    stream_keys_restore(plan, &key, &value);
    stream_command_write(command, key);
    if (value.data != NULL || plan->is_hadoop) {
        stream_command_write(command, plan->reduce_input_separator);
        stream_command_write(command, value);
    }
    stream_command_write(command, mr_string("\n"));
}

static void combine_group(mr_task *task, mr_bytes key, mr_values *values)
{
    for (mr_bytes value; mr_next_value(values, &value);) {
        write_pair(task, key, value);
    }
}

/* Hadoop discards what the reducer of an empty partition prints, so there it starts only now. */
static void reduce_pair(mr_task *task, mr_bytes key, mr_bytes value)
{
    const stream_plan *plan = mr_state(task);
    if (plan->reduce.words.count == 0) {
        stream_keys_restore(plan, &key, &value);
        stream_emit_row(task, key, value);
        return;
    }
    if (mr_local(task) == NULL && !mr_should_stop(task)) {
        begin_reduce(task);
    }
    write_pair(task, key, value);
}

static void reduce_group(mr_task *task, mr_bytes key, mr_values *values)
{
    for (mr_bytes value; mr_next_value(values, &value);) {
        reduce_pair(task, key, value);
    }
}

/* Returns what takes the mapper's pairs. */
static mr_row_fn *set_up_reduce(mr_job *job, stream_plan *plan)
{
    plan->reduce.emit = plan->is_hadoop ? stream_emit_row : mr_emit;
    if (plan->is_map_only) {
        mr_job_set_arrangement(job, MR_INPUT_ORDER);
        return plan->reduce.emit;
    }
    if (plan->builtin == BUILTIN_AGGREGATE) {
        if (plan->sort_keys.count > 0) {
            mr_job_refuse(job, "the reducer aggregate takes no comparator or --sort-key");
        }
        return stream_set_up_aggregate(job);
    }
    plan->combine.emit = stream_keys_set_up(job, plan);
    if (plan->builtin != BUILTIN_NONE) {
        return stream_set_up_arithmetic(job);
    }
    bool has_reducer = plan->reduce.words.count > 0;
    if (has_reducer) {
        mr_job_set_hooks(job, MR_REDUCE, plan->is_hadoop ? NULL : begin_reduce, end_command);
    }
    if (plan->combine.words.count > 0) {
        mr_job_set_combine(job, combine_group);
        mr_job_set_hooks(job, MR_COMBINE, begin_combine, end_command);
        mr_job_set_reduce(job, reduce_group);
    } else if (has_reducer || plan->is_hadoop || plan->sort_keys.count > 0) {
        mr_job_set_rewrite(job, reduce_pair);
    }
    return plan->combine.emit;
}

static void set_up_input(mr_job *job, stream_plan *plan)
{
    plan->has_header = job_has_option(job, "header");
    if (plan->has_header && (plan->whole_files || job_has_option(job, "delimiter"))) {
        mr_job_refuse(job, "--header does not go with --whole-files or --delimiter");
    } else if (plan->has_header) {
        mr_job_keep_files_whole(job, NULL);
        mr_job_read_csv_records(job, write_header);
    } else if (job_has_option(job, "sep") || job_has_option(job, "no-quotes")) {
        mr_job_refuse(job, "--sep and --no-quotes describe the input of --header");
    } else if (plan->whole_files) {
        mr_job_set_reader(job, read_path, MR_WHOLE_FILES);
    }
}

static void set_up_files(mr_job *job, stream_plan *plan)
{
    const char *path = NULL;
    for (size_t i = 0; (path = mr_job_option_at(job, "file", i)) != NULL; i++) {
        if (!is_file(path, F_OK)) {
            mr_job_refuse(job, "--file %s is not a file", path);
        }
        mr_job_depend_on(job, path);
    }
    plan->log_folder = path = mr_job_option(job, "task-logs");
    for (const char *end = path; end != NULL && *end != '\0';) {
        end = strchrnul(end + 1, '/');
        mkdir(stream_keep(job, &plan->kept, "%.*s", (int)(end - path), path), ACCESSPERMS);
    }
    if (path != NULL &&
        (*path == '\0' || access(stream_keep(job, &plan->kept, "%s/", path), W_OK | X_OK) != 0)) {
        mr_job_refuse(job, "--task-logs '%s' is not a folder that can be made or written to", path);
    }
}

static void setup(mr_job *job)
{
    stream_plan *plan = malloc(sizeof *plan);
    if (plan == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    *plan = (stream_plan){.map = {.role = "map", .output = TAB_SEPARATED},
                          .combine = {.role = "combine", .output = TAB_SEPARATED},
                          .reduce = {.role = "reduce", .output = TAB_SEPARATED},
                          .reduce_input_separator = mr_string("\t"),
                          .reporter = "reporter:"};
    mr_job_set_state(job, plan, stream_plan_free);
    if (!job_has_option(job, "split-size")) {
        mr_job_keep_files_whole(job, is_table);
    }
    const char *hadoop = hadoop_option_given(job);
    const char *native = native_option_given(job);
    if (hadoop != NULL && native != NULL) {
        mr_job_refuse(job, "--%s does not go with Hadoop's %s: give all the job in one spelling",
                      native, hadoop);
    } else if (hadoop != NULL) {
        hadoop_read_options(job, plan);
    } else {
        native_read_options(job, plan);
    }
    set_up_input(job, plan);
    set_up_files(job, plan);
    plan->map.emit = set_up_reduce(job, plan);
}

mr_job *stream_job(void)
{
    mr_job *job = mr_job_new("stream");
    mr_job_set_help(job, "Run shell commands as map, combine and reduce, as Hadoop Streaming does.",
                    "millrace stream --ranks 4 --map ./map.py --reduce sum logs -o out.h5\n"
                    "millrace stream --map 'cut -d, -f2' --reduce 'uniq -c' sales.csv\n"
                    "millrace stream --whole-files --map 'sha256sum \"$1\"' --reduce NONE images\n"
                    "millrace stream -files m.py,r.py -mapper m.py -reducer r.py -input in"
                    " -output out");
    native_declare_options(job);
    mr_job_add_option(job, "header", 0, NULL,
                      "Give each mapper the CSV header, then whole records");
    mr_job_add_option(job, "sep", 0, "CHAR", "With --header: the separator (default: detected)");
    mr_job_add_option(job, "no-quotes", 0, NULL, "With --header: quotes are ordinary characters");
    mr_job_add_option(job, "file", 0, "PATH", "A file whose change makes a checkpoint stale");
    mr_job_add_option(job, "task-logs", 0, "DIR", "Keep each command's standard error here");
    mr_job_mark_operational(job, "task-logs");
    hadoop_declare_options(job);
    mr_job_set_command_line_hook(job, hadoop_read_paths);
    mr_job_set_setup(job, setup);
    mr_job_plan_by_input(job);
    mr_job_set_block_map(job, map);
    mr_job_set_hooks(job, MR_MAP, NULL, end_map);
    return job;
}
