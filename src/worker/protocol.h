/* The messages between the master and a worker. Each kind names the fields that it uses. */
#ifndef WORKER_PROTOCOL_H
#define WORKER_PROTOCOL_H

#include "cluster/message.h"
#include "input/input.h"

/* In the staging directory, for the parts that no checkpoint holds. */
#define PARTS_FOLDER "parts"

#define TRAFFIC_GROUPS 64

typedef enum message_kind {
    /* From the master. */
    MESSAGE_BEGIN_PASS = CLUSTER_KIND_COUNT, /* pass; body: a pass_plan */
    MESSAGE_MAP, /* sequence, segment, task, attempt, flags; bytes: blocks to sample; body: split */
    MESSAGE_RESTORE,   /* sequence, segment, attempt; text: the path */
    MESSAGE_DROP,      /* segment */
    MESSAGE_ASSIGN,    /* task, attempt, flags; body: map's counters; extra: record numbers */
    MESSAGE_WAVE,      /* wave; sequence: its count in the run; body: pairs of rank and partition */
    MESSAGE_CANCEL,    /* attempt */
    MESSAGE_END_PASS,  /* flags */
    MESSAGE_FARM_TASK, /* as MESSAGE_MAP; text: the folder; body: a label, a NUL and the work */
    MESSAGE_BIND,      /* between passes; body: the binding of the tables */
    MESSAGE_AUTOSAVE,  /* save what is cheap: text: folder; bytes: plan; micros: generation */
    MESSAGE_ASSEMBLE,  /* sequence, task, attempt; pass: the step; segment: the last stage */

    /* From a worker. Those about tasks carry `pass`, and `micros` for the time spent. */
    MESSAGE_MAP_DONE,   /* as the request; status, text; bytes: spilled; body: task metadata */
    MESSAGE_WAVE_ENDED, /* wave, attempt, bytes */
    MESSAGE_TRAFFIC, /* body: the bytes from each of TRAFFIC_GROUPS runs of ranks, since the last */
    MESSAGE_REDUCED, /* attempt */
    MESSAGE_PART_DONE, /* task, attempt, status, flags; text: the path or cause; body: a report */

    MESSAGE_BOUND,     /* status, text, flags; bytes: a digest of the bound job */
    MESSAGE_ASSEMBLED, /* as the request; status, text, body */

    /* text: the host name; body: its node's files; extra: task metadata */
    MESSAGE_READY = CLUSTER_READY
} message_kind;

enum message_flag {
    FLAG_SEAL = 1,
    FLAG_ISOLATE = 2,
    FLAG_DROPPED = 4,        /* it was given up, and did not fail */
    FLAG_KEEP_SAVING = 8,    /* finish the saves that are under way */
    FLAG_FINAL = 16,         /* exact types would be refused too */
    FLAG_TO_FILE = 256,      /* a stage's rows must outlast their rank */
    FLAG_FARM_FAILED = 4096, /* the text says how */
    FLAG_ENDS_FARM = 8192,
};

typedef struct message {
    message_kind kind;
    uint32_t pass;
    uint32_t sequence;
    uint32_t segment;
    uint32_t task;
    uint32_t attempt;
    uint32_t wave;
    uint32_t flags;
    uint32_t status;
    uint64_t bytes;
    uint64_t micros;
    const char *text;
    mr_bytes body;
    mr_bytes extra;
    mr_bytes cached; /* in a request to map or reduce: the task's partition of each cache */
} message;

/* About its encoded size. A buffer that grows past a large body would copy it again. */
static inline size_t message_room(const message *sent)
{
    return sent->body.size + sent->extra.size + sent->cached.size + 256;
}

buffer message_encode(const message *sent);

/* What it gives points where `header` does. */
bool message_decode(const cluster_message *header, message *received, failure *why);

/* The body of MESSAGE_BEGIN_PASS. */
typedef struct pass_plan {
    uint32_t stage;
    uint32_t maker; /* the stage whose rows it reads */
    uint64_t round;
    uint64_t output_id; /* of the rows that it makes */
    mr_bytes outputs;   /* the stage and identifier of all earlier rows that are still needed */
    mr_bytes globals;
    uint32_t splits;
    uint32_t partitions;
    uint64_t bytes_per_rank;
    uint64_t master_tables; /* bytes by which rank 0 must shrink its buffers */
    uint64_t worker_tables; /* likewise, the others */
    bool only_samples;
    prescan_kind prescan;
    mr_bytes boundaries;
    const char *checkpoint_folder; /* "" unless the pass saves its parts or rows */
    bool saves_tasks;              /* segments and commit markers too */
    uint64_t generation;
    uint64_t plan_id;
} pass_plan;

void pass_plan_encode(const pass_plan *plan, buffer *out);
bool pass_plan_decode(mr_bytes encoded, pass_plan *plan, failure *why);

#endif
