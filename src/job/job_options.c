/* A job's options, inputs and help: the functions of millrace/program.h, but for mr_main. */
#include "job/job.h"

#include <stdlib.h>

#include "base/file.h"

static void replace_text(mr_job *job, char **text, const char *fresh)
{
    free(*text);
    *text = fresh != NULL ? string_copy(fresh, &job->root->error) : NULL;
}

void mr_job_set_help(mr_job *job, const char *summary, const char *examples)
{
    if (job != NULL) {
        replace_text(job, &job->root->summary, summary);
        replace_text(job, &job->root->examples, examples);
    }
}

void mr_job_add_option(mr_job *job, const char *name, char letter, const char *placeholder,
                       const char *help)
{
    if (job != NULL) {
        options_declare(&job->root->options, &(option_spec){name, letter, placeholder, help}, 1,
                        &job->root->error);
    }
}

void mr_job_mark_operational(mr_job *job, const char *name)
{
    option *item = job != NULL ? (option *)options_find(&job->root->options, name) : NULL;
    if (item != NULL) {
        item->is_operational = true;
    } else {
        mr_job_fail(job, "the option --%s is not declared", name);
    }
}

void mr_job_add_argument(mr_job *job, const char *name, const char *help)
{
    if (job != NULL) {
        mr_job_add_option(job, name, 0, "TEXT", help);
        string_list_add(&job->root->arguments, name, &job->root->error);
    }
}

void mr_job_take_command(mr_job *job)
{
    if (job != NULL) {
        mr_job_add_option(job, "command", 0, "TEXT", "One word of the command, in place of --");
        job->root->takes_command = true;
    }
}

void mr_job_set_option(mr_job *job, const char *name, const char *value)
{
    if (job != NULL) {
        options_set(&job->root->options, name, value, &job->root->error);
    }
}

void mr_job_add_input(mr_job *job, const char *path)
{
    if (job != NULL) {
        string_list_add(&job->root->inputs, path, &job->root->error);
    }
}

void mr_job_depend_on(mr_job *job, const char *path)
{
    if (job != NULL) {
        string_list_add(&job->root->code_files, path, &job->root->error);
    }
}

void mr_job_depend_on_variable(mr_job *job, const char *name)
{
    if (job != NULL && !string_list_contains(&job->root->variables, name)) {
        string_list_add(&job->root->variables, name, &job->root->error);
        string_list_sort(&job->root->variables);
    }
}

mr_bytes mr_job_load(mr_job *job, const char *path)
{
    if (job == NULL) {
        return mr_string("");
    }
    mr_job *root = job->root;
    failure why = {0};
    buffer contents = {0};
    bool ok = file_load(path, &contents, &why);
    buffer_append(&contents, "", 1);
    if (ok && buffer_check(&contents, &why)) {
        buffer_append(&root->side_inputs, &contents, sizeof contents);
        buffer_check(&root->side_inputs, &why);
    }
    if (failure_is_set(&why)) {
        refuse(&root->error, "%s", why.message);
        buffer_free(&contents);
        return mr_string("");
    }
    mr_job_depend_on(job, path);
    return mr_bytes_of(contents.data, contents.size - 1);
}

const char *mr_job_option(const mr_job *job, const char *name)
{
    return job != NULL ? options_get(&job->root->options, name) : NULL;
}

const char *mr_job_option_at(const mr_job *job, const char *name, size_t index)
{
    const option *item = job != NULL ? options_find(&job->root->options, name) : NULL;
    return item != NULL && index < item->values.count ? item->values.items[index] : NULL;
}

int64_t mr_job_int_option(mr_job *job, const char *name, int64_t least, int64_t most,
                          int64_t fallback)
{
    if (job != NULL) {
        options_get_int(&job->root->options, name, least, most, &fallback, &job->root->error);
    }
    return fallback;
}

double mr_job_double_option(mr_job *job, const char *name, double least, double most,
                            double fallback)
{
    if (job != NULL) {
        options_get_double(&job->root->options, name, least, most, &fallback, &job->root->error);
    }
    return fallback;
}

void mr_job_set_setup(mr_job *job, void (*setup)(mr_job *job))
{
    if (job != NULL) {
        job->root->setup = setup;
    }
}

void mr_job_refuse(mr_job *job, const char *format, ...)
{
    if (job != NULL) {
        va_list arguments;
        va_start(arguments, format);
        failure_set_list(&job->root->error, MR_REFUSED, format, arguments);
        va_end(arguments);
    }
}

void mr_job_fail(mr_job *job, const char *format, ...)
{
    if (job != NULL) {
        va_list arguments;
        va_start(arguments, format);
        failure_set_list(&job->root->error, MR_FAILED, format, arguments);
        va_end(arguments);
    }
}

json_t *job_options_json(const mr_job *job)
{
    return json_from_options(&job->root->options);
}
