#include "front/nodes.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/file.h"

/* A name that comes again adds its slots, as in PBS's file. */
static bool add_node(node_list *nodes, const char *name, unsigned long slots, failure *why)
{
    node fresh = {.slots = (uint32_t)clamp_u64(slots, 1, 1000000)};
    snprintf(fresh.name, sizeof fresh.name, "%s", name);
    for (size_t i = nodes->count; i-- > 0;) {
        if (strcmp(nodes->items[i].name, fresh.name) == 0) {
            nodes->items[i].slots += fresh.slots;
            return true;
        }
    }
    return ARRAY_APPEND(nodes->items, nodes->count, nodes->capacity, fresh, why);
}

bool nodes_from_slurm(node_list *nodes, failure *why)
{
    /* Such as "32(x3),16". Without a number of tasks, Slurm may count one a node. */
    bool has_tasks = getenv("SLURM_NTASKS") != NULL || getenv("SLURM_CPUS_PER_TASK") != NULL;
    bool is_step = getenv("SLURM_STEP_NUM_TASKS") != NULL;
    char *counts =
        getenv(has_tasks && !is_step ? "SLURM_TASKS_PER_NODE" : "SLURM_JOB_CPUS_PER_NODE");
    /* NOLINTNEXTLINE(cert-env33-c): the command is fixed */
    FILE *names = popen("scontrol show hostnames 2>/dev/null", "re");
    bool ok = names != NULL || fail_errno(why, "cannot run scontrol");
    unsigned long slots = 1;
    unsigned long repeats = 0;
    for (char name[256]; ok && fgets(name, sizeof name, names) != NULL; repeats -= repeats > 0) {
        if (repeats == 0 && counts != NULL && *counts != '\0') {
            slots = strtoul(counts, &counts, 10);
            repeats = strncmp(counts, "(x", 2) == 0 ? strtoul(counts + 2, &counts, 10) : 1;
            counts += strspn(counts, "),");
        }
        name[strcspn(name, "\n")] = '\0';
        ok = add_node(nodes, name, slots, why);
    }
    if (names != NULL) {
        pclose(names);
    }
    return ok;
}

/* Entries are NAME, NAME:SLOTS or NAME slots=SLOTS. */
static bool add_hosts(node_list *nodes, char *text, const char *separators, failure *why)
{
    bool ok = true;
    for (char *entry; ok && (entry = strsep(&text, separators)) != NULL;) {
        entry[strcspn(entry, "#")] = '\0';
        entry += strspn(entry, " \t");
        char *end = entry + strcspn(entry, ": \t");
        const char *count = *end == ':' ? end + 1 : strstr(end, " slots=");
        count = count != NULL ? count : strstr(end, "\tslots=");
        unsigned long slots =
            count != NULL ? strtoul(count + strcspn(count, "0123456789"), NULL, 10) : 1;
        *end = '\0';
        ok = *entry == '\0' || add_node(nodes, entry, slots, why);
    }
    return ok;
}

static bool add_host_file(node_list *nodes, const char *path, failure *why)
{
    buffer text = {0};
    if (!file_load(path, &text, why)) {
        why->status = MR_REFUSED;
    }
    buffer_append(&text, "", 1);
    bool ok = !failure_is_set(why) && buffer_check(&text, why) &&
              add_hosts(nodes, text.data, "\r\n", why);
    buffer_free(&text);
    return ok;
}

static bool is_option(const char *word, const char *const *names)
{
    const char *name = word + strspn(word, "-");
    while (*names != NULL && strcmp(*names, name) != 0) {
        names++;
    }
    return name != word && *names != NULL;
}

bool nodes_from_hosts(node_list *nodes, string_list *options, failure *why)
{
    static const char *const LISTS[] = {"H", "host", "hosts", NULL};
    static const char *const FILES[] = {"f", "hostfile", "machinefile", NULL};
    static const char *const VARIABLES[] = {"OMPI_MCA_orte_default_hostfile",
                                            "PRTE_MCA_prte_default_hostfile", "HYDRA_HOST_FILE",
                                            "PBS_NODEFILE", "LSB_DJOB_HOSTFILE"};
    bool ok = true;
    for (size_t i = 0; ok && i + 1 < options->count;) {
        char **word = &options->items[i];
        bool is_list = is_option(word[0], LISTS);
        if (!is_list && !is_option(word[0], FILES)) {
            i++;
            continue;
        }
        ok = is_list ? add_hosts(nodes, word[1], ",", why) : add_host_file(nodes, word[1], why);
        free(word[0]);
        free(word[1]);
        options->count -= 2;
        memmove(word, word + 2, (options->count - i) * sizeof *word);
    }
    for (size_t i = 0; ok && nodes->count == 0 && i < COUNT_OF(VARIABLES); i++) {
        const char *path = getenv(VARIABLES[i]);
        ok = path == NULL || *path == '\0' || add_host_file(nodes, path, why);
    }
    return ok;
}

uint64_t nodes_slots(const node_list *nodes, bool only_up)
{
    uint64_t slots = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        slots += only_up && nodes->items[i].is_down ? 0 : nodes->items[i].slots;
    }
    return slots;
}
