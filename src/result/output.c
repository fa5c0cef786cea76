#include "result/output.h"

#include "base/array.h"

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

static void infer_from_name(output_spec *output)
{
    static const struct {
        const char *suffix;
        output_format format;
    } files[] = {{".h5", FORMAT_HDF5},
                 {".hdf5", FORMAT_HDF5},
                 {".txt", FORMAT_TEXT},
                 {".tsv", FORMAT_TEXT},
                 {".jsonl", FORMAT_JSONL}};
    if (output->path == NULL) {
        output->kind = OUTPUT_PRINTED;
        output->format = FORMAT_TEXT;
        return;
    }
    output->kind = OUTPUT_FOLDER;
    output->format = FORMAT_HDF5;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (string_ends_with(output->path, files[i].suffix)) {
            output->kind = OUTPUT_FILE;
            output->format = files[i].format;
        }
    }
}

bool output_from_options(const options *all, output_spec *output, failure *why)
{
    *output = (output_spec){.path = options_get(all, "output"),
                            .compress = options_get(all, "compress") != NULL,
                            .overwrite = options_get(all, "overwrite") != NULL};
    if (output->path != NULL && (output->path[0] == '\0' || strcmp(output->path, "-") == 0)) {
        return refuse(why, "-o needs the name of a file or folder; leave it out to print the rows");
    }
    infer_from_name(output);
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
