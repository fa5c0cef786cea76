/* The codecs, and how a file is known to be of one. */
#include "base/array.h"
#include "input/codec/codec.h"
#include "input/codec/signature.h"

static bool is_skippable_frame(mr_bytes head)
{
    return has_at(head, 1, mr_string("\x2a\x4d\x18")) && (head.data[0] & 0xf0) == 0x50;
}

/* "BZh", a digit, then the mark of a block or of the end. */
static bool is_bzip2(mr_bytes head)
{
    return has_at(head, 0, mr_string("BZh")) &&
           (has_at(head, 4, mr_string("1AY&SY")) || has_at(head, 4, mr_string("\x17rE8P\x90")));
}

/* It has no signature, but its usual properties and an unknown size serve as one. */
static bool is_lzma(mr_bytes head)
{
    return has_at(head, 0, mr_bytes_of("\x5d\0", 2)) &&
           has_at(head, 5, mr_string("\xff\xff\xff\xff\xff\xff\xff\xff"));
}

/* A file is of the first codec whose magic it has at that offset, or whose test it passes. Each is
 * long or odd enough that no text matches. */
static const struct {
    const codec *codec;
    const char *extensions;
    size_t offset;
    mr_bytes magic;
    bool (*test)(mr_bytes head);
} CODECS[] = {
    {&GZIP_CODEC, "gz bgz bgzf tgz ", 0, LITERAL_BYTES("\x1f\x8b"), NULL},
    {&ZSTD_CODEC, "zst zstd tzst ", 0, LITERAL_BYTES("\x28\xb5\x2f\xfd"), is_skippable_frame},
    {&XZ_CODEC, "xz txz ", 0, LITERAL_BYTES("\3757zXZ\0"), NULL},
    {&LZ4_CODEC, "lz4 ", 0, LITERAL_BYTES("\x04\x22\x4d\x18"), NULL},
    {&LZIP_CODEC, "lz ", 0, LITERAL_BYTES("LZIP\1"), NULL},
    {&ZIP_CODEC, "zip ", 0, LITERAL_BYTES("PK\3\4"), NULL},
    {&ZIP_CODEC, "", 0, LITERAL_BYTES("PK\5\6"), NULL},
    {&TAR_CODEC, "tar ", 257, LITERAL_BYTES("ustar\00000"), NULL},
    {&TAR_CODEC, "", 257, LITERAL_BYTES("ustar  \0"), NULL},
    {&BZIP2_CODEC, "bz2 tbz tbz2 ", 0, LITERAL_BYTES(""), is_bzip2},
    {&LZMA_CODEC, "lzma tlz ", 0, LITERAL_BYTES(""), is_lzma},
};

static bool names_tar(const char *path)
{
    return has_inner_extension(path, "tar tgz tzst tbz tbz2 txz tlz ");
}

bool codec_names_archive(const char *path)
{
    return names_tar(path) || has_inner_extension(path, "zip ");
}

const codec *codec_by_name(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(CODECS); i++) {
        if (has_extension(path, CODECS[i].extensions)) {
            return CODECS[i].codec;
        }
    }
    return NULL;
}

const codec *codec_detect(const char *path, mr_bytes head)
{
    for (size_t i = 0; i < COUNT_OF(CODECS); i++) {
        if ((CODECS[i].magic.size > 0 && has_at(head, CODECS[i].offset, CODECS[i].magic)) ||
            (CODECS[i].test != NULL && CODECS[i].test(head))) {
            return is_office_document(path, head) ? NULL : CODECS[i].codec;
        }
    }
    if (has_at(head, 0, mr_bytes_of("\x5d\0", 2)) && codec_by_name(path) == &LZMA_CODEC) {
        return &LZMA_CODEC;
    }
    /* The oldest tar has no signature, and nor has an empty or a truncated one. */
    return names_tar(path) && memchr(head.data, '\0', head.size) != NULL ? &TAR_CODEC : NULL;
}

const char *codec_first_bytes(const codec *format)
{
    for (size_t i = 0; i < COUNT_OF(CODECS); i++) {
        if (CODECS[i].codec == format && CODECS[i].magic.size > 0 && format->next_member == NULL) {
            return CODECS[i].magic.data;
        }
    }
    return format == &BZIP2_CODEC ? "BZ" : NULL;
}

bool codec_is_cut_in_signature(const codec *promised, mr_bytes file)
{
    if (promised == &BZIP2_CODEC) {
        return file.size < 10 && memcmp(file.data, "BZh", min_u64(file.size, 3)) == 0;
    }
    for (size_t i = 0; i < COUNT_OF(CODECS); i++) {
        if (CODECS[i].codec == promised && bytes_start_with(CODECS[i].magic, file)) {
            return true;
        }
    }
    return promised == &LZMA_CODEC && mr_equal(file, mr_string("\x5d"));
}
