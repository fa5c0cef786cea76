#include "result/output_format.h"

#include <stdio.h>
#include <strings.h>

#include "result/write/parquet_writer.h"
#include "result/write/text_writer.h"

#define ONLY_LINES "psv bed"
#define ONLY_ARRAYS "nc nc4 netcdf"

const format_info OUTPUT_FORMATS[FORMAT_COUNT] = {
    [FORMAT_HDF5] = {"hdf5", "h5 hdf5 hdf he5 " ONLY_ARRAYS, false, NULL},
    [FORMAT_TEXT] = {"text", "txt text log", true, text_writer_new},
    [FORMAT_JSONL] = {"jsonl", "jsonl ndjson", true, text_writer_new},
    [FORMAT_CSV] = {"csv", "csv", true, text_writer_new},
    [FORMAT_TSV] = {"tsv", "tsv tab " ONLY_LINES, true, text_writer_new},
    [FORMAT_PARQUET] = {"parquet", "parquet parq pq", false, parquet_format_writer_new},
};

static const char *const CODEC_SUFFIXES[] = {"", "gz gzip", "zst zstd"};

/* The formats above come first. */
static const char WELL_KNOWN[] =
    "gz gzip bgz zst zstd bz2 xz lzma lz4 lz lzo br snappy deflate z zip 7z rar tar tgz tbz2 txz "
    "tzst arrow arrows feather ipc orc avro cdf zarr grib grib2 grb "
    "fits hdf4 h4 h5ad loom mat npy npz pkl pickle rds rdata rda dta sav sas7bdat json geojson "
    "xml yaml yml toml html htm md xls xlsx xlsm ods doc docx pdf png jpg jpeg svg tif tiff db "
    "sqlite sqlite3 duckdb sql msgpack bson cbor tfrecord fa fasta fna faa fq fastq sam bam "
    "cram vcf bcf gff gff3 gtf mtx graphml gml warc";

static bool is_listed(const char *list, mr_bytes word)
{
    for (size_t size; (size = strcspn(list, " ")) > 0; list += size + (list[size] == ' ')) {
        if (size == word.size && strncasecmp(list, word.data, size) == 0) {
            return true;
        }
    }
    return false;
}

static file_type_name name_with_codec(const char *format, compression kind)
{
    const char *packed = CODEC_SUFFIXES[kind];
    file_type_name name;
    snprintf(name.text, sizeof name.text, "%.*s%s%.*s", (int)strcspn(format, " "), format,
             kind != COMPRESSION_NONE ? "." : "", (int)strcspn(packed, " "), packed);
    return name;
}

file_type_name file_type_show(file_type type)
{
    return name_with_codec(OUTPUT_FORMATS[type.format].name, type.codec);
}

file_type_name file_type_suffix(file_type type)
{
    return name_with_codec(OUTPUT_FORMATS[type.format].suffixes, type.codec);
}

/* Takes off what follows the last dot, and the dot. Gives nothing if there is none. */
static mr_bytes take_suffix(mr_bytes *name)
{
    const char *dot = memrchr(name->data, '.', name->size);
    if (dot == NULL) {
        return mr_string("");
    }
    mr_bytes suffix = mr_bytes_of(dot + 1, name->size - (size_t)(dot + 1 - name->data));
    name->size -= suffix.size + 1;
    return suffix;
}

static compression take_codec(mr_bytes *name)
{
    mr_bytes rest = *name;
    mr_bytes suffix = take_suffix(&rest);
    for (compression kind = COMPRESSION_GZIP; kind <= COMPRESSION_ZSTD; kind++) {
        if (is_listed(CODEC_SUFFIXES[kind], suffix)) {
            *name = rest;
            return kind;
        }
    }
    return COMPRESSION_NONE;
}

static bool find_type(mr_bytes word, compression kind, file_type *type)
{
    for (output_format format = 0; format < FORMAT_COUNT; format++) {
        const format_info *info = &OUTPUT_FORMATS[format];
        if ((is_listed(info->name, word) || is_listed(info->suffixes, word)) &&
            (kind == COMPRESSION_NONE || info->is_text)) {
            *type = (file_type){format, kind};
            return true;
        }
    }
    return false;
}

bool file_type_parse(const char *name, file_type *type)
{
    mr_bytes word = mr_string(name);
    compression kind = take_codec(&word);
    return !is_listed(ONLY_LINES " " ONLY_ARRAYS, word) && find_type(word, kind, type);
}

suffix_kind file_type_of_path(const char *path, file_type *type)
{
    mr_bytes name = mr_string(path);
    compression kind = take_codec(&name);
    mr_bytes suffix = take_suffix(&name);
    if (find_type(suffix, kind, type)) {
        return SUFFIX_WRITABLE;
    }
    return kind != COMPRESSION_NONE || is_listed(WELL_KNOWN, suffix) ? SUFFIX_UNWRITABLE
                                                                     : SUFFIX_UNKNOWN;
}

bool path_names_arrays(const char *path)
{
    mr_bytes name = mr_string(path);
    return is_listed(ONLY_ARRAYS, take_suffix(&name));
}

bool path_names_lines(const char *path)
{
    mr_bytes name = mr_string(path);
    take_codec(&name);
    return is_listed(ONLY_LINES, take_suffix(&name));
}
