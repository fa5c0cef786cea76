#include "stream/properties.h"

#include <ctype.h>
#include <strings.h>

#include "stream/numbers.h"
#include "stream/shell.h"

/* Each name since Hadoop 2, and the one before if it differs. */
static const char *const NAMES[PROPERTY_COUNT][2] = {
    [PROPERTY_REDUCES] = {"mapreduce.job.reduces", "mapred.reduce.tasks"},
    [PROPERTY_MAPS] = {"mapreduce.job.maps", "mapred.map.tasks"},
    [PROPERTY_LEAST_SPLIT] = {"mapreduce.input.fileinputformat.split.minsize",
                              "mapred.min.split.size"},
    [PROPERTY_RECORD_DELIMITER] = {"textinputformat.record.delimiter"},
    [PROPERTY_INPUT_SEPARATOR] = {"mapreduce.input.keyvaluelinerecordreader.key.value.separator",
                                  "key.value.separator.in.input.line"},
    [PROPERTY_IGNORE_KEY] = {"stream.map.input.ignoreKey"},
    [PROPERTY_MAP_INPUT_SEPARATOR] = {"stream.map.input.field.separator"},
    [PROPERTY_MAP_OUTPUT_SEPARATOR] = {"stream.map.output.field.separator"},
    [PROPERTY_MAP_KEY_FIELDS] = {"stream.num.map.output.key.fields"},
    [PROPERTY_REDUCE_INPUT_SEPARATOR] = {"stream.reduce.input.field.separator"},
    [PROPERTY_REDUCE_OUTPUT_SEPARATOR] = {"stream.reduce.output.field.separator"},
    [PROPERTY_REDUCE_KEY_FIELDS] = {"stream.num.reduce.output.key.fields"},
    [PROPERTY_RESULT_SEPARATOR] = {"mapreduce.output.textoutputformat.separator",
                                   "mapred.textoutputformat.separator"},
    [PROPERTY_KEY_FIELD_SEPARATOR] = {"mapreduce.map.output.key.field.separator",
                                      "map.output.key.field.separator"},
    [PROPERTY_PARTITIONER] = {"mapred.partitioner.class"},
    [PROPERTY_PARTITIONER_OPTIONS] = {"mapreduce.partition.keypartitioner.options",
                                      "mapred.text.key.partitioner.options"},
    [PROPERTY_PARTITION_FIELDS] = {"num.key.fields.for.partition"},
    [PROPERTY_COMPARATOR] = {"mapreduce.job.output.key.comparator.class",
                             "mapred.output.key.comparator.class"},
    [PROPERTY_COMPARATOR_OPTIONS] = {"mapreduce.partition.keycomparator.options",
                                     "mapred.text.key.comparator.options"},
    [PROPERTY_COMPRESS] = {"mapreduce.output.fileoutputformat.compress", "mapred.output.compress"},
    [PROPERTY_CODEC] = {"mapreduce.output.fileoutputformat.compress.codec",
                        "mapred.output.compression.codec"},
    [PROPERTY_EXIT_IS_FAILURE] = {"stream.non.zero.exit.is.failure"},
    [PROPERTY_REPORTER_PREFIX] = {"stream.stderr.reporter.prefix"},
    [PROPERTY_MAP_SPECULATIVE] = {"mapreduce.map.speculative",
                                  "mapred.map.tasks.speculative.execution"},
    [PROPERTY_REDUCE_SPECULATIVE] = {"mapreduce.reduce.speculative",
                                     "mapred.reduce.tasks.speculative.execution"},
    [PROPERTY_MAP_ATTEMPTS] = {"mapreduce.map.maxattempts", "mapred.map.max.attempts"},
    [PROPERTY_REDUCE_ATTEMPTS] = {"mapreduce.reduce.maxattempts", "mapred.reduce.max.attempts"},
    [PROPERTY_JOB_NAME] = {"mapreduce.job.name", "mapred.job.name"},
    [PROPERTY_OUTPUT_FOLDER] = {"mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"},
};

/* Any other name is the user's own, or tunes a part of Hadoop that rows do not pass through. */
#define OF_MAPREDUCE                                                                               \
    "@(mapreduce|mapred|stream|textinputformat|aggregate|total.order|map.output|reduce.output).*"

/* Of those, these only concern resources, scheduling, logs or temporary data. */
static const char *const HARMLESS[] = {
    "*.@(memory|resource|cpu|java|jvm|log|userlog|profile|ulimit|shuffle|merge|speculative)?(.*)",
    "*.@(ubertask|slowstart|running|counters|notification|end-notification|jobhistory|am)?(.*)",
    "*.@(queuename|queue.name|priority|tags|pool|acl-*|node-label-expression|user.name|timeout)",
    "*.@(failures.percent|failures.maxpercent|maxtaskfailures.*)",
    "*.@(io.sort.*|buffer.percent|parallel.copies|tasks.maximum|submit.*|compression.type)",
    "*.@(local|system|temp|tmp|staging).dir",
    "*.@(split.maxsize|max.split.size|split.metainfo.maxsize|input.dir.recursive|compress.type)",
    "*.@(map.output.compress*|compress.map.output|classpath.first|classloader|create.symlink)",
    "mapreduce.@(framework.name|client.*|cluster.*|jobtracker.*|tasktracker.*|task.files.*)",
    "mapreduce.fileoutputcommitter.algorithm.version",
    "mapred.job.tracker",
    /* The manual has the last of these, which Hadoop does not read. */
    "stream.@(tmpdir|jobconf.truncate.limit|joindelay.milli|num.reduce.output.fields)",
};

/* Settings, with their values, that ask for what is done anyway. */
#define DEFAULTS                                                                                   \
    "@(stream.@(map|reduce).@(in|out)put=text|*output.@(key|value).class=*.io.Text|"               \
    "*.marksuccessfuljobs=true)"

const char *property_name(hadoop_property which)
{
    return NAMES[which][0];
}

static void export_as(const hadoop_properties *all, const char *name, const char *value)
{
    char *entry = stream_strings_add(&all->plan->variables, "%s=%s", name, value);
    if (entry == NULL) {
        mr_job_fail(all->job, "out of memory");
    }
    for (size_t i = 0; entry != NULL && name[i] != '\0'; i++) {
        entry[i] = (char)(isalnum((unsigned char)name[i]) ? name[i] : '_');
    }
}

void property_export(const hadoop_properties *all, hadoop_property which, const char *value)
{
    for (size_t i = 0; i < 2 && NAMES[which][i] != NULL; i++) {
        export_as(all, NAMES[which][i], value);
    }
}

static bool is_harmless(const char *name, const char *setting)
{
    bool harmless = !word_matches(OF_MAPREDUCE, name) || word_matches(DEFAULTS, setting);
    for (size_t i = 0; !harmless && i < sizeof HARMLESS / sizeof *HARMLESS; i++) {
        harmless = word_matches(HARMLESS[i], name);
    }
    return harmless;
}

static void read_setting(hadoop_properties *all, const char *setting)
{
    const char *value = strchr(setting, '=');
    if (value == NULL || value == setting) {
        mr_job_refuse(all->job, "-D %s: a property is given as NAME=VALUE", setting);
        return;
    }
    const char *name =
        stream_keep(all->job, &all->plan->kept, "%.*s", (int)(value++ - setting), setting);
    for (hadoop_property which = 0; which < PROPERTY_COUNT; which++) {
        const char *old = NAMES[which][1];
        if (strcmp(name, NAMES[which][0]) == 0 || (old != NULL && strcmp(name, old) == 0)) {
            all->values[which] = value;
            property_export(all, which, value);
            return;
        }
    }
    if (!is_harmless(name, setting)) {
        mr_job_refuse(all->job,
                      "-D %s is not supported, and Hadoop's rows might differ with it; if only the"
                      " commands read it, pass it with -cmdenv",
                      name);
    }
    export_as(all, name, value);
}

hadoop_properties properties_read(mr_job *job, stream_plan *plan)
{
    hadoop_properties all = {job, plan, {0}};
    static const char *const OPTIONS[] = {"property", "-jobconf"};
    for (size_t option = 0; option < 2; option++) {
        const char *setting = NULL;
        for (size_t i = 0; (setting = mr_job_option_at(job, OPTIONS[option], i)) != NULL; i++) {
            read_setting(&all, setting);
        }
    }
    return all;
}

static void refuse_value(const hadoop_properties *all, hadoop_property which, const char *wanted)
{
    mr_job_refuse(all->job, "%s must be %s, not '%s'", property_name(which), wanted,
                  all->values[which]);
}

mr_bytes property_separator(const hadoop_properties *all, hadoop_property which)
{
    const char *value = all->values[which];
    if (value != NULL && strpbrk(value, "\r\n") != NULL) {
        refuse_value(all, which, "text within a line");
    } else if (value != NULL && strcmp(value, "\\t") == 0) {
        stream_keep(all->job, &all->plan->warnings,
                    "%s is a backslash and a t, as it is in Hadoop; leave it out for a tab",
                    property_name(which));
    }
    return mr_string(value != NULL ? value : "\t");
}

int64_t property_number(const hadoop_properties *all, hadoop_property which, int64_t least,
                        int64_t fallback)
{
    int64_t number = fallback;
    if (all->values[which] != NULL &&
        (!stream_parse_integer(mr_string(all->values[which]), &number) || number < least)) {
        refuse_value(all, which, least > 0 ? "a whole number from 1" : "a whole number from 0");
        return fallback;
    }
    return number;
}

bool property_is_true(const hadoop_properties *all, hadoop_property which, bool fallback)
{
    const char *value = all->values[which];
    if (value != NULL && strcasecmp(value, "true") != 0 && strcasecmp(value, "false") != 0) {
        refuse_value(all, which, "true or false");
    }
    return value != NULL ? strcasecmp(value, "true") == 0 : fallback;
}
