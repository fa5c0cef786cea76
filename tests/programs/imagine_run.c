/* imagine_run RANKS SPLITS PARTITIONS FILE: writes the report of a run too large to make here, and
 * prints how many seconds the rendering took. */
#include <stdio.h>

#include <millrace/millrace.h>

#include "../unit/report/story.h"
#include "report/html/live_page.h"

int main(int argc, char **argv)
{
    if (argc != 5) {
        return 2;
    }
    story told = {.ranks = (uint32_t)strtoul(argv[1], NULL, 10),
                  .splits = (uint32_t)strtoul(argv[2], NULL, 10),
                  .partitions = (uint32_t)strtoul(argv[3], NULL, 10),
                  .plan = 2,
                  .map = 0.9,
                  .shuffle = 1.5,
                  .reduce = 4,
                  .commit = 1,
                  .slow_split = 8,
                  .large_partition = 7,
                  .spills = true};
    told.lost_rank = told.ranks * 2 / 3;
    event_log log;
    story_tell(&log, &told);

    failure why = {0};
    const failure ending = {0};
    settings config = {.report = argv[4], .backups = true, .output.kind = OUTPUT_FOLDER};
    mr_job *job = mr_job_new("story");
    live_page *page = job != NULL ? live_page_new(job, &config, &log, &why) : NULL;
    run_summary figures = {0};
    double start = clock_now();
    bool ok = page != NULL && summary_make(&figures, &log, &why) &&
              live_page_finish(page, &figures, &ending, &why);
    printf("%.3f\n", clock_now() - start);
    fputs(why.message, stderr);
    summary_release(&figures);
    live_page_free(page);
    mr_job_free(job);
    event_log_release(&log);
    return ok ? 0 : 1;
}
