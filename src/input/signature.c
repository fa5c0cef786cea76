#include "input/signature.h"

#include "base/array.h"
#include "base/string_list.h"

#define HDF5_MAGIC "\x89HDF\r\n\x1a\n"

typedef struct signature {
    size_t offset;
    mr_bytes magic;
    const char *format;
    const char *cure;
} signature;

static const char REPACK[] = "unpack it, or pack it with gzip or zstd";
static const char EXTRACT[] = "extract its files first";
static const char EXPORT[] = "export it as text first";

/* Each is long or odd enough that no text begins so. */
static const signature UNREADABLE[] = {
    {0, LITERAL_BYTES("\3757zXZ\0"), "an xz file", REPACK},
    {0, LITERAL_BYTES("\x04\x22\x4d\x18"), "an LZ4 file", REPACK},
    {0, LITERAL_BYTES("LZIP\1"), "an lzip file", REPACK},
    {0, LITERAL_BYTES("\x89LZO\0\r\n"), "an lzop file", REPACK},
    {0, LITERAL_BYTES("\xff\6\0\0sNaPpY"), "a Snappy file", REPACK},
    {0, LITERAL_BYTES("\x1f\x9d\x90"), "a compress (.Z) file", REPACK},
    {0, LITERAL_BYTES("PK\3\4"), "a zip archive", EXTRACT},
    {0, LITERAL_BYTES("PK\5\6"), "a zip archive", EXTRACT},
    {0, LITERAL_BYTES("7z\xbc\xaf\x27\x1c"), "a 7z archive", EXTRACT},
    {0, LITERAL_BYTES("Rar!\x1a\7"), "a RAR archive", EXTRACT},
    {257, LITERAL_BYTES("ustar\00000"), "a tar archive", EXTRACT},
    {257, LITERAL_BYTES("ustar  \0"), "a tar archive", EXTRACT},
    {0, LITERAL_BYTES("PAR1\x15"), "a Parquet file", EXPORT},
    {0, LITERAL_BYTES("ARROW1\0\0"), "an Arrow file", EXPORT},
    {0, LITERAL_BYTES("Obj\1"), "an Avro file", EXPORT},
    {0, LITERAL_BYTES(HDF5_MAGIC), "an HDF5 file", EXPORT},
    {512, LITERAL_BYTES(HDF5_MAGIC), "an HDF5 file", EXPORT},
    {1024, LITERAL_BYTES(HDF5_MAGIC), "an HDF5 file", EXPORT},
    {2048, LITERAL_BYTES(HDF5_MAGIC), "an HDF5 file", EXPORT},
    {0, LITERAL_BYTES("SQLite format 3\0"), "an SQLite database", EXPORT},
    {0, LITERAL_BYTES("BAM\1"), "a BAM file", EXPORT},
};

static bool has_at(mr_bytes head, size_t offset, mr_bytes magic)
{
    return head.size >= offset && bytes_start_with(bytes_after(head, offset), magic);
}

file_kind signature_kind(mr_bytes head)
{
    if (has_at(head, 0, mr_string("\x1f\x8b"))) {
        return FILE_GZIP;
    }
    bool skippable_frame =
        has_at(head, 1, mr_string("\x2a\x4d\x18")) && (head.data[0] & 0xf0) == 0x50;
    return skippable_frame || has_at(head, 0, mr_string("\x28\xb5\x2f\xfd")) ? FILE_ZSTD
                                                                             : FILE_PLAIN;
}

bool signature_is_hdf5(mr_bytes head)
{
    return has_at(head, 0, mr_string(HDF5_MAGIC));
}

file_kind signature_kind_by_name(const char *path)
{
    if (string_ends_with(path, ".gz") || string_ends_with(path, ".bgz")) {
        return FILE_GZIP;
    }
    return string_ends_with(path, ".zst") || string_ends_with(path, ".zstd") ? FILE_ZSTD
                                                                             : FILE_PLAIN;
}

const char *signature_kind_name(file_kind kind)
{
    return kind == FILE_GZIP ? "gzip" : "zstd";
}

/* "BZh", a digit, then the mark of a block or of the end. */
static bool is_bzip2(mr_bytes head)
{
    return has_at(head, 0, mr_string("BZh")) &&
           (has_at(head, 4, mr_string("1AY&SY")) || has_at(head, 4, mr_string("\x17rE8P\x90")));
}

bool signature_check_readable(const char *path, mr_bytes head, failure *why)
{
    if (is_bzip2(head)) {
        return refuse(why, "%s is a bzip2 file, which this job cannot read: %s", path, REPACK);
    }
    for (size_t i = 0; i < COUNT_OF(UNREADABLE); i++) {
        const signature *known = &UNREADABLE[i];
        if (has_at(head, known->offset, known->magic)) {
            return refuse(why, "%s is %s, which this job cannot read: %s", path, known->format,
                          known->cure);
        }
    }
    return true;
}
