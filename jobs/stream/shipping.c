#include "stream/shipping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "command/command.h"
#include "command/folder.h"
#include "stream/hadoop.h"
#include "stream/scripts.h"
#include "stream/shell.h"

/* Larger files are linked. Python looks for modules beside a link's target, so scripts are not. */
#define LARGEST_COPY (1 << 20)

const char *stream_absolute(mr_job *job, stream_plan *plan, const char *path)
{
    char here[PATH_MAX];
    if (*path == '/' || getcwd(here, sizeof here) == NULL) {
        return path;
    }
    return stream_keep(job, &plan->kept, "%s/%s", here, path);
}

/* The path of what is shipped under this name, or NULL. */
static const char *find_name(const stream_plan *plan, const char *name, size_t size)
{
    const stream_strings *lists[] = {&plan->files, &plan->archives};
    for (size_t list = 0; list < 2; list++) {
        for (size_t i = 1; i < lists[list]->count; i += 2) {
            if (mr_equal(mr_string(lists[list]->items[i]), mr_bytes_of(name, size))) {
                return lists[list]->items[i - 1];
            }
        }
    }
    return NULL;
}

static void add_entry(mr_job *job, stream_plan *plan, stream_strings *list, const char *entry)
{
    const char *mark = strchrnul(entry, '#');
    const char *uri = stream_keep(job, &plan->kept, "%.*s", (int)(mark - entry), entry);
    const char *typed = hadoop_local_path(job, uri);
    int size = (int)strlen(typed);
    while (size > 1 && typed[size - 1] == '/') {
        size--;
    }
    typed = stream_keep(job, &plan->kept, "%.*s", size, typed);
    const char *path = stream_absolute(job, plan, typed);
    const char *name = *mark == '#' ? mark + 1 : basename(typed);
    const char *earlier = find_name(plan, name, strlen(name));
    struct stat status;
    struct stat other;
    if (stat(typed, &status) != 0 || access(typed, R_OK) != 0) {
        mr_job_refuse(job, "cannot ship %s: %s", typed, strerror(errno));
    } else if (word_matches("@(|.|..|*/*)", name)) {
        mr_job_refuse(job, "cannot ship %s under the name '%s'; add #NAME", typed, name);
    } else if (earlier == NULL) {
        list = S_ISDIR(status.st_mode) ? &plan->files : list;
        stream_keep(job, list, "%s", path);
        stream_keep(job, list, "%s", name);
        stream_scripts_declare_shipped(job, typed);
    } else if (stat(earlier, &other) != 0 || other.st_ino != status.st_ino ||
               other.st_dev != status.st_dev) {
        mr_job_refuse(job, "%s and %s are both shipped as %s; add #NAME to one", earlier, path,
                      name);
    }
}

void shipping_read_options(mr_job *job, stream_plan *plan)
{
    static const char *const OPTIONS[] = {"-files", "-file", "-cacheFile", "-archives",
                                          "-cacheArchive"};
    for (size_t option = 0; option < sizeof OPTIONS / sizeof *OPTIONS; option++) {
        stream_strings *list = strstr(OPTIONS[option], "rchive") ? &plan->archives : &plan->files;
        const char *at = NULL;
        for (size_t i = 0; (at = mr_job_option_at(job, OPTIONS[option], i)) != NULL; i++) {
            for (int size; *at != '\0'; at += size + (at[size] == ',')) {
                size = (int)strcspn(at, ",");
                add_entry(job, plan, list, stream_keep(job, &plan->kept, "%.*s", size, at));
            }
        }
    }
    const char *scratch = mr_job_option(job, "scratch");
    scratch = scratch != NULL ? scratch : getenv("TMPDIR");
    plan->scratch =
        scratch != NULL && *scratch != '\0' ? stream_absolute(job, plan, scratch) : "/tmp";
}

void shipping_find_program(mr_job *job, stream_plan *plan, stream_step *step)
{
    char **word = &step->words.items[0];
    const char *name = *word + (word_matches("./*", *word) ? 2 : 0);
    const char *shipped = find_name(plan, name, strcspn(name, "/"));
    const char *found = NULL;
    if (shipped != NULL && (strchr(name, '/') != NULL || is_file(shipped, F_OK))) {
        found = stream_keep(job, &plan->kept, "./%s", name);
    } else if (strchr(*word, '/') != NULL || stream_scripts_needs_folder(*word)) {
        found = stream_absolute(job, plan, *word);
    }
    char *copy = found != NULL ? strdup(found) : NULL;
    if (copy != NULL) {
        free(*word);
        *word = copy;
    } else if (found != NULL) {
        mr_job_fail(job, "out of memory");
    }
}

/* False with errno set. */
static bool copy_file(const char *from, const char *to)
{
    int in = open(from, O_RDONLY | O_CLOEXEC);
    int out = in >= 0 ? open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRWXU) : -1;
    ssize_t size = -1;
    while (out >= 0 && (size = sendfile(out, in, NULL, LARGEST_COPY)) > 0) {
    }
    bool ok = (out < 0 || close(out) == 0) && size == 0;
    if (in >= 0) {
        close(in);
    }
    return ok;
}

/* Hadoop makes a shipped program executable, which is done here to a copy. */
static void place_file(mr_task *task, const char *from, const char *to, bool is_program)
{
    struct stat status;
    bool copies = stat(from, &status) == 0 && S_ISREG(status.st_mode) &&
                  (status.st_size <= LARGEST_COPY || (is_program && access(from, X_OK) != 0));
    if (copies ? !copy_file(from, to) : symlink(from, to) != 0) {
        mr_fail(task, "cannot ship %s to %s: %s", from, to, strerror(errno));
    }
}

static void ignore_output(void *context, mr_bytes block)
{
    (void)context, (void)block;
}

static void unpack(mr_task *task, const char *from, const char *to)
{
    if (mkdir(to, S_IRWXU) != 0) {
        mr_fail(task, "cannot make %s: %s", to, strerror(errno));
        return;
    }
    bool is_zip = fnmatch("*.@(zip|jar)", from, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    const char *words[] = {is_zip ? "unzip" : "tar", is_zip ? "-qo" : "-xf", from, NULL};
    job_command *run = command_start(task, &(command_request){.arguments = (char *const *)words,
                                                              .folder = to,
                                                              .on_output = ignore_output});
    command_exit exit;
    if (run != NULL && command_finish(run, &exit) && exit.status != 0) {
        mr_fail(task, "cannot unpack %s: %s %s\n%s", from, words[0], exit.ending, exit.errors);
    }
    command_free(run);
}

bool shipping_make_folder(mr_task *task, const stream_step *step, char folder[PATH_MAX])
{
    const stream_plan *plan = mr_state(task);
    size_t files = plan->files.count;
    size_t count = files + plan->archives.count;
    *folder = '\0';
    if (count == 0) {
        return true;
    }
    snprintf(folder, PATH_MAX, "%s/millrace-task-XXXXXX", plan->scratch);
    if (mkdtemp(folder) == NULL) {
        mr_fail(task, "cannot make a folder for the shipped files in %s: %s; give --scratch DIR",
                plan->scratch, strerror(errno));
        return false;
    }
    for (size_t i = 0; i < count && !mr_should_stop(task); i += 2) {
        char **entry = i < files ? plan->files.items + i : plan->archives.items + (i - files);
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s", folder, entry[1]) >= PATH_MAX) {
            mr_fail(task, "the path of the shipped file %s is too long", entry[1]);
        } else if (i < files) {
            place_file(task, entry[0], path, strcmp(basename(step->words.items[0]), entry[1]) == 0);
        } else {
            unpack(task, entry[0], path);
        }
    }
    if (mr_should_stop(task)) {
        command_remove_folder(folder);
        return false;
    }
    return true;
}
