/* millrace crawl: from seeds to a result of pages. */
#include "apps/crawl/leader.h"
#include "apps/crawl/pool.h"
#include "apps/tool.h"
#include "cli/rank.h"
#include "front/front.h"
#include "supervisor/launcher.h"

static void run_rank(void *context, comm_handle world, rank_status *supervisor, outcome *ending)
{
    runner *local = context;
    crawl state = {.config = local->config, .supervisor = supervisor};
    if (!runner_open(local, world, supervisor, ending, &state.why) ||
        (comm_rank(local->link.ranks) == 0 && !leader_run(&state, local))) {
        ending->damaged = ending->coordinator_lost = true;
        local->link.phase = MEMBER_ENDED;
    }
    while (local->link.phase != MEMBER_ENDED) {
        runner_poll(local, false);
    }
    if (failure_is_set(&state.why)) {
        fail_as(&ending->why, &state.why);
    }
}

static bool clean_up(void *context)
{
    runner_close(context);
    return true;
}

static void crawl_without_mpi(void *context, comm_handle world, rank_status *supervisor,
                              outcome *ending)
{
    (void)world;
    crawl state = {.config = ((runner *)context)->config, .supervisor = supervisor};
    if (crawl_open(&state) && pool_fetch_all(&state)) {
        crawl_commit(&state, &state.why);
    }
    crawl_close(&state);
    ending->why = state.why;
}

static bool run_crawl(const options *given, failure *why)
{
    crawl_settings config;
    bool has_ranks = front_wanted_ranks(given) != NULL || launcher_speaks_mpi();
    if (!crawl_read_settings(given, has_ranks ? CRAWL_RANKS : CRAWL_THREADS, &config, why) ||
        !fetcher_start_library(&config, why)) {
        return false;
    }
    /* It prints its own messages. */
    why->status = (mr_status)rank_main(
        &(rank_program){.name = "crawl",
                        .given = given,
                        .inputs = &given->operands,
                        .needs_one_rank = config.mode != CRAWL_RANKS,
                        .run = config.mode == CRAWL_RANKS ? run_rank : crawl_without_mpi,
                        .clean_up = clean_up,
                        .context = &(runner){.config = &config}});
    fetcher_end_library();
    return !failure_is_set(why);
}

/* millrace executes this with its own command line, so argv[1] is "crawl". */
int main(int argc, char **argv)
{
    static const tool_spec tool = {
        .usage = "crawl [OPTION]... URL... [-o OUTPUT]",
        .summary = "Fetch these pages, and all on the same sites that their links lead to.\n"
                   "A row is a URL, and a JSON object of its status, links and text.",
        .examples = "  millrace crawl https://example.org/ -o site.h5\n"
                    "  millrace crawl --ranks 4 --delay 0 --connections 32 http://wiki/ -o wiki\n"
                    "  millrace index --lower site.h5 -o index.h5\n",
        .declare_options = crawl_declare_options,
        .run = run_crawl,
    };
    tool_set_up_process();
    return tool_main(&tool, argc - 1, argv + 1);
}
