/* The options of Hadoop's KeyFieldBasedPartitioner and KeyFieldBasedComparator. */
#include "stream/hadoop.h"
#include "stream/shell.h"

static const sort_key WHOLE_KEY = {.start = {1, 1, false}};

/* The next word, or "". */
static const char *take_word(const hadoop_properties *properties, const char **at)
{
    const char *start = *at + strspn(*at, " \t\n");
    *at = start + strcspn(start, " \t\n");
    return stream_keep(properties->job, &properties->plan->kept, "%.*s", (int)(*at - start), start);
}

static void read_keys(const hadoop_properties *properties, hadoop_property which,
                      stream_key_list *list)
{
    mr_job *job = properties->job;
    const char *at = properties->values[which] != NULL ? properties->values[which] : "";
    sort_key usual = WHOLE_KEY;
    for (const char *word; *(word = take_word(properties, &at)) != '\0';) {
        if (word_matches("-@(n|r|nr)", word)) {
            sort_key_add_ordering(&usual, word[1]);
            usual.reverse |= strchr(word, 'r') != NULL;
        } else if (word_matches("-k*", word)) {
            const char *text = word[2] != '\0' ? word + 2 : take_word(properties, &at);
            sort_key key;
            if (!word_matches("+([0-9.,nr])", text)) {
                mr_job_refuse(job, "%s: '%s' is no key; one is -kF[.C][nr][,F[.C][nr]]",
                              property_name(which), text);
            } else if (sort_key_parse(job, text, &WHOLE_KEY, &key)) {
                stream_key_list_add(job, list, key);
            }
        } else {
            stream_keep(job, &properties->plan->warnings, "as in Hadoop, %s ignores '%s'",
                        property_name(which), word);
        }
    }
    if (list->count == 0) {
        stream_key_list_add(job, list, WHOLE_KEY);
    }
    for (sort_key *key = list->items; list->count > 0 && key < list->items + list->count; key++) {
        if (key->ordering == SORT_TEXT && !key->reverse) {
            key->ordering = usual.ordering;
            key->reverse = usual.reverse;
        }
    }
}

static void begin_list(const hadoop_properties *properties, stream_key_list *list)
{
    mr_bytes separator = property_separator(properties, PROPERTY_KEY_FIELD_SEPARATOR);
    if (separator.size != 1) {
        mr_job_refuse(properties->job, "%s must be one byte, not '%s'",
                      property_name(PROPERTY_KEY_FIELD_SEPARATOR), separator.data);
    }
    *list = (stream_key_list){.separator = *separator.data, .is_hadoop = true};
}

static void warn_if_unused(const hadoop_properties *properties, hadoop_property which,
                           const char *needed)
{
    if (properties->values[which] != NULL) {
        stream_keep(properties->job, &properties->plan->warnings,
                    "as in Hadoop, %s has no effect without %s", property_name(which), needed);
    }
}

static void read_partitioner(const hadoop_properties *properties, stream_key_list *list)
{
    mr_job *job = properties->job;
    const char *name = mr_job_option(job, "-partitioner");
    name = name != NULL ? name : properties->values[PROPERTY_PARTITIONER];
    if (name == NULL || hadoop_is_class(name, "HashPartitioner")) {
        const char *needed = "-partitioner KeyFieldBasedPartitioner";
        warn_if_unused(properties, PROPERTY_PARTITIONER_OPTIONS, needed);
        warn_if_unused(properties, PROPERTY_PARTITION_FIELDS, needed);
    } else if (!hadoop_is_class(name, "KeyFieldBasedPartitioner")) {
        mr_job_refuse(job, "the partitioner %s is not supported; %s", name,
                      "KeyFieldBasedPartitioner and HashPartitioner are");
    } else if (properties->values[PROPERTY_PARTITION_FIELDS] != NULL) {
        sort_key key = WHOLE_KEY;
        key.end.field = (size_t)property_number(properties, PROPERTY_PARTITION_FIELDS, 0, 0);
        begin_list(properties, list);
        stream_key_list_add(job, list, key);
    } else {
        begin_list(properties, list);
        read_keys(properties, PROPERTY_PARTITIONER_OPTIONS, list);
    }
}

static void read_comparator(const hadoop_properties *properties, stream_key_list *list)
{
    const char *name = properties->values[PROPERTY_COMPARATOR];
    if (name == NULL || hadoop_is_class(name, "Text$Comparator")) {
        warn_if_unused(properties, PROPERTY_COMPARATOR_OPTIONS,
                       "mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator");
    } else if (!hadoop_is_class(name, "KeyFieldBasedComparator")) {
        mr_job_refuse(properties->job,
                      "%s: the comparator %s is not supported; KeyFieldBasedComparator is",
                      property_name(PROPERTY_COMPARATOR), name);
    } else {
        begin_list(properties, list);
        read_keys(properties, PROPERTY_COMPARATOR_OPTIONS, list);
    }
}

void hadoop_read_key_fields(const hadoop_properties *properties)
{
    read_partitioner(properties, &properties->plan->partition_keys);
    read_comparator(properties, &properties->plan->sort_keys);
}
