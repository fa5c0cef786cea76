#include "cluster/failure_detector.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"

/* MPI may report a death before the supervisor has said why. */
#define BROKEN_GRACE_SECONDS 0.5

static void read_note(const roll_call *call, const char *lost_folder, const char *name)
{
    int64_t rank = 0;
    if (!quantity_parse_int(name, &rank) || rank < 1 || rank >= call->size) {
        return;
    }
    failure ignored = {0};
    buffer cause = {0};
    char *path = string_format(&ignored, "%s/%s", lost_folder, name);
    bool known = path != NULL && file_load(path, &cause, &ignored);
    buffer_append(&cause, "", 1);
    call->lose(call->context, (uint32_t)rank, known && !cause.failed ? cause.data : "died");
    buffer_free(&cause);
    free(path);
}

void roll_read_notes(const roll_call *call, const char *lost_folder)
{
    failure ignored = {0}; /* the time-out still finds the dead */
    string_list names = {0};
    folder_list(lost_folder, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        read_note(call, lost_folder, names.items[i]);
    }
    string_list_free(&names);
}

void roll_judge_silence(const roll_call *call, uint32_t rank, double silence)
{
    if (silence > call->timeout) {
        char cause[64];
        snprintf(cause, sizeof cause, "was silent for %g s", call->timeout);
        call->lose(call->context, rank, cause);
    } else if (mailbox_is_broken(call->mail, rank) && silence > BROKEN_GRACE_SECONDS) {
        call->lose(call->context, rank, "can no longer be reached");
    }
}

bool roll_has_departed(const char *lost_folder, uint32_t rank)
{
    failure ignored = {0};
    char *path = string_format(&ignored, "%s/%" PRIu32 DEPARTED_SUFFIX, lost_folder, rank);
    bool departed = path != NULL && access(path, F_OK) == 0;
    free(path);
    return departed;
}
