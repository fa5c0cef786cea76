#include "grep/command_line.h"

#include <sys/stat.h>
#include <unistd.h>

/* GNU grep's options that take no value. */
static const char FLAGS[] = "EFGHILPRZabchilnqrsvwxz";

/* What follows the o in a word such as -o, -io or -oE; NULL for any other word. */
static const char *after_letter_o(const char *word)
{
    const char *letter = word[0] == '-' ? word + 1 + strspn(word + 1, FLAGS) : "";
    return *letter == 'o' ? letter + 1 : NULL;
}

/* Such as the E of -oE, the ie of -oie, or the m1 of -om1. */
static bool is_more_options(const char *text)
{
    text += strspn(text, FLAGS);
    if (*text != '\0' && strchr("efmABC", *text) != NULL) {
        text += 1 + strspn(text + 1, "0123456789");
    }
    return *text == '\0';
}

/* Such as hits.txt, but not GNU, example.com or [a-z]+\.txt. */
static bool names_result_file(const char *text)
{
    static const char *const SUFFIXES[] = {".h5", ".hdf5", ".txt", ".tsv", ".jsonl"};
    const char *dot = strrchr(text, '.');
    for (size_t i = 0; dot != NULL && i < sizeof SUFFIXES / sizeof *SUFFIXES; i++) {
        if (strcmp(dot, SUFFIXES[i]) == 0) {
            return strpbrk(text, "\\[]()*+?{}|^$") == NULL;
        }
    }
    return false;
}

/* GNU grep would take the value of -o as the pattern, and all operands as inputs. */
static bool reads_as_pattern(const mr_job *job, const mr_command_line *typed, size_t value)
{
    if (mr_job_option(job, "pattern") != NULL || typed->operand_count == 0) {
        return false;
    }
    for (size_t i = 0; i < value; i++) {
        if (strcmp(typed->words[i], typed->operands[0]) == 0) {
            return false;
        }
    }
    bool no_input = typed->operand_count == 1 && mr_job_option(job, "files-from") == NULL;
    return access(typed->operands[0], F_OK) == 0 &&
           (no_input || !names_result_file(typed->words[value]));
}

void grep_check_output_option(mr_job *job, const mr_command_line *typed)
{
    static const char MEANING[] = "here -o names the output, and is not GNU grep's --only-matching";
    const char *output = mr_job_option(job, "output");
    for (size_t i = 0; output != NULL && i < typed->word_count; i++) {
        const char *rest = after_letter_o(typed->words[i]);
        size_t value = rest != NULL && *rest == '\0' ? i + 1 : i;
        if (rest == NULL || value == typed->word_count ||
            strcmp(value > i ? typed->words[value] : rest, output) != 0) {
            continue;
        }
        if (value > i ? output[0] == '-' : is_more_options(rest)) {
            mr_job_refuse(job, "%s; if the output really is '%s', write --output=%s", MEANING,
                          output, output);
        } else if (value > i && reads_as_pattern(job, typed, value)) {
            mr_job_refuse(job,
                          "%s: '%s' would be the output and '%s' the pattern; if you mean that, "
                          "put -e before the pattern",
                          MEANING, output, typed->operands[0]);
        }
    }
}

const char *grep_only_file(const mr_job *job, const mr_command_line *typed)
{
    size_t first = mr_job_option(job, "pattern") == NULL;
    struct stat status;
    bool only = typed->operand_count == first + 1 && mr_job_option(job, "files-from") == NULL &&
                mr_job_option(job, "local-input") == NULL &&
                stat(typed->operands[first], &status) == 0 && S_ISREG(status.st_mode);
    return only ? typed->operands[first] : NULL;
}
