#include "result/output.h"

#include "base/array.h"
#include "result/suffix.h"

const char *const format_names[] = {"hdf5", "text", "jsonl", NULL};
const char *const layout_names[] = {"strings", "packed", NULL};

bool output_declare_options(options *all, failure *why)
{
    static const option_spec specs[] = {
        {"output", 'o', "NAME", "NAME.h5, .txt, .tsv, .jsonl: one file; else a folder of parts"},
        {"format", 0, "FORMAT", "hdf5, text or jsonl, for a folder or for printed rows"},
        {"layout", 0, "LAYOUT", "Text in HDF5: strings (a file's default) or packed (a folder's)"},
        {"compress", 0, NULL, "Deflate the HDF5 datasets"},
        {"overwrite", 0, NULL, "Replace an earlier result, once the new one is whole"},
    };
    return options_declare(all, specs, COUNT_OF(specs), why);
}

static bool infer_from_name(output_spec *output, failure *why)
{
    if (output->path == NULL) {
        output->kind = OUTPUT_PRINTED;
        output->format = FORMAT_TEXT;
        return true;
    }
    suffix_kind suffix = suffix_kind_of(output->path);
    output->kind = suffix == SUFFIX_UNKNOWN ? OUTPUT_FOLDER : OUTPUT_FILE;
    output->format = output->kind == OUTPUT_FOLDER || suffix == SUFFIX_HDF5 ? FORMAT_HDF5
                     : suffix == SUFFIX_JSONL                               ? FORMAT_JSONL
                                                                            : FORMAT_TEXT;
    return (suffix != SUFFIX_COMPRESSED && suffix != SUFFIX_UNSUPPORTED) ||
           refuse(
               why,
               "-o %s: cannot write %s files; end the name in .h5, .tsv, .txt or .jsonl, or in a "
               "slash for a folder of parts",
               output->path, strrchr(output->path, '.'));
}

bool output_check_schema(const output_spec *output, const result_schema *schema, failure *why)
{
    suffix_kind suffix = suffix_kind_of(output->path);
    if ((suffix == SUFFIX_TSV || suffix == SUFFIX_LINES) && schema_is_raw(schema)) {
        return refuse(why,
                      "-o %s: the rows are binary records, not lines; end the name in .h5, "
                      "or in .txt for their bytes alone",
                      output->path);
    }
    return suffix != SUFFIX_LINES || schema->value == MR_NONE ||
           refuse(why,
                  "-o %s: cannot write keys and values as %s; end the name in .tsv, .jsonl or .h5",
                  output->path, strrchr(output->path, '.'));
}

bool output_from_options(const options *all, output_spec *output, failure *why)
{
    *output = (output_spec){.path = options_get(all, "output"),
                            .compress = options_get(all, "compress") != NULL,
                            .overwrite = options_get(all, "overwrite") != NULL};
    if (output->path != NULL && (output->path[0] == '\0' || strcmp(output->path, "-") == 0)) {
        return refuse(why, "-o needs the name of a file or folder; leave it out to print the rows");
    }
    if (!infer_from_name(output, why)) {
        return false;
    }
    int format = (int)output->format;
    bool one_hdf5 = output->kind == OUTPUT_FILE && output->format == FORMAT_HDF5;
    int layout = one_hdf5 ? LAYOUT_STRINGS : LAYOUT_PACKED;
    if (!options_get_choice(all, "format", format_names, &format, why) ||
        !options_get_choice(all, "layout", layout_names, &layout, why)) {
        return false;
    }
    if (output->kind == OUTPUT_FILE && format != (int)output->format) {
        return refuse(why, "--format %s contradicts the name %s, which means %s",
                      format_names[format], output->path, format_names[output->format]);
    }
    if (output->kind == OUTPUT_PRINTED && format == FORMAT_HDF5) {
        return refuse(why, "--format hdf5 needs -o: HDF5 cannot be printed");
    }
    if (format != FORMAT_HDF5 && (output->compress || options_get(all, "layout") != NULL)) {
        return refuse(why, "--%s applies only to HDF5 results: -o NAME.h5, or a folder",
                      output->compress ? "compress" : "layout");
    }
    output->format = (output_format)format;
    output->layout = (output_layout)layout;
    return true;
}
