/* What the files behind cli_main need of each other. Commands need only cli.h. */
#ifndef PLAIT_CLI_FRAME_H
#define PLAIT_CLI_FRAME_H

#include "cli.h"
#include "interrupt.h"

/* options.c */
extern const cli_option cli_shared_options[];
/* Parses argv[1...] and moves the operands to its end, from `*first_operand`. Returns an exit code. */
int cli_parse_options(const cli_command *command, int argc, char **argv, int *first_operand, bool *help);
void cli_free_options(const cli_command *command);

/* help.c. A NULL `group` lists every command. */
void cli_print_commands(const char *program, const cli_command *const *commands, const char *group);
void cli_print_help(const char *program, const cli_command *command);
void cli_print_manual(const cli_command *const *commands);
void cli_print_completion(const cli_command *const *commands);
bool cli_in_group(const cli_command *command, const char *group);

/* launch.c */
void cli_start_mpi(void);
/* Returns an exit code. `*out` starts as NULL, and is to be destroyed in any case. */
int cli_create_context(const plait_options *options, plait_context **out);
void cli_stop_mpi(void);
/* Collective and in place. */
void cli_broadcast(void *bytes, int size);
void cli_sum(int64_t *values, int count);

/* signals.c */
void cli_catch_signals(void);
/* Waits a moment if there has been a sign that SIGTERM is on its way. */
void cli_await_forewarned_signal(void);

/* progress.c */
int cli_note_progress(void *user_data, const char *name, int64_t done, int64_t total);
void cli_clear_progress(void);

/* spelling.c. Like cli_printable, for JSON text, whose value stays the same. */
char *cli_printable_json(const char *json);

/* report.c */
/* Keeps a file from taking the number of a closed standard stream, and so from being printed into. */
void cli_reserve_streams(void);
/* For plait's own text, which holds no names. */
void cli_print_verbatim(const char *text);
void cli_set_names(const char *program, const char *command);
int cli_finish_output(int code);

#endif
