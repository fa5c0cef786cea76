/* The codecs that libarchive provides. It passes over some truncations and over data that follows
 * a stream, so each end is checked against the input here. */
#include "input/codec/libarchive_module.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/module.h"

enum {
    TAR_BLOCK_SIZE = 512,
    ZIP_HEADER_SIZE = 30,
    ZIP_INDEX_GROWTH = 4 /* libarchive keeps up to this many bytes for each of a directory's */
};

typedef struct decoder {
    struct archive *archive;
    codec_input *input;
    bool is_stream, is_zip; /* or else a tar */
    failure *why;           /* of the call under way */
    uint64_t data_end;      /* the input so far is padding from here on */
    uint64_t window;        /* the LZMA dictionary, whose pages are touched as output grows */
    uint64_t unpacked;      /* bytes given so far */
    bool is_empty;          /* the stream unpacks to no bytes */
    uint64_t first_header;  /* the size of a zip's first header, until that is read */
    locale_t utf8;          /* names come in the locale's encoding; 0 if there is none such */
} decoder;

static bool take_pending(decoder *self, mr_bytes *taken)
{
    codec_input *input = self->input;
    if (!input->fill(input, self->why)) {
        return false;
    }
    *taken = input->pending;
    input->pending = mr_string("");
    size_t size = taken->size;
    while (size > 0 && is_padding(taken->data[size - 1])) {
        size--;
    }
    if (size > 0) {
        self->data_end = input->offset - taken->size + size;
    }
    return true;
}

static la_ssize_t on_read(struct archive *archive, void *context, const void **data)
{
    (void)archive;
    decoder *self = context;
    mr_bytes taken;
    bool reads_directory = self->first_header > 0;
    if (!take_pending(self, &taken) ||
        (reads_directory &&
         !self->input->reserve_index(self->input, ZIP_INDEX_GROWTH * taken.size, self->why))) {
        return ARCHIVE_FATAL;
    }
    *data = taken.data;
    return (la_ssize_t)taken.size;
}

static la_int64_t on_seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    codec_input *input = ((decoder *)context)->input;
    uint64_t base = whence == SEEK_END ? input->size : input->offset - input->pending.size;
    uint64_t target = (whence == SEEK_SET ? 0 : base) + (uint64_t)offset;
    if (target > input->size) {
        return ARCHIVE_FATAL;
    }
    input->seek(input, target);
    return (la_int64_t)target;
}

static bool report_error(const decoder *self)
{
    const char *text = archive_error_string(self->archive);
    if (archive_errno(self->archive) == ENOMEM) {
        return fail_memory(self->why);
    }
    text = text != NULL ? text : "it is truncated or invalid";
    return refuse(self->why, "%.*s", (int)strcspn(text, "\n"), text);
}

static uint64_t consumed(const decoder *self)
{
    return (uint64_t)archive_filter_bytes(self->archive, -1);
}

/* Reading to the end also has the codecs beneath check their sums. */
static bool drain(decoder *self)
{
    for (mr_bytes taken; take_pending(self, &taken);) {
        if (taken.size == 0) {
            return true;
        }
    }
    return false;
}

static void decoder_close(void *context)
{
    decoder *self = context;
    archive_read_free(self->archive);
    if (self->utf8 != (locale_t)0) {
        freelocale(self->utf8);
    }
    free(self);
}

typedef int support_fn(struct archive *archive);

static decoder *decoder_new(codec_input *input, support_fn *support, failure *why)
{
    decoder *self = array_new(1, sizeof *self, why);
    if (self == NULL || (self->archive = archive_read_new()) == NULL) {
        free(self);
        fail_memory(why);
        return NULL;
    }
    self->input = input;
    self->why = why;
    /* A warning means that it would run an external program. */
    int outcome = support(self->archive);
    if (outcome == ARCHIVE_OK) {
        return self;
    }
    if (outcome == ARCHIVE_WARN) {
        fail(why, "the libarchive installed here was built without its codec: unpack it first");
    }
    report_error(self);
    decoder_close(self);
    return NULL;
}

static bool start(decoder *self)
{
    archive_read_set_read_callback(self->archive, on_read);
    archive_read_set_callback_data(self->archive, self);
    return archive_read_open1(self->archive) == ARCHIVE_OK || report_error(self);
}

static void *keep_if(bool ok, decoder *self)
{
    if (!ok && self != NULL) {
        decoder_close(self);
    }
    return ok ? self : NULL;
}

/* Compressed streams. */

static bool start_stream(decoder *self)
{
    if (archive_read_support_format_raw(self->archive) != ARCHIVE_OK ||
        archive_read_support_format_empty(self->archive) != ARCHIVE_OK || !start(self)) {
        return report_error(self);
    }
    if (archive_filter_code(self->archive, 0) == ARCHIVE_FILTER_NONE) {
        return refuse(self->why, "its header is truncated or invalid");
    }
    struct archive_entry *entry = NULL;
    int outcome = archive_read_next_header(self->archive, &entry);
    self->is_empty = outcome == ARCHIVE_EOF;
    return outcome == ARCHIVE_OK || self->is_empty || report_error(self);
}

static void *open_stream(codec_input *input, support_fn *support, uint64_t window, failure *why)
{
    decoder *self = decoder_new(input, support, why);
    if (self != NULL) {
        self->is_stream = true;
        self->window = window;
    }
    return keep_if(self != NULL && start_stream(self), self);
}

static bool read_member(void *context, char *data, size_t size, size_t *got, failure *why)
{
    decoder *self = context;
    self->why = why;
    la_ssize_t outcome = self->is_empty ? 0 : archive_read_data(self->archive, data, size);
    *got = outcome > 0 ? (size_t)outcome : 0;
    return (outcome >= 0 && !failure_is_set(why)) || report_error(self);
}

static bool read_stream(void *context, char *data, size_t size, size_t *got, failure *why)
{
    enum {
        SMALL_OUTPUT = 8 * 1024 * 1024
    };
    decoder *self = context;
    if (!read_member(self, data, size, got, why)) {
        return false;
    }
    self->unpacked += *got;
    if (*got > 0) {
        return self->unpacked <= SMALL_OUTPUT ||
               self->input->reserve_window(self->input, self->window, why);
    }
    return drain(self) && (self->data_end <= consumed(self) ||
                           refuse(why, "other data follows at byte %" PRIu64, consumed(self)));
}

static void *open_bzip2(codec_input *input, failure *why)
{
    return open_stream(input, archive_read_support_filter_bzip2, 0, why);
}

static void *open_lz4(codec_input *input, failure *why)
{
    return open_stream(input, archive_read_support_filter_lz4, 0, why);
}

/* The dictionary of the first block, which libarchive does not tell. LZMA2 is the block's last
 * filter, so its ID, 21, and its one property come just before the header's padding and CRC. */
static uint64_t xz_window(mr_bytes head)
{
    enum {
        BLOCK_START = 12
    };
    const uint8_t *bytes = (const uint8_t *)head.data;
    size_t crc = head.size > BLOCK_START ? BLOCK_START + 4 * (size_t)bytes[BLOCK_START] : 0;
    for (size_t end = crc <= head.size ? crc : 0; end >= BLOCK_START + 5; end--) {
        uint8_t code = bytes[end - 1];
        if (bytes[end - 3] == 0x21 && bytes[end - 2] == 1 && code <= 40) {
            return (uint64_t)(2 | (code & 1)) << (code / 2 + 11);
        }
    }
    return 0;
}

static void *open_xz(codec_input *input, failure *why)
{
    return open_stream(input, archive_read_support_filter_xz, xz_window(input->pending), why);
}

static void *open_lzma(codec_input *input, failure *why)
{
    mr_bytes head = input->pending;
    uint64_t window = head.size > 4 ? little_endian(head.data + 1, 4) : 0;
    return open_stream(input, archive_read_support_filter_lzma, window, why);
}

static void *open_lzip(codec_input *input, failure *why)
{
    mr_bytes head = input->pending;
    uint64_t window = head.size > 5 ? UINT64_C(1) << (head.data[5] & 0x1f) : 0;
    return open_stream(input, archive_read_support_filter_lzip, window, why);
}

/* Archives. */

static member_type type_of(struct archive_entry *entry)
{
    if (archive_entry_hardlink(entry) != NULL) {
        return MEMBER_HARD_LINK;
    }
    if (archive_entry_filetype(entry) != AE_IFREG) {
        return archive_entry_filetype(entry) == AE_IFLNK ? MEMBER_SYMBOLIC_LINK : MEMBER_OTHER;
    }
    return archive_entry_is_encrypted(entry) ? MEMBER_ENCRYPTED : MEMBER_FILE;
}

static bool next_member(decoder *self, archive_member *member, failure *why)
{
    self->why = why;
    *member = (archive_member){.type = MEMBER_NONE};
    struct archive_entry *entry = NULL;
    locale_t usual = uselocale(self->utf8);
    int outcome = archive_read_next_header(self->archive, &entry);
    /* A warning is of attributes, or of a name that stays in its own encoding. */
    if (outcome == ARCHIVE_OK || outcome == ARCHIVE_WARN) {
        *member = (archive_member){type_of(entry), archive_entry_pathname(entry)};
    }
    uselocale(usual);
    if (outcome == ARCHIVE_EOF) {
        return !failure_is_set(why) && drain(self);
    }
    return (member->name != NULL && !failure_is_set(why)) || report_error(self);
}

static void *start_archive(decoder *self)
{
    self->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return keep_if(start(self), self);
}

static int support_joined_tars(struct archive *archive)
{
    int outcome = archive_read_support_format_tar(archive);
    return outcome != ARCHIVE_OK
               ? outcome
               : archive_read_set_format_option(archive, "tar", "read_concatenated_archives", "1");
}

static void *open_tar(codec_input *input, failure *why)
{
    decoder *self = decoder_new(input, support_joined_tars, why);
    return self != NULL ? start_archive(self) : NULL;
}

static bool next_of_tar(void *context, archive_member *member, failure *why)
{
    decoder *self = context;
    if (!next_member(self, member, why)) {
        return false;
    }
    uint64_t members_end =
        max_u64((uint64_t)archive_read_header_position(self->archive), self->data_end);
    return member->type != MEMBER_NONE || self->input->offset >= members_end + TAR_BLOCK_SIZE ||
           refuse(why, "it is truncated: the blocks of zeros that end it are missing");
}

/* Only the directory at a zip's end is sure to be right, but within another file it is out of
 * reach, and the header before each member has to do. */
static void *open_zip(codec_input *input, failure *why)
{
    const char *head = input->pending.data;
    bool is_empty = head[2] == 5; /* which libarchive knows only as a stream */
    bool seeks = input->seek != NULL && !is_empty;
    decoder *self = decoder_new(input,
                                seeks ? archive_read_support_format_zip_seekable
                                      : archive_read_support_format_zip_streamable,
                                why);
    if (self == NULL) {
        return NULL;
    }
    self->is_zip = true;
    if (seeks && input->pending.size >= ZIP_HEADER_SIZE) {
        self->first_header =
            ZIP_HEADER_SIZE + little_endian(head + 26, 2) + little_endian(head + 28, 2);
    }
    if (seeks) {
        archive_read_set_seek_callback(self->archive, on_seek);
    }
    void *opened = start_archive(self);
    if (opened == NULL && seeks && why->status == MR_REFUSED) {
        fail_within(why, "the directory at its end is missing");
    }
    return opened;
}

static bool next_of_zip(void *context, archive_member *member, failure *why)
{
    decoder *self = context;
    uint64_t first_header = self->first_header;
    bool ok = next_member(self, member, why);
    self->first_header = 0;
    /* A directory that leaves out the first member is that of a zip within or after this one. */
    return ok && (first_header == 0 || member->type == MEMBER_SYMBOLIC_LINK ||
                  (member->type != MEMBER_NONE && consumed(self) <= first_header) ||
                  refuse(why, "it is truncated, or joined to another"));
}

static bool next_of_any(void *context, archive_member *member, failure *why)
{
    return ((decoder *)context)->is_zip ? next_of_zip(context, member, why)
                                        : next_of_tar(context, member, why);
}

static bool read_any(void *context, char *data, size_t size, size_t *got, failure *why)
{
    return ((decoder *)context)->is_stream ? read_stream(context, data, size, got, why)
                                           : read_member(context, data, size, got, why);
}

MODULE_EXPORT const libarchive_module millrace_module = {
    open_bzip2, open_xz,  open_lzma,   open_lzip, open_lz4,
    open_tar,   open_zip, next_of_any, read_any,  decoder_close};
