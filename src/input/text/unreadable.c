#include "input/text/unreadable.h"

#include "base/array.h"
#include "base/utf8.h"
#include "input/codec/codec.h"
#include "input/codec/signature.h"

typedef struct signature {
    size_t offset;
    mr_bytes magic;
    const char *format;
    const char *advice;
} signature;

static const char REPACK[] = "unpack it, or pack it with gzip or zstd";
static const char EXTRACT[] = "extract its files first";
static const char EXPORT[] = "export it as text first";
static const char AS_TABLE[] = "read it with a table job or --column, or export it as text first";
static const char HADOOP[] = "unpack it with hadoop fs -text";
static const char LEAVE_OUT[] = "leave it out with --exclude or --skip-bad-files";

/* Neither compress nor the legacy LZ4 marks its end, so a truncated file would pass for whole. */
static const signature CONTAINERS[] = {
    {0, LITERAL_BYTES("\x89LZO\0\r\n"), "an lzop file", REPACK},
    {0, LITERAL_BYTES("\xff\6\0\0sNaPpY"), "a Snappy file", REPACK},
    {0, LITERAL_BYTES("\x82SNAPPY\0"), "a Snappy file", REPACK},
    {0, LITERAL_BYTES("\x02\x21\x4c\x18"), "a legacy LZ4 file", REPACK},
    {0, LITERAL_BYTES("LZ4Block\x15"), "an LZ4 block stream", REPACK},
    {0, LITERAL_BYTES("LZ4Block\x25"), "an LZ4 block stream", REPACK},
    {0, LITERAL_BYTES("\x1f\x9d\x90"), "a compress (.Z) file", REPACK},
    {0, LITERAL_BYTES("7z\xbc\xaf\x27\x1c"), "a 7z archive", EXTRACT},
    {0, LITERAL_BYTES("Rar!\x1a\7"), "a RAR archive", EXTRACT},
    {0, LITERAL_BYTES("PK\7\x08"), "a split zip archive", EXTRACT},
    {0, LITERAL_BYTES("PAR1\x15"), "a Parquet file", AS_TABLE},
    {0, LITERAL_BYTES("ARROW1\0\0"), "an Arrow file", EXPORT},
    {0, LITERAL_BYTES("Obj\1"), "an Avro file", EXPORT},
    {0, LITERAL_BYTES("SEQ\6"), "a Hadoop SequenceFile", HADOOP},
    {0, LITERAL_BYTES("RCF\1"), "a Hive RCFile", EXPORT},
    {0, LITERAL_BYTES(HDF5_MAGIC), "an HDF5 file", EXPORT},
    {512, LITERAL_BYTES(HDF5_MAGIC), "an HDF5 file", EXPORT},
    {1024, LITERAL_BYTES(HDF5_MAGIC), "an HDF5 file", EXPORT},
    {2048, LITERAL_BYTES(HDF5_MAGIC), "an HDF5 file", EXPORT},
    {0, LITERAL_BYTES("SQLite format 3\0"), "an SQLite database", EXPORT},
    {0, LITERAL_BYTES("BAM\1"), "a BAM file", EXPORT},
};

/* These count only where the first bytes are not text, so they can be short. */
static const signature BINARY[] = {
    {0, LITERAL_BYTES("\x78\x9c"), "a zlib (.deflate) file", REPACK},
    {0, LITERAL_BYTES("\x78\xda"), "a zlib (.deflate) file", REPACK},
    {0, LITERAL_BYTES("\x78\x01"), "a zlib (.deflate) file", REPACK},
    {0, LITERAL_BYTES("\x1f\x9d"), "a compress (.Z) file", REPACK},
    {0, LITERAL_BYTES("\x5d\0\0"), "an LZMA file", "give it the extension .lzma"},
    {0, LITERAL_BYTES("LZ4Block"), "an LZ4 block stream", REPACK},
    {0, LITERAL_BYTES("070701"), "a cpio archive", EXTRACT},
    {0, LITERAL_BYTES("070707"), "a cpio archive", EXTRACT},
    {0, LITERAL_BYTES("\xc7\x71"), "a cpio archive", EXTRACT},
    {0, LITERAL_BYTES("!<arch>\n"), "an ar archive", EXTRACT},
    {0, LITERAL_BYTES("MSCF\0"), "a cabinet archive", EXTRACT},
    {0, LITERAL_BYTES("\xed\xab\xee\xdb"), "an RPM package", EXTRACT},
    {0, LITERAL_BYTES("SEQ\4"), "a Hadoop SequenceFile", HADOOP},
    {0, LITERAL_BYTES("SEQ\5"), "a Hadoop SequenceFile", HADOOP},
    {0, LITERAL_BYTES("ORC"), "an ORC file", EXPORT},
    {0, LITERAL_BYTES("PAR1"), "a Parquet file", AS_TABLE},
    {0, LITERAL_BYTES("FEA1"), "a Feather file", EXPORT},
    {0, LITERAL_BYTES("CDF\1"), "a NetCDF file", EXPORT},
    {0, LITERAL_BYTES("CDF\2"), "a NetCDF file", EXPORT},
    {0, LITERAL_BYTES("CDF\5"), "a NetCDF file", EXPORT},
    {0, LITERAL_BYTES("\x0e\3\x13\1"), "an HDF4 file", EXPORT},
    {0, LITERAL_BYTES("GRIB"), "a GRIB file", EXPORT},
    {0, LITERAL_BYTES("SIMPLE  =  "), "a FITS file", EXPORT},
    {0, LITERAL_BYTES("MATLAB 5.0 MAT"), "a MATLAB file", EXPORT},
    {0, LITERAL_BYTES("\x93NUMPY"), "a NumPy array", EXPORT},
    {0, LITERAL_BYTES("\x80\4\x95"), "a Python pickle", EXPORT},
    {0, LITERAL_BYTES("\x80\5\x95"), "a Python pickle", EXPORT},
    {0, LITERAL_BYTES("X\n\0\0\0"), "an R data file", EXPORT},
    {0, LITERAL_BYTES("RDX3\n"), "an R data file", EXPORT},
    {0, LITERAL_BYTES("RDX2\n"), "an R data file", EXPORT},
    {0, LITERAL_BYTES("<stata_dta>"), "a Stata file", EXPORT},
    {0, LITERAL_BYTES("$FL2@(#)"), "an SPSS file", EXPORT},
    {8, LITERAL_BYTES("DUCK"), "a DuckDB database", EXPORT},
    {0, LITERAL_BYTES("CRAM"), "a CRAM file", EXPORT},
    {0, LITERAL_BYTES("BCF\2"), "a BCF file", EXPORT},
    {0, LITERAL_BYTES("%PDF-"), "a PDF document", EXPORT},
    {0, LITERAL_BYTES("\xd0\xcf\x11\xe0\xa1\xb1"), "an office document", EXPORT},
    {0, LITERAL_BYTES("\x89PNG\r\n"), "a PNG image", LEAVE_OUT},
    {0, LITERAL_BYTES("\xff\xd8\xff"), "a JPEG image", LEAVE_OUT},
    {0, LITERAL_BYTES("GIF87a"), "a GIF image", LEAVE_OUT},
    {0, LITERAL_BYTES("GIF89a"), "a GIF image", LEAVE_OUT},
    {0, LITERAL_BYTES("II*\0"), "a TIFF image", LEAVE_OUT},
    {0, LITERAL_BYTES("MM\0*"), "a TIFF image", LEAVE_OUT},
    {0, LITERAL_BYTES("RIFF"), "a RIFF media file", LEAVE_OUT},
    {4, LITERAL_BYTES("ftyp"), "an MP4 media file", LEAVE_OUT},
    {0, LITERAL_BYTES("\x1a\x45\xdf\xa3"), "a Matroska video", LEAVE_OUT},
    {0, LITERAL_BYTES("OggS\0"), "an Ogg media file", LEAVE_OUT},
    {0, LITERAL_BYTES("fLaC"), "a FLAC sound file", LEAVE_OUT},
    {0, LITERAL_BYTES("ID3\3"), "an MP3 sound file", LEAVE_OUT},
    {0, LITERAL_BYTES("ID3\4"), "an MP3 sound file", LEAVE_OUT},
    {0, LITERAL_BYTES("\177ELF"), "an ELF program or library", LEAVE_OUT},
    {0, LITERAL_BYTES("MZ\x90\0"), "a Windows program", LEAVE_OUT},
    {0, LITERAL_BYTES("\xcf\xfa\xed\xfe"), "a macOS program", LEAVE_OUT},
    {0, LITERAL_BYTES("\xca\xfe\xba\xbe"), "a Java class or macOS program", LEAVE_OUT},
};

/* Formats with no signature. The name counts only where the first bytes are not text. */
static const struct {
    const char *extensions;
    const char *format;
    const char *advice;
} BINARY_NAMES[] = {
    {"snappy ", "a Hadoop or raw Snappy file", HADOOP},
    {"lz4 ", "a Hadoop LZ4 file, or a damaged LZ4 file", HADOOP},
    {"lzo lzo_deflate ", "a Hadoop LZO file", HADOOP},
    {"deflate zz zlib ", "a zlib (.deflate) file", REPACK},
    {"br brotli ", "a Brotli file", REPACK},
    {"arrow arrows ", "an Arrow file", EXPORT},
    {"tfrecord tfrecords ", "a TFRecord file", EXPORT},
    {"pkl pickle ", "a Python pickle", EXPORT},
    {"sas7bdat ", "a SAS file", EXPORT},
    {"pyc ", "compiled Python", LEAVE_OUT},
};

static bool has_control_bytes(mr_bytes head)
{
    for (size_t i = 0; i < head.size; i++) {
        unsigned char byte = (unsigned char)head.data[i];
        if (byte < '\a' || byte == 0x1f) {
            return true;
        }
    }
    return false;
}

/* The last character of a long head may be cut. */
static bool is_utf8_text(mr_bytes head)
{
    return !has_control_bytes(head) &&
           utf8_valid_prefix(head) + (head.size > 1024 ? 3 : 0) >= head.size;
}

static bool refuse_format(const char *path, const char *format, const char *advice, failure *why)
{
    return refuse(why, "%s is %s, which this job cannot read: %s", path, format, advice);
}

static const signature *find(const signature *table, size_t count, mr_bytes head)
{
    for (size_t i = 0; i < count; i++) {
        if (has_at(head, table[i].offset, table[i].magic)) {
            return &table[i];
        }
    }
    return NULL;
}

bool unreadable_check_container(const char *path, mr_bytes head, failure *why)
{
    if (is_office_document(path, head)) {
        return refuse_format(path, "an office document", EXPORT, why);
    }
    const signature *known = find(CONTAINERS, COUNT_OF(CONTAINERS), head);
    return known == NULL || refuse_format(path, known->format, known->advice, why);
}

bool unreadable_check_text(const char *path, mr_bytes head, failure *why)
{
    const signature *known = find(BINARY, COUNT_OF(BINARY), head);
    /* Text in another encoding may begin with the same letters, and a PDF may begin as text. */
    if (known != NULL && (has_control_bytes(head) || has_at(head, 0, mr_string("%PDF-")))) {
        return refuse_format(path, known->format, known->advice, why);
    }
    return true;
}

/* A block begins with two big-endian sizes, unpacked and packed, of 256 KiB or so at most. */
bool unreadable_check_blocks(const char *path, mr_bytes head, failure *why)
{
    bool is_block = head.size > 8;
    for (size_t at = 0; is_block && at < 8; at += 4) {
        is_block = head.data[at] == 0 && (unsigned char)head.data[at + 1] <= 4 &&
                   little_endian(head.data + at, 4) != 0;
    }
    return !is_block || refuse_format(path, "a Hadoop Snappy, LZ4 or LZO file", HADOOP, why);
}

bool unreadable_check_name(const char *path, mr_bytes head, bool may_be_binary, failure *why)
{
    for (size_t i = 0; !may_be_binary && i < COUNT_OF(BINARY_NAMES); i++) {
        if (has_extension(path, BINARY_NAMES[i].extensions) && !is_utf8_text(head)) {
            return refuse_format(path, BINARY_NAMES[i].format, BINARY_NAMES[i].advice, why);
        }
    }
    const codec *promised = codec_by_name(path);
    bool damaged = promised != NULL && head.size > 0 &&
                   (promised->next_member != NULL || codec_is_cut_in_signature(promised, head) ||
                    (!may_be_binary && has_control_bytes(head)));
    return !damaged ||
           refuse(why, "%s is a damaged %s: it does not begin as one", path, promised->name);
}
