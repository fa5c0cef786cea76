/* Making a job a program: its options, its help and its main function. */
#ifndef MILLRACE_PROGRAM_H
#define MILLRACE_PROGRAM_H

#include <millrace/types.h>

/* Runs the job as the command line says, and returns the exit status. It takes over the process
 * (MPI, signals, a supervisor process), so call it from main before any thread starts. It frees the
 * job. Collective. */
MR_API int mr_main(mr_job *job, int argc, char **argv);

/* Text for --help. `examples` has one command a line, and may be NULL. */
MR_API void mr_job_set_help(mr_job *job, const char *summary, const char *examples);

/* Declares --NAME, and -LETTER unless that is 0. With a `placeholder` such as "SIZE" the option
 * takes a value; with NULL it is a flag. A name such as "-input" is typed with its one dash, and
 * with a placeholder such as "FILE..." it takes all the words up to the next option. */
MR_API void mr_job_add_option(mr_job *job, const char *name, char letter, const char *placeholder,
                              const char *help);

/* Declares that one of the job's options does not affect the rows, so that a checkpoint is resumed
 * whatever its value. */
MR_API void mr_job_mark_operational(mr_job *job, const char *name);

/* Declares a required argument that stands before the inputs. Read it as an option. */
MR_API void mr_job_add_argument(mr_job *job, const char *name, const char *help);

/* The operands are a command and its arguments, rather than inputs. Read them as the values of the
 * option "command". */
MR_API void mr_job_take_command(mr_job *job);

/* Gives an option a value, as the command line would: one of the job's own, or a common one such
 * as "memory" or "output". A flag takes NULL. */
MR_API void mr_job_set_option(mr_job *job, const char *name, const char *value);

/* Adds a file or a folder to read. */
MR_API void mr_job_add_input(mr_job *job, const char *path);

/* Names a file that is part of the job's code, such as a script. A checkpoint is refused once it
 * has changed, as it is for the program itself. */
MR_API void mr_job_depend_on(mr_job *job, const char *path);

/* Likewise for a variable of rank 0's environment. A checkpoint keeps only a hash of its value. */
MR_API void mr_job_depend_on_variable(mr_job *job, const char *name);

/* From setup: a side input, such as a table to look things up in. Every rank reads the whole file,
 * which lasts as long as the job, has a NUL after it, and counts as part of the job's code. If it
 * cannot be read, the job is refused and the bytes are empty. */
MR_API mr_bytes mr_job_load(mr_job *job, const char *path);

/* The option's last value; "" for a flag that was given, NULL for an option that was not. */
MR_API const char *mr_job_option(const mr_job *job, const char *name);

/* Each value of an option that may be repeated; NULL past the last. */
MR_API const char *mr_job_option_at(const mr_job *job, const char *name, size_t index);

/* The option as a number, or `fallback` if it was not given. Anything else than a number from
 * `least` to `most` refuses the job and gives `fallback`. Integers take K, M, G and T. */
MR_API int64_t mr_job_int_option(mr_job *job, const char *name, int64_t least, int64_t most,
                                 int64_t fallback);
MR_API double mr_job_double_option(mr_job *job, const char *name, double least, double most,
                                   double fallback);

/* `setup` runs on every rank once the options are known, and may call any setter. */
MR_API void mr_job_set_setup(mr_job *job, void (*setup)(mr_job *job));

/* A command line as it was typed. Its strings last as long as the job. */
typedef struct mr_command_line {
    char *const *words; /* all but the program's name */
    size_t word_count;
    char *const *operands; /* those that are neither options nor their values */
    size_t operand_count;
} mr_command_line;

/* mr_main calls `hook` once it has read the options, and before the operands become arguments and
 * inputs. An argument that the hook sets takes no operand. It may call what setup may. */
typedef void mr_command_line_fn(mr_job *job, const mr_command_line *typed);
MR_API void mr_job_set_command_line_hook(mr_job *job, mr_command_line_fn *hook);

/* From setup: ends the job with MR_REFUSED (bad usage) or MR_FAILED, and this message. */
MR_API void mr_job_refuse(mr_job *job, const char *format, ...) MR_PRINTF(2, 3);
MR_API void mr_job_fail(mr_job *job, const char *format, ...) MR_PRINTF(2, 3);

#endif
