#include "result/output.h"

#include "base/array.h"
#include "base/buffer.h"
#include "parquet/parquet.h"

const char *const layout_names[] = {"strings", "packed", NULL};

bool output_declare_options(options *all, failure *why)
{
    static const option_spec specs[] = {
        {"output", 'o', "NAME", "NAME.csv, .h5, .txt.gz, ...: one file; else a folder of parts"},
        {"format", 0, "FORMAT", "Of a folder or printed rows: hdf5, text, csv, jsonl.zst, ..."},
        {"layout", 0, "LAYOUT", "Text in HDF5: strings (a file's default) or packed (a folder's)"},
        {"compress", 0, NULL, "Deflate the HDF5 datasets"},
        {"overwrite", 0, NULL, "Replace an earlier result, once the new one is whole"},
    };
    static const option_spec spreadsheet = {"spreadsheet", 0, NULL,
                                            "CSV or TSV for Excel, in which text stays text"};
    return options_declare(all, specs, COUNT_OF(specs), why) &&
           options_declare_replaceable(all, &spreadsheet, why);
}

static bool refuse_format(const char *flag, const char *given, const char *hint, failure *why)
{
    buffer known = {0};
    for (output_format format = 0; format < FORMAT_COUNT; format++) {
        file_type type = {format, COMPRESSION_NONE};
        buffer_printf(&known, hint != NULL ? ".%s, " : "%s, ",
                      (hint != NULL ? file_type_suffix(type) : file_type_show(type)).text);
    }
    if (buffer_check(&known, why) && hint != NULL) {
        refuse(why,
               "%s %s: cannot write %s files; end the name in %sor in a slash for a folder of "
               "parts; text may also end in .gz or .zst",
               flag, given, hint, known.data);
    } else if (!known.failed) {
        refuse(why,
               "%s must be one of %snot '%s'; text may be compressed, as in csv.gz or "
               "jsonl.zst",
               flag, known.data, given);
    }
    buffer_free(&known);
    return false;
}

static bool choose_format(const options *all, output_spec *output, failure *why)
{
    const char *path = output->path;
    file_type type = {output->spreadsheet ? FORMAT_CSV
                      : path != NULL      ? FORMAT_HDF5
                                          : FORMAT_TEXT,
                      COMPRESSION_NONE};
    const char *name = options_get(all, "format");
    bool is_hadoop = name != NULL && strncmp(name, "hadoop", strlen("hadoop")) == 0;
    suffix_kind suffix =
        path != NULL && !is_hadoop ? file_type_of_path(path, &type) : SUFFIX_UNKNOWN;
    if (suffix == SUFFIX_UNWRITABLE) {
        return refuse_format("-o", path, strrchr(path, '.'), why);
    }
    output->kind = path == NULL                ? OUTPUT_PRINTED
                   : suffix == SUFFIX_WRITABLE ? OUTPUT_FILE
                                               : OUTPUT_FOLDER;
    file_type asked = type;
    file_type_name text;
    if (is_hadoop) {
        snprintf(text.text, sizeof text.text, "text%s", name + strlen("hadoop"));
        output->is_hadoop = output->kind == OUTPUT_FOLDER;
    }
    if (name != NULL && !file_type_parse(is_hadoop ? text.text : name, &asked)) {
        return refuse_format("--format", name, NULL, why);
    }
    if (output->kind != OUTPUT_FILE) {
        type = asked;
    }
    bool is_delimited = type.format == FORMAT_CSV || type.format == FORMAT_TSV;
    if ((asked.format != type.format && !(asked.format == FORMAT_TEXT && is_delimited)) ||
        (asked.codec != type.codec && asked.codec != COMPRESSION_NONE)) {
        return refuse(why, "--format %s contradicts the name %s, which means %s", name, path,
                      file_type_show(type).text);
    }
    if (path == NULL && !OUTPUT_FORMATS[type.format].is_text) {
        return refuse(why, "--format %s needs -o: it cannot be printed", name);
    }
    if (type.format == FORMAT_PARQUET && !parquet_check_available(why)) {
        return false;
    }
    output->format = type.format;
    output->codec = type.codec;
    return !output->spreadsheet || is_delimited ||
           refuse(why, "--spreadsheet applies only to CSV and TSV, not to %s",
                  file_type_show(type).text);
}

bool output_check_schema(const output_spec *output, const result_schema *schema, failure *why)
{
    const char *path = output->path != NULL ? output->path : "";
    if ((output->format == FORMAT_CSV || output->format == FORMAT_TSV) && schema_is_raw(schema)) {
        return refuse(why,
                      "cannot write %s: the rows are binary records, not lines; end the name in "
                      ".h5, or in .txt for their bytes alone",
                      output->kind == OUTPUT_FILE ? path : OUTPUT_FORMATS[output->format].name);
    }
    return !path_names_lines(path) ||
           (schema->value == MR_NONE && !schema_is_table(schema) && !output->spreadsheet) ||
           refuse(why, "-o %s: cannot write %s as %s; end the name in .csv, .tsv, .jsonl or .h5",
                  path, schema_is_table(schema) ? "a table" : "keys and values",
                  strrchr(path, '.'));
}

bool output_check_arrays(const output_spec *output, bool has_arrays, failure *why)
{
    if (has_arrays) {
        return output->kind != OUTPUT_FOLDER ||
               refuse(why,
                      "-o %s: an array is written as one file; name it NAME.nc or NAME.h5, or "
                      "NAME.csv for its rows",
                      output->path);
    }
    return output->kind != OUTPUT_FILE || !path_names_arrays(output->path) ||
           refuse(why,
                  "-o %s: cannot write rows as NetCDF, which is for arrays; end the name in .h5 or "
                  ".csv",
                  output->path);
}

bool output_printed_from_options(const options *all, output_spec *output, failure *why)
{
    *output = (output_spec){.spreadsheet = options_get(all, "spreadsheet") != NULL};
    return choose_format(all, output, why);
}

bool output_from_options(const options *all, output_spec *output, failure *why)
{
    *output = (output_spec){.path = options_get(all, "output"),
                            .compress = options_get(all, "compress") != NULL,
                            .overwrite = options_get(all, "overwrite") != NULL,
                            .spreadsheet = options_get_unless_replaced(all, "spreadsheet") != NULL};
    if (output->path != NULL && (output->path[0] == '\0' || strcmp(output->path, "-") == 0)) {
        return refuse(why, "-o needs the name of a file or folder; leave it out to print the rows");
    }
    if (!choose_format(all, output, why)) {
        return false;
    }
    bool is_hdf5 = output->format == FORMAT_HDF5;
    int layout = is_hdf5 && output->kind == OUTPUT_FILE ? LAYOUT_STRINGS : LAYOUT_PACKED;
    if (!options_get_choice(all, "layout", layout_names, &layout, why)) {
        return false;
    }
    if (!is_hdf5 && (output->compress || options_get(all, "layout") != NULL)) {
        return refuse(why, "--%s applies only to HDF5 results: -o NAME.h5, or a folder%s",
                      output->compress ? "compress" : "layout",
                      output->compress ? "; to compress text, add .gz or .zst to its format" : "");
    }
    output->layout = (output_layout)layout;
    return true;
}
