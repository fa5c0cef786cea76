/* The tools of the millrace program. Each gets its own name as argv[0]. */
#ifndef APPS_MILLRACE_COMMANDS_H
#define APPS_MILLRACE_COMMANDS_H

int cat_main(int argc, char **argv);
int gen_main(int argc, char **argv);
int info_main(int argc, char **argv);
int validate_main(int argc, char **argv);

#endif
