#include "apps/crawl/visited.h"

#include <endian.h>
#include <lmdb.h>
#include <stdio.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "sort/scratch.h"

/* What one access may make resident. The kernel maps 64 KiB around a page that is read. */
#define RANDOM_ACCESS_COST (64 * KIB)
#define NEARBY_ACCESS_COST (4 * KIB)

/* A key is one of these, and a number. */
typedef enum table {
    TABLE_NUMBERS, /* by a URL's hash, since LMDB's keys are shorter than URLs may be */
    TABLE_URLS,
    TABLE_LINKS,
    TABLE_VISITS,
    TABLE_NODES
} table;

typedef struct node {
    uint64_t next;
    uint64_t number;
} node;

static bool check(visited *self, int code)
{
    return code == 0 || fail(self->why, "cannot use a scratch file in %s (see --scratch): %s",
                             self->folder, mdb_strerror(code));
}

/* Committing frees the changed pages, and mapping the file anew lets go of those that were read. */
static bool begin_transaction(visited *self, size_t extra)
{
    int code = self->txn != NULL ? mdb_txn_commit(self->txn) : 0;
    self->txn = NULL;
    self->memory_used = 0;
    MDB_envinfo info;
    MDB_stat stat;
    return check(self, code) && check(self, mdb_env_info(self->env, &info)) &&
           check(self, mdb_env_stat(self->env, &stat)) &&
           check(self, mdb_env_set_mapsize(self->env, (info.me_last_pgno + 1) * stat.ms_psize +
                                                          self->memory + extra + MIB)) &&
           check(self, mdb_txn_begin(self->env, NULL, 0, &self->txn));
}

static bool prepare_access(visited *self, bool is_nearby, size_t size)
{
    bool ok = !failure_is_set(self->why) &&
              (self->memory_used + size <= self->memory || begin_transaction(self, size));
    self->memory_used += (is_nearby ? NEARBY_ACCESS_COST : RANDOM_ACCESS_COST) + size;
    return ok;
}

/* Most accesses are to the end of a table, whose pages are in memory already. */
static bool is_newest(const visited *self, table which, uint64_t number)
{
    return which != TABLE_NUMBERS &&
           number + 1 >= (which == TABLE_NODES ? self->node_count : self->count);
}

/* Valid until the next access; "no value" if there is none. */
static mr_bytes get(visited *self, table which, uint64_t number)
{
    uint64_t key[] = {which, htobe64(number)};
    MDB_val value = {0};
    int code = prepare_access(self, is_newest(self, which, number), 0)
                   ? mdb_get(self->txn, self->dbi, &(MDB_val){sizeof key, key}, &value)
                   : MDB_NOTFOUND;
    self->memory_used += value.mv_size;
    return code != MDB_NOTFOUND && check(self, code) ? mr_bytes_of(value.mv_data, value.mv_size)
                                                     : mr_no_value();
}

/* Leaves `record` alone if there is none. */
static bool get_record(visited *self, table which, uint64_t number, void *record, size_t size)
{
    mr_bytes value = get(self, which, number);
    if (value.size == size) {
        memcpy(record, value.data, size);
    }
    return value.size == size;
}

static void put(visited *self, table which, uint64_t number, const void *data, size_t size)
{
    uint64_t key[] = {which, htobe64(number)};
    if (prepare_access(self, is_newest(self, which, number), size)) {
        check(self, mdb_put(self->txn, self->dbi, &(MDB_val){sizeof key, key},
                            &(MDB_val){size, (void *)data}, 0));
    }
}

bool visited_open(visited *self, size_t memory, const char *folder, failure *why)
{
    *self = (visited){.memory = min_u64(memory, 256 * MIB), .folder = folder, .why = why};
    scratch file = scratch_in(folder);
    bool ok = scratch_open(&file, why) && check(self, mdb_env_create(&self->env));
    char path[32]; /* LMDB needs a path, and the file has no other. */
    snprintf(path, sizeof path, "/proc/self/fd/%d", file.fd);
    ok = ok &&
         check(self, mdb_env_open(self->env, path,
                                  MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC | MDB_NORDAHEAD, 0600)) &&
         begin_transaction(self, 0) && check(self, mdb_dbi_open(self->txn, NULL, 0, &self->dbi));
    scratch_close(&file);
    return ok;
}

void visited_close(visited *self)
{
    mdb_txn_abort(self->txn);
    mdb_env_close(self->env);
}

bool visited_add(visited *self, mr_bytes url, uint64_t *number)
{
    uint64_t hash = hash_bytes(url, 0);
    for (; get_record(self, TABLE_NUMBERS, hash, number, sizeof *number); hash++) {
        if (mr_equal(url, get(self, TABLE_URLS, *number))) {
            return false;
        }
    }
    *number = self->count++;
    put(self, TABLE_NUMBERS, hash, number, sizeof *number);
    put(self, TABLE_URLS, *number, url.data, url.size);
    return true;
}

visit visited_get(visited *self, uint64_t number)
{
    visit found = {0};
    get_record(self, TABLE_VISITS, number, &found, sizeof found);
    return found;
}

void visited_set(visited *self, uint64_t number, const visit *changed)
{
    put(self, TABLE_VISITS, number, changed, sizeof *changed);
}

static mr_bytes load(visited *self, table which, uint64_t number, buffer *out)
{
    mr_bytes value = get(self, which, number);
    buffer_clear(out);
    buffer_append(out, value.data, value.size);
    buffer_append(out, "", 1);
    return buffer_check(out, self->why) ? mr_bytes_of(out->data, value.size) : mr_string("");
}

const char *visited_load_url(visited *self, uint64_t number, buffer *out)
{
    return load(self, TABLE_URLS, number, out).data;
}

mr_bytes visited_load_links(visited *self, uint64_t number, buffer *out)
{
    return load(self, TABLE_LINKS, number, out);
}

void visited_set_links(visited *self, uint64_t number, mr_bytes links)
{
    if (links.size > 0) {
        put(self, TABLE_LINKS, number, links.data, links.size);
    }
}

void visited_push_front(visited *self, url_queue *queue, uint64_t number)
{
    uint64_t added = ++self->node_count;
    put(self, TABLE_NODES, added, &(node){queue->first, number}, sizeof(node));
    queue->last = queue->first != 0 ? queue->last : added;
    queue->first = added;
}

void visited_push_back(visited *self, url_queue *queue, uint64_t number)
{
    uint64_t added = ++self->node_count;
    node last;
    put(self, TABLE_NODES, added, &(node){0, number}, sizeof(node));
    if (queue->first == 0) {
        queue->first = added;
    } else if (get_record(self, TABLE_NODES, queue->last, &last, sizeof last)) {
        put(self, TABLE_NODES, queue->last, &(node){added, last.number}, sizeof(node));
    }
    queue->last = added;
}

uint64_t visited_pop(visited *self, url_queue *queue)
{
    node popped = {0};
    get_record(self, TABLE_NODES, queue->first, &popped, sizeof popped);
    queue->first = popped.next;
    return popped.number;
}
