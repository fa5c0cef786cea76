#include "front/launch_plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wordexp.h>

#include "base/array.h"
#include "base/buffer.h"
#include "comm/comm.h"
#include "job/machine.h"
#include "supervisor/front_link.h"

/* The user's own settings win. A launcher ignores those of the others. */
static const char *const DEFAULTS[] = {
    "OMPI_ALLOW_RUN_AS_ROOT=1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
    "OMPI_MCA_rmaps_base_oversubscribe=1",
    "PRTE_MCA_rmaps_default_mapping_policy=slot:oversubscribe",
    /* A rank has several threads, and two jobs would be bound to the same cores. */
    "OMPI_MCA_hwloc_base_binding_policy=none",
    "PRTE_MCA_hwloc_default_binding_policy=none",
    /* The front process says why a launch ended, and clears up after it. */
    "OMPI_MCA_orte_execute_quiet=1",
    "PRTE_MCA_prte_execute_quiet=1",
    "OMPI_MCA_odls_base_sigkill_timeout=0",
    /* Or a daemon whose mpiexec has died goes on trying to reach it. */
    "HYDRA_PROXY_RETRY_COUNT=0",
    /* Or after sbatch --export=NONE, ranks would get no environment. */
    "SLURM_EXPORT_ENV=ALL",
    /* A shell or a dead launch may hold the CPUs. This also reaches the srun that mpiexec runs. */
    "SLURM_OVERLAP=1",
};

/* What an outer launcher left would mislead this one, or its ranks. */
static const char *const INHERITED[] = {
    (FRONT_VARIABLE "="),
    "OMPI_COMM_WORLD_",
    "OMPI_UNIVERSE_SIZE=",
    "OMPI_MCA_ess",
    "OMPI_MCA_pmix=",
    "OMPI_MCA_orte_hnp_",
    "OMPI_MCA_orte_local_",
    "PMIX_RANK=",
    "PMIX_NAMESPACE=",
    "PMIX_SERVER_",
    "PMIX_ID=",
    "PMIX_DSTORE_",
    "PMI_",
    "MPI_LOCAL",
    "SLURM_STEP",
    "SLURM_PROCID=",
    "SLURM_TASK_PID=",
    "SLURM_PTY_",
    "SLURM_CPU_BIND",
    "SLURM_NTASKS",
    "SLURM_NPROCS=",
    "SLURM_DISTRIBUTION=",
    "SLURM_EXPORT_ENV=",
};

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool find_program(const char *name, char path[PATH_MAX])
{
    const char *folders = strchr(name, '/') == NULL ? setting("PATH") : NULL;
    snprintf(path, PATH_MAX, "%s", name);
    for (size_t size = 0; folders != NULL && *folders != '\0';
         folders += size + (folders[size] == ':')) {
        size = strcspn(folders, ":");
        snprintf(path, PATH_MAX, "%.*s/%s", (int)size, folders, name);
        if (access(path, X_OK) == 0) {
            return true;
        }
    }
    return strchr(name, '/') != NULL && access(path, X_OK) == 0;
}

static bool find_mpiexec(char path[PATH_MAX])
{
    return find_program(comm_launcher(), path) || find_program("mpiexec", path);
}

/* Each task of `srun -n 4 script` has its own CPUs, and the rest of the allocation is not its. */
static bool owns_allocation(void)
{
    const char *tasks = setting("SLURM_STEP_NUM_TASKS");
    return setting("SLURM_JOB_ID") != NULL && setting("SLURM_JOB_NODELIST") != NULL &&
           (tasks == NULL || strcmp(tasks, "1") == 0 || setting("SLURM_PTY_PORT") != NULL);
}

static bool choose_launcher(launch_plan *plan, failure *why)
{
    const char *named = setting("MILLRACE_LAUNCHER");
    if (named == NULL && plan->is_in_slurm && find_program("srun", plan->launcher)) {
        plan->kind = LAUNCHER_SRUN;
        return plan->is_default_srun = true;
    }
    if (named == NULL || strcmp(named, "mpirun") == 0 || strcmp(named, "mpiexec") == 0) {
        return find_mpiexec(plan->launcher) ||
               refuse(why,
                      "--ranks cannot find %s: load your MPI's module, or set MILLRACE_LAUNCHER",
                      comm_launcher());
    }
    const char *name = basename(named);
    plan->kind = strcmp(name, "srun") == 0                                     ? LAUNCHER_SRUN
                 : starts_with(name, "mpirun") || starts_with(name, "mpiexec") ? LAUNCHER_MPIEXEC
                                                                               : LAUNCHER_OTHER;
    return find_program(named, plan->launcher) ||
           refuse(why, "MILLRACE_LAUNCHER is %s, which is not a program that can be run", named);
}

static bool read_options(string_list *options, failure *why)
{
    const char *text = setting("MILLRACE_LAUNCHER_OPTIONS");
    wordexp_t words;
    if (text == NULL) {
        return true;
    }
    if (wordexp(text, &words, WRDE_NOCMD) != 0) {
        return refuse(why, "cannot split MILLRACE_LAUNCHER_OPTIONS into words: %s", text);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < words.we_wordc; i++) {
        ok = string_list_add(options, words.we_wordv[i], why);
    }
    wordfree(&words);
    return ok;
}

static bool has_only_this_node(const node_list *nodes)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *slurm_name = setting("SLURMD_NODENAME");
    const char *name = nodes->count == 1 ? nodes->items[0].name : "";
    return nodes->count == 1 && (strcmp(name, host) == 0 || strcmp(name, "localhost") == 0 ||
                                 (slurm_name != NULL && strcmp(name, slurm_name) == 0));
}

bool launch_plan_find(launch_plan *plan, failure *why)
{
    *plan = (launch_plan){.is_in_slurm = owns_allocation()};
    if (getentropy(&plan->tag, sizeof plan->tag) != 0) {
        return fail_errno(why, "cannot get a random number");
    }
    if (!choose_launcher(plan, why) || !read_options(&plan->options, why) ||
        (plan->kind == LAUNCHER_MPIEXEC && !nodes_from_hosts(&plan->nodes, &plan->options, why)) ||
        (plan->is_in_slurm && plan->nodes.count == 0 && !nodes_from_slurm(&plan->nodes, why))) {
        return false;
    }
    plan->is_local = plan->nodes.count > 0 ? has_only_this_node(&plan->nodes)
                                           : plan->kind == LAUNCHER_MPIEXEC && !plan->is_in_slurm &&
                                                 setting("PE_HOSTFILE") == NULL;
    return true;
}

void launch_plan_free(launch_plan *plan)
{
    string_list_free(&plan->options);
    free(plan->nodes.items);
}

uint32_t launch_plan_all_ranks(const launch_plan *plan)
{
    return plan->nodes.count > 0 ? (uint32_t)nodes_slots(&plan->nodes, false) : machine_cores();
}

void launch_plan_prefer_mpiexec(launch_plan *plan)
{
    char path[PATH_MAX];
    if (plan->is_default_srun && plan->options.count == 0 && find_mpiexec(path)) {
        memcpy(plan->launcher, path, sizeof path);
        plan->kind = LAUNCHER_MPIEXEC;
    }
}

static bool is_passed_on(const launch_plan *plan, const char *entry)
{
    bool hides_slurm = !plan->is_in_slurm && plan->kind == LAUNCHER_MPIEXEC;
    for (size_t i = 0; i < COUNT_OF(INHERITED); i++) {
        if (starts_with(entry, INHERITED[i])) {
            return false;
        }
    }
    return !(hides_slurm &&
             (starts_with(entry, "SLURM_JOBID=") || starts_with(entry, "SLURM_NODELIST=")));
}

static bool add_default(string_list *environment, const char *entry, failure *why)
{
    for (size_t i = 0; i < environment->count; i++) {
        if (strncmp(environment->items[i], entry, strcspn(entry, "=") + 1) == 0) {
            return true;
        }
    }
    return string_list_add(environment, entry, why);
}

static bool add_quick_start(const launch_plan *plan, string_list *environment, failure *why)
{
    /* The launcher's options may map ranks by device. */
    bool applies = plan->is_local && plan->kind == LAUNCHER_MPIEXEC && plan->options.count == 0;
    for (size_t i = 0; i < COUNT_OF(FRONT_QUICK_START); i++) {
        applies &= getenv(FRONT_QUICK_START[i].name) == NULL;
    }
    bool ok = true;
    for (size_t i = 0; ok && applies && i < COUNT_OF(FRONT_QUICK_START); i++) {
        char entry[64];
        snprintf(entry, sizeof entry, "%s=%s", FRONT_QUICK_START[i].name,
                 FRONT_QUICK_START[i].value);
        ok = string_list_add(environment, entry, why);
    }
    return ok;
}

static bool make_environment(const launch_plan *plan, string_list *out, failure *why)
{
    bool ok = true;
    for (char **entry = environ; ok && *entry != NULL; entry++) {
        ok = !is_passed_on(plan, *entry) || string_list_add(out, *entry, why);
    }
    for (size_t i = 0; ok && i < COUNT_OF(DEFAULTS); i++) {
        ok = add_default(out, DEFAULTS[i], why);
    }
    return ok && add_quick_start(plan, out, why) &&
           add_default(out,
                       comm_open_mpi_version() > 0 ? "SLURM_MPI_TYPE=pmix" : "SLURM_MPI_TYPE=pmi2",
                       why);
}

static void MR_PRINTF(2, 3) put_word(buffer *words, const char *format, ...)
{
    char text[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_append(words, text, strlen(text) + 1);
}

/* srun uses no more nodes than ranks. mpiexec fills the slots in order, so they are scaled up. */
static void put_nodes(const launch_plan *plan, const node_list *nodes, uint32_t ranks,
                      buffer *words)
{
    uint64_t slots = nodes_slots(nodes, true);
    if (slots == 0 || plan->kind == LAUNCHER_OTHER) {
        return;
    }
    uint32_t used = 0;
    put_word(words, plan->kind == LAUNCHER_SRUN   ? "--nodelist"
                    : comm_open_mpi_version() > 0 ? "--host"
                                                  : "-hosts");
    for (const node *each = nodes->items; each < nodes->items + nodes->count; each++) {
        if (!each->is_down && used < ranks) {
            buffer_printf(words, "%s%s", used++ > 0 ? "," : "", each->name);
            if (plan->kind == LAUNCHER_MPIEXEC) {
                buffer_printf(words, ":%u",
                              (unsigned)divide_up(each->slots * max_u64(ranks, slots), slots));
            }
        }
    }
    buffer_append(words, "", 1);
    if (plan->kind == LAUNCHER_SRUN) {
        put_word(words, "--nodes=%u", used);
    }
}

static void put_srun_options(const launch_plan *plan, uint32_t ranks, buffer *words)
{
    const char *cpus = setting("SLURM_CPUS_PER_TASK");
    put_word(words, "--kill-on-bad-exit=1");
    put_word(words, "--quiet");
    if (plan->is_in_slurm && ranks > nodes_slots(&plan->nodes, true)) {
        put_word(words, "--overcommit");
    } else if (cpus != NULL && setting("SLURM_STEP_NUM_TASKS") == NULL) {
        put_word(words, "--cpus-per-task=%s", cpus);
    }
}

/* mpiexec looks for its own options among the job's, so they are quoted, and a shell undoes it. */
static void put_program(const string_list *program, buffer *words)
{
    static const char SHELL[] = "/bin/sh\0-c\0eval exec \"$@\"\0sh";
    buffer_append(words, SHELL, sizeof SHELL);
    for (size_t i = 0; i < program->count; i++) {
        buffer_append(words, "'", 1);
        for (const char *next = program->items[i]; *next != '\0'; next++) {
            buffer_append(words, *next == '\'' ? "'\\''" : next, *next == '\'' ? 4 : 1);
        }
        buffer_append(words, "'", 2);
    }
}

static bool make_command(const launch_plan *plan, const node_list *nodes, uint32_t ranks,
                         const string_list *program, launch_command *out, failure *why)
{
    buffer words = {0};
    put_word(&words, "%s", plan->launcher);
    put_nodes(plan, nodes, ranks, &words);
    if (plan->kind == LAUNCHER_SRUN) {
        put_srun_options(plan, ranks, &words);
    } else if (plan->kind == LAUNCHER_MPIEXEC && comm_open_mpi_version() > 0) {
        buffer_append(&words, "-x\0" FRONT_VARIABLE, sizeof "-x\0" FRONT_VARIABLE);
    }
    for (size_t i = 0; i < plan->options.count; i++) {
        put_word(&words, "%s", plan->options.items[i]);
    }
    put_word(&words, "-n");
    put_word(&words, "%u", ranks);
    put_program(program, &words);
    bool ok = buffer_check(&words, why) && make_environment(plan, &out->environment, why);
    for (size_t at = 0; ok && at < words.size; at += strlen(words.data + at) + 1) {
        ok = string_list_add(&out->words, words.data + at, why);
    }
    buffer_free(&words);
    return ok;
}

/* Open MPI's daemon waits for ever if mpiexec dies during their handshake. mpiexec copies MCA
 * settings to its daemons' command lines, so one that means nothing marks them as ours. */
static bool has_tagged_daemons(const launch_plan *plan)
{
    return plan->kind == LAUNCHER_MPIEXEC && comm_open_mpi_version() > 0 && !plan->is_local;
}

bool launch_plan_command(const launch_plan *plan, uint32_t ranks, const string_list *program,
                         const char *variable, launch_command *out, failure *why)
{
    char tag[64];
    snprintf(tag, sizeof tag, "%s_MCA_millrace_tag=millrace-%016" PRIx64,
             comm_open_mpi_version() < 5 ? "OMPI" : "PRTE", plan->tag);
    return make_command(plan, &plan->nodes, ranks, program, out, why) &&
           (!has_tagged_daemons(plan) || string_list_add(&out->environment, tag, why)) &&
           string_list_add(&out->environment, variable, why);
}

bool launch_plan_probe_command(const launch_plan *plan, const node *target, probe_moment moment,
                               launch_command *out, failure *why)
{
    char script[80] = "true";
    if (moment == PROBE_AFTER_LAUNCH && has_tagged_daemons(plan)) {
        /* The brackets keep the pattern from matching the probe itself. */
        snprintf(script, sizeof script, "pkill -KILL -f 'millrace[-]%016" PRIx64 "'; true",
                 plan->tag);
    }
    node only = *target;
    only.is_down = false;
    return make_command(
               plan, &(node_list){&only, 1, 1, 0}, 1,
               &(string_list){(char *[]){(char[]){"/bin/sh"}, (char[]){"-c"}, script}, 3, 3}, out,
               why) &&
           string_list_add(&out->environment, FRONT_VARIABLE "=", why);
}

void launch_command_free(launch_command *command)
{
    string_list_free(&command->words);
    string_list_free(&command->environment);
}
