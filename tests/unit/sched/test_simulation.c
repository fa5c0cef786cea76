/* The real scheduler, driven through seeded schedules of faults by a model of the master. */
#include "model_worker.h"

enum {
    SCHEDULES = 12000,
    BATCHES = 4
};

#define TOO_LONG 3000.0

typedef struct ending {
    bool reached;
    action last;
    double seconds;
    uint32_t maps;
    uint32_t assigns;
    uint32_t backups;
} ending;

typedef struct run {
    cluster world;
    scheduler *sched;
    uint64_t *weights;
    bool *committed;
    uint32_t commits;
    uint64_t accepted_marks;
    bool stopping;
    ending end;
} run;

static void *zeroed(size_t count, size_t size)
{
    void *items = array_new(count, size, &cause);
    assert_quietly(items != NULL);
    return items;
}

static void start_wave(cluster *world, action request)
{
    require(world, request.wave < MOST_WAVES);
    for (uint32_t rank = 0; rank < world->plan.config.ranks; rank++) {
        world->waves[request.wave].awaited += !world->ranks[rank].given_up;
        send_to_rank(world, rank, REQUEST_ARRIVES, request);
    }
}

static void set_accepted(run *job, uint32_t number, bool accepted)
{
    model_segment *segment = &job->world.segments[number];
    require(&job->world, !accepted || (segment->sealed && !segment->dropped && !segment->accepted));
    job->accepted_marks -= segment->accepted ? segment->marks : 0;
    job->accepted_marks += accepted ? segment->marks : 0;
    segment->accepted = accepted;
}

static void perform(run *job, action next, event happened)
{
    cluster *world = &job->world;
    require(world, !job->end.reached);
    require(world, next.segment < world->segment_limit && next.attempt < world->segment_limit);
    if (next.kind >= ACTION_FINISH) {
        job->end.reached = true;
        job->end.last = next;
        job->end.seconds = world->now;
    } else if (next.kind == ACTION_ACCEPT) {
        set_accepted(job, next.segment, true);
    } else if (next.kind == ACTION_COMMIT) {
        require(world, happened.kind == EVENT_PART_SAVED && happened.attempt == next.attempt);
        require(world, !job->committed[next.task]);
        job->committed[next.task] = true;
        job->commits++;
    } else if (next.kind == ACTION_WAVE) {
        start_wave(world, next);
    } else {
        if (next.kind == ACTION_DROP) {
            set_accepted(job, next.segment, false);
        }
        bool maps = next.kind == ACTION_MAP && next.task != SCHED_NONE;
        bool assigns = next.kind == ACTION_ASSIGN;
        require(world, !(maps || assigns) || !(job->stopping || world->ranks[next.rank].given_up));
        require(world, !assigns || !job->committed[next.task]);
        const uint32_t *pins = world->plan.config.pins;
        require(world, !assigns || pins == NULL || next.rank == pins[next.task] ||
                           world->ranks[pins[next.task]].given_up);
        job->end.maps += maps;
        job->end.assigns += assigns;
        job->end.backups += next.backup;
        send_to_rank(world, next.rank, REQUEST_ARRIVES, next);
    }
}

static void step(run *job, event happened)
{
    cluster *world = &job->world;
    if (happened.kind == EVENT_RANK_LOST && !world->ranks[happened.rank].given_up) {
        for (uint32_t rank = 0; rank < world->plan.config.ranks; rank++) {
            send_to_rank(world, rank, LOSS_IS_HEARD, (action){0});
        }
        world->ranks[happened.rank].given_up = true;
    }
    job->stopping |= happened.kind == EVENT_STOP;
    happened.now = world->now;
    assert_quietly(scheduler_step(job->sched, &happened, &cause));
    for (action next; scheduler_next_action(job->sched, &next);) {
        const rank_state *rank = &job->sched->ranks[next.rank];
        require(world, rank->request_count <= MOST_REQUESTS);
        require(world, rank->attempt_count <= MOST_ATTEMPTS_ON_RANK);
        perform(job, next, happened);
    }
}

static void play(run *job, happening next)
{
    cluster *world = &job->world;
    model_rank *rank = &world->ranks[next.rank];
    if (next.kind == ANSWER_ARRIVES) {
        step(job, next.answer);
        if (next.answer.kind == EVENT_TICK) {
            next.time += world->plan.tick;
            expect(world, next);
        }
    } else if (rank->dead) {
        return;
    } else if (next.kind == RANK_DIES) {
        /* Some only seem dead, and go on answering. */
        rank->dead = chance(world, 0.8);
        expect(world, (happening){.time = world->now + 2 * uniform(world) * uniform(world),
                                  .kind = ANSWER_ARRIVES,
                                  .answer = {.kind = EVENT_RANK_LOST, .rank = next.rank}});
    } else if (next.kind == REQUEST_ARRIVES) {
        on_request(world, next.rank, next.request);
    } else if (next.kind == LOSS_IS_HEARD) {
        abandon_wave(world, next.rank);
    } else if (next.kind == WAVE_ENDS) {
        leave_wave(world, next.rank, next.request.wave);
    } else {
        end_work_item(world, next.rank, next.kind);
    }
}

static void add_saved_work(run *job)
{
    cluster *world = &job->world;
    const sched_config *config = &world->plan.config;
    model_segment *segment = world->segments;
    for (uint32_t first = 0; first + 3 <= config->splits; first += 2) {
        const uint32_t splits[] = {first, first + 1, first + 2}; /* neighbours overlap */
        size_t count = 1 + random_next(&world->random) % COUNT_OF(splits);
        if (chance(world, 0.6) && scheduler_add_saved_segment(job->sched, splits, count)) {
            for (uint32_t i = 0; i < count; i++) {
                segment->marks += mark_of(first + i);
            }
            segment++;
        }
    }
    for (uint32_t partition = 0; partition < config->partitions; partition++) {
        if (chance(world, 0.3)) {
            scheduler_add_saved_partition(job->sched, partition);
            job->committed[partition] = true;
            job->commits++;
        }
    }
}

static void set_up(run *job)
{
    cluster *world = &job->world;
    const schedule *plan = &world->plan;
    sched_config config = plan->config;
    world->segment_limit = 64 + 16 * ((size_t)config.splits + config.partitions);
    world->ranks = zeroed(config.ranks, sizeof *world->ranks);
    world->segments = zeroed(world->segment_limit, sizeof *world->segments);
    world->cancelled = zeroed(world->segment_limit, sizeof *world->cancelled);
    world->waves = zeroed(MOST_WAVES, sizeof *world->waves);
    world->map_failures = zeroed(config.splits + 1, sizeof(uint32_t));
    world->reduce_failures = zeroed(config.partitions, sizeof(uint32_t));
    job->committed = zeroed(config.partitions, sizeof *job->committed);
    config.weights = job->weights = zeroed(config.splits, sizeof *job->weights);
    for (uint32_t split = 0; split < config.splits; split++) {
        job->weights[split] = 1000;
        world->all_marks += mark_of(split);
    }
    config.locality = (sched_locality){config.locality.sites, site_of_split, holds_site, plan};
    job->sched = scheduler_new(&config, &cause);
    assert_quietly(job->sched != NULL);
    if (plan->resumes) {
        add_saved_work(job);
    }
    expect(world, (happening){.kind = ANSWER_ARRIVES, .answer = {.kind = EVENT_TICK}});
    for (uint32_t i = 0; i < plan->deaths; i++) {
        uint32_t victim = 1 + (uint32_t)random_below(&world->random, config.ranks - 1);
        expect(
            world,
            (happening){.time = plan->horizon * uniform(world), .kind = RANK_DIES, .rank = victim});
    }
    if (plan->stops) {
        expect(world, (happening){.time = plan->horizon * uniform(world),
                                  .kind = ANSWER_ARRIVES,
                                  .answer = {.kind = EVENT_STOP}});
    }
}

static void check_ending(const run *job)
{
    const cluster *world = &job->world;
    const schedule *plan = &world->plan;
    const sched_config *config = &plan->config;
    uint32_t task = job->end.last.task;
    action_kind kind = job->end.last.kind;
    if (kind == ACTION_FINISH) {
        require(world, job->commits == config->partitions);
        require(world, job->accepted_marks == world->all_marks);
    } else if (kind == ACTION_GIVE_UP) {
        uint32_t failed_seals = world->map_failures[config->splits];
        uint32_t maps = task < config->splits ? world->map_failures[task] + failed_seals : 0;
        uint32_t reduces = task < config->partitions ? world->reduce_failures[task] : 0;
        require(world, maps >= SCHED_MOST_ATTEMPTS || reduces >= SCHED_MOST_ATTEMPTS);
    }
    for (uint32_t rank = 0; rank < config->ranks; rank++) {
        const model_rank *each = &world->ranks[rank];
        if (kind == ACTION_NO_HOLDER) {
            require(world, each->given_up || !holds_site(plan, rank, site_of_split(plan, task)));
        } else if (kind == ACTION_STOPPED && !each->given_up) {
            require(world, job->stopping && each->compute.count + each->disk.count == 0);
            require(world, job->sched->ranks[rank].open_segment == SCHED_NONE);
        }
    }
}

static bool has_used_up_backups(const scheduler *sched)
{
    bool used_up = false;
    for (uint32_t i = 0; i < sched->config.splits; i++) {
        const split_state *split = &sched->splits[i];
        used_up |= split->failed_backups == SCHED_MOST_ATTEMPTS ||
                   (split->backup != SCHED_NONE && split->late_backups + 1 == MOST_BACKUPS);
    }
    for (uint32_t i = 0; i < sched->config.partitions; i++) {
        const partition_state *partition = &sched->partitions[i];
        used_up |= !partition->committed && partition->failures >= SCHED_MOST_ATTEMPTS;
    }
    return used_up;
}

/* With no task of its kind ended there is nothing to compare with, and a hung one is never late. */
static bool may_wait_for_ever(const run *job)
{
    const scheduler *sched = job->sched;
    for (uint32_t rank = 0; rank < sched->config.ranks; rank++) {
        const model_rank *each = &job->world.ranks[rank];
        const action *work_item = each->compute.work_items;
        const pace *usual = work_item->kind == ACTION_ASSIGN    ? &sched->reduce_pace
                            : work_item->kind == ACTION_RESTORE ? &sched->restore_pace
                            : work_item->task == SCHED_NONE     ? &sched->seal_pace
                                                                : &sched->map_pace;
        if (!each->given_up && ((each->compute.count > 0 && usual->count == 0) ||
                                (each->disk.count > 0 && sched->sync_pace.count == 0))) {
            return true;
        }
    }
    return has_used_up_backups(sched);
}

static ending simulate(schedule plan)
{
    run job = {.world = {.plan = plan, .random = plan.seed}};
    cluster *world = &job.world;
    set_up(&job);
    while (!job.end.reached && world->now < TOO_LONG) {
        happening next = take_earliest(world);
        world->now = next.time;
        play(&job, next);
    }
    if (job.end.reached) {
        check_ending(&job);
    } else {
        require(world, world->hangs > 0 && may_wait_for_ever(&job));
    }
    scheduler_free(job.sched);
    void *owned[] = {world->agenda, world->ranks,           world->segments,
                     world->waves,  world->cancelled,       world->map_failures,
                     job.weights,   world->reduce_failures, job.committed};
    for (size_t i = 0; i < COUNT_OF(owned); i++) {
        free(owned[i]);
    }
    return job.end;
}

static schedule healthy_schedule(uint64_t seed)
{
    static const double SEGMENT_SECONDS[] = {0, 1, 10};
    uint64_t state = ~seed;
    schedule plan = {.seed = seed, .latency = 0.001, .tick = 0.1};
    sched_config *config = &plan.config;
    config->ranks = 1 + (uint32_t)random_below(&state, 8);
    config->splits = (uint32_t)random_below(&state, 40);
    config->partitions = (uint32_t)random_below(&state, 20);
    config->segment_seconds = SEGMENT_SECONDS[random_below(&state, COUNT_OF(SEGMENT_SECONDS))];
    config->backups = random_below(&state, 5) > 0;
    config->isolate_all = random_below(&state, 10) == 0;
    config->master_works = random_below(&state, 4) > 0;
    if (random_below(&state, 4) == 0) {
        config->locality.sites = 1 + (uint32_t)random_below(&state, 10);
        plan.copies = 1 + (uint32_t)random_below(&state, config->ranks);
    }
    plan.map_seconds = 0.05 * (double)(1 + random_below(&state, 20));
    plan.reduce_seconds = 0.05 * (double)(1 + random_below(&state, 20));
    return plan;
}

static schedule troubled_schedule(uint64_t seed)
{
    schedule plan = healthy_schedule(seed);
    const sched_config *config = &plan.config;
    uint64_t state = seed << 32;
    plan.horizon =
        1 + 2 * (config->splits * plan.map_seconds + config->partitions * plan.reduce_seconds) /
                config->ranks;
    plan.failure_rate = 0.04 * (double)random_below(&state, 4);
    plan.delay_rate = 0.02 * (double)random_below(&state, 3);
    plan.duplicate_rate = 0.1 * (double)random_below(&state, 3);
    plan.slow_factor = random_below(&state, 4) == 0 ? 10 : 0;
    plan.resumes = random_below(&state, 4) == 0;
    plan.stops = random_below(&state, 10) == 0;
    plan.deaths = (uint32_t)random_below(&state, config->ranks);
    /* Only a backup gets round a hang, and it needs a rank that works and can read the split. */
    uint32_t able = config->locality.sites > 0 ? plan.copies : config->ranks - 1;
    if (config->backups && !plan.stops && able > plan.deaths + 1) {
        plan.hangs = (uint32_t)min_u64(able - plan.deaths - 1, MOST_BACKUPS);
        plan.hang_rate = 0.03;
    }
    return plan;
}

START_TEST(every_schedule_of_faults_ends_exactly)
{
    uint32_t endings[ACTION_NO_HOLDER + 1] = {0};
    uint32_t with_backups = 0;
    uint32_t unended = 0;
    for (uint64_t seed = (uint64_t)_i; seed < SCHEDULES; seed += BATCHES) {
        ending end = simulate(troubled_schedule(seed));
        endings[end.last.kind] += end.reached;
        unended += !end.reached;
        with_backups += end.backups > 0;
    }
    ck_assert_uint_gt(endings[ACTION_FINISH], SCHEDULES / BATCHES * 3 / 4);
    ck_assert_uint_lt(unended, SCHEDULES / BATCHES / 100);
    ck_assert_uint_gt(with_backups, SCHEDULES / BATCHES / 5);
    for (int kind = ACTION_STOPPED; kind <= ACTION_NO_HOLDER; kind++) {
        ck_assert_uint_gt(endings[kind], 0);
    }
}
END_TEST

START_TEST(pinned_partitions_leave_only_lost_ranks)
{
    uint32_t finished = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        schedule plan = troubled_schedule(seed);
        uint32_t pins[20];
        for (uint32_t i = 0; i < COUNT_OF(pins); i++) {
            pins[i] = i % plan.config.ranks;
        }
        plan.config.pins = pins;
        plan.config.master_works = true;
        plan.hangs = 0;
        ending end = simulate(plan);
        assert_quietly(end.reached);
        finished += end.last.kind == ACTION_FINISH;
    }
    ck_assert_uint_gt(finished, 750);
}
END_TEST

START_TEST(a_healthy_job_runs_each_task_once)
{
    for (uint64_t seed = 0; seed < 1000; seed++) {
        schedule plan = healthy_schedule(seed);
        plan.duplicate_rate = 0.2;
        ending end = simulate(plan);
        assert_quietly(end.last.kind == ACTION_FINISH);
        assert_quietly(end.maps == plan.config.splits && end.assigns == plan.config.partitions);
    }
}
END_TEST

/* In the shape that the master chooses: 32 splits and 4 partitions for each rank. */
START_TEST(a_rank_ten_times_slower_costs_under_a_quarter)
{
    static const uint32_t RANKS[] = {2, 3, 4, 8, 17};
    static const double SECONDS[] = {0.02, 0.1, 1, 5};
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint32_t ranks = RANKS[seed % COUNT_OF(RANKS)];
        double seconds = SECONDS[seed / COUNT_OF(RANKS) % COUNT_OF(SECONDS)];
        uint64_t reduce_factor = 1 + 2 * (seed / 40);
        schedule plan = {.seed = seed,
                         .config = {.ranks = ranks - 1,
                                    .splits = 32 * ranks,
                                    .partitions = 4 * ranks,
                                    .segment_seconds = seed / 20 % 2 == 0 ? 0 : 10,
                                    .backups = true,
                                    .master_works = ranks < 16},
                         .map_seconds = seconds,
                         .reduce_seconds = seconds * (double)reduce_factor,
                         .latency = 0.0002,
                         .tick = fmax(0.01, seconds / 10)};
        double without = simulate(plan).seconds;
        plan.config.ranks = ranks;
        plan.slow_factor = 10;
        double with = simulate(plan).seconds;
        ck_assert_msg(with > 0 && with < 1.25 * without, "seed %" PRIu64 ": %.2f s against %.2f s",
                      seed, with, without);
    }
}
END_TEST

START_TEST(ten_thousand_ranks_survive_their_faults)
{
    schedule plan = {.seed = 1,
                     .config = {.ranks = 10000,
                                .splits = 80000,
                                .partitions = 30000,
                                .segment_seconds = 3,
                                .backups = true},
                     .map_seconds = 1,
                     .reduce_seconds = 2,
                     .latency = 0.001,
                     .tick = 0.1,
                     .slow_factor = 10,
                     .failure_rate = 0.001,
                     .duplicate_rate = 0.01,
                     .hang_rate = 0.0001,
                     .hangs = 20,
                     .deaths = 10,
                     .horizon = 25};
    ending end = simulate(plan);
    ck_assert_int_eq(end.last.kind, ACTION_FINISH);
    ck_assert_uint_gt(end.backups, 0);
    ck_assert_uint_lt(end.maps, 84000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_schedule_of_faults_ends_exactly, 0, BATCHES);
    tcase_add_test(tests, a_healthy_job_runs_each_task_once);
    tcase_add_test(tests, pinned_partitions_leave_only_lost_ranks);
    tcase_add_test(tests, a_rank_ten_times_slower_costs_under_a_quarter);
    tcase_add_test(tests, ten_thousand_ranks_survive_their_faults);
}
