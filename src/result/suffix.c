#include "result/suffix.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

/* Each suffix has a space on both sides. */
static const char *const suffixes[] = {
    [SUFFIX_UNKNOWN] = "",
    [SUFFIX_HDF5] = " h5 hdf5 hdf he5 ",
    [SUFFIX_TEXT] = " txt text log ",
    [SUFFIX_TSV] = " tsv tab ",
    [SUFFIX_LINES] = " csv psv bed ",
    [SUFFIX_JSONL] = " jsonl ndjson ",
    [SUFFIX_COMPRESSED] = " gz gzip bgz zst zstd bz2 xz lzma lz4 lz lzo br snappy deflate z zip 7z "
                          "rar tar tgz tbz2 txz tzst ",
    [SUFFIX_UNSUPPORTED] =
        " parquet parq pq arrow arrows feather ipc orc avro nc nc4 cdf netcdf zarr grib grib2 grb "
        "fits hdf4 h4 h5ad loom mat npy npz pkl pickle rds rdata rda dta sav sas7bdat json geojson "
        "xml yaml yml toml html htm md xls xlsx xlsm ods doc docx pdf png jpg jpeg svg tif tiff db "
        "sqlite sqlite3 duckdb sql msgpack bson cbor tfrecord fa fasta fna faa fq fastq sam bam "
        "cram vcf bcf gff gff3 gtf mtx graphml gml warc ",
};

suffix_kind suffix_kind_of(const char *path)
{
    const char *dot = path != NULL ? strrchr(path, '.') : NULL;
    char word[16];
    if (dot == NULL || strpbrk(dot, " /") != NULL ||
        (size_t)snprintf(word, sizeof word, " %s ", dot + 1) >= sizeof word) {
        return SUFFIX_UNKNOWN;
    }
    for (size_t kind = 0; kind < COUNT_OF(suffixes); kind++) {
        if (strcasestr(suffixes[kind], word) != NULL) {
            return (suffix_kind)kind;
        }
    }
    return SUFFIX_UNKNOWN;
}
