/* A key and its value as bytes: varint key size, varint value size plus one (0 for no value), the
 * key, the value. */
#ifndef RECORD_CODEC_H
#define RECORD_CODEC_H

#include "base/copy.h"
#include "base/failure.h"
#include "base/varint.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Millrace needs a little-endian CPU"
#endif

typedef struct record {
    mr_bytes key;
    mr_bytes value;
} record;

/* Key and value go apart, since a struct of both would be passed through memory. */
typedef struct record_sink {
    bool (*take)(void *context, mr_bytes key, mr_bytes value, failure *why);
    void *context;
} record_sink;

enum {
    RECORD_MAX_HEADER = 2 * VARINT_MAX_SIZE
};

static inline uint64_t load_u64(const char *from)
{
    return (uint64_t)mr_as_int(mr_bytes_of(from, sizeof(uint64_t)));
}

static inline uint64_t record_value_tag(mr_bytes value)
{
    return value.data != NULL ? value.size + 1 : 0;
}

static inline size_t record_size(record pair)
{
    return varint_size(pair.key.size) + varint_size(record_value_tag(pair.value)) + pair.key.size +
           pair.value.size;
}

/* Returns the end of what it wrote. */
static inline char *record_write_header(char *out, record pair)
{
    uint64_t tag = record_value_tag(pair.value);
    if (__builtin_expect((pair.key.size | tag) < 0x80, 1)) {
        out[0] = (char)pair.key.size;
        out[1] = (char)tag;
        return out + 2;
    }
    return varint_write(varint_write(out, pair.key.size), tag);
}

static inline __attribute__((always_inline)) char *record_write(char *out, record pair)
{
    out = record_write_header(out, pair);
    copy_field(out, pair.key.data, pair.key.size);
    copy_field(out + pair.key.size, pair.value.data, pair.value.size);
    return out + pair.key.size + pair.value.size;
}

/* Returns the end of the record at `in`, or NULL unless a whole one lies before `end`. */
static inline const char *record_parse(const char *in, const char *end, record *pair)
{
    uint64_t key_size = 0;
    uint64_t tag = 0;
    if (end - in >= 2 && ((in[0] | in[1]) & 0x80) == 0) {
        key_size = (uint8_t)in[0];
        tag = (uint8_t)in[1];
        in += 2;
    } else {
        in = varint_read(in, end, &key_size);
        in = in != NULL ? varint_read(in, end, &tag) : NULL;
        if (in == NULL) {
            return NULL;
        }
    }
    uint64_t value_size = tag - (tag != 0);
    uint64_t left = (uint64_t)(end - in);
    if (key_size > left || value_size > left - key_size) {
        return NULL;
    }
    pair->key = mr_bytes_of(in, key_size);
    pair->value = mr_bytes_of(tag != 0 ? in + key_size : NULL, value_size);
    return in + key_size + value_size;
}

static inline bool records_are_malformed(failure *why)
{
    return fail(why, "intermediate records are malformed");
}

static inline const char *varint_read_trusted(const char *in, uint64_t *number)
{
    *number = (uint8_t)*in & 0x7f;
    for (unsigned shift = 7; (*in++ & 0x80) != 0; shift += 7) {
        *number |= (uint64_t)(*in & 0x7f) << shift;
    }
    return in;
}

/* For a record that record_parse has accepted before. */
static inline record record_at(const char *in)
{
    uint64_t key_size = (uint8_t)in[0];
    uint64_t tag = (uint8_t)in[1];
    in = __builtin_expect((key_size | tag) < 0x80, 1)
             ? in + 2
             : varint_read_trusted(varint_read_trusted(in, &key_size), &tag);
    return (record){mr_bytes_of(in, key_size),
                    mr_bytes_of(tag != 0 ? in + key_size : NULL, tag - (tag != 0))};
}

#endif
