/* What the command-line programs share: how a command is declared, and how it speaks to the user.
 *
 * A command is a constant that lists its options, each with the variable that it sets. The parser, --help, the manual
 * page and shell completion all read that one declaration:
 *
 *     static int json;
 *     static const cli_option options[] = {{"json", .help = "print JSON", .flag = &json}, {0}};
 *     const cli_command cli_info = {.name = "info", .operands = "FILE", .least = 1, .most = 1, .options = options,
 *                                   .summary = "describe a file", .run = run};
 *
 * Every rank runs the command. What is printed through this header is printed by rank 0 alone, and control characters
 * in the arguments of a format are spelled \xNN. */
#ifndef PLAIT_CLI_H
#define PLAIT_CLI_H

#include <jansson.h>
#include <limits.h>
#include <plait/core.h>
#include <stdbool.h>

#define CLI_PRINTF __attribute__((format(printf, 1, 2)))

/* Exit codes. */
enum {
    CLI_OK = 0,
    CLI_FAILURE = 1,
    CLI_WRONG_CALL = 2
};

/* A growing list of texts. `items` is NULL while it is empty, and otherwise ends with NULL. */
typedef struct cli_list {
    const char **items;
    int64_t count;
} cli_list;

typedef struct cli_option {
    const char *name;  /* without the dashes; NULL if there is only a letter */
    char letter;       /* or 0 */
    const char *value; /* what help calls the value; NULL for a flag. "a|b|c" also feeds completion */
    const char *help;

    /* Exactly one of these says where the value goes. Only lists may be given twice with different values. */
    int *flag;
    const char **text;
    int64_t *size;                   /* at least one byte, written like 256MiB, 1.5G or 4096 */
    int *count;                      /* a whole number, at least 1 */
    int *choice;                     /* an enum whose values, from 0, are the words of `value` */
    cli_list *list;                  /* repeatable */
    cli_list *comma_list;            /* repeatable, and split at commas */
    bool (*parse)(const char *text); /* false refuses the text */

    int since; /* the minor release that added it. An abbreviation that fits several options means the oldest */
} cli_option;

typedef struct cli_command {
    const char *name;          /* one word, or two for a command in a group: "lime list" */
    const char *operands;      /* the usage line after the options: "-o OUT INPUT..." */
    int least, most;           /* operands; `most` may be INT_MAX */
    const char *summary;       /* one short line, with no capital and no full stop */
    const char *details;       /* optional sentences, wrapped when printed; a line break starts a paragraph */
    const char *examples;      /* optional; whole command lines, each ending with a line break */
    const cli_option *options; /* optional; ends with {0} */

    /* Returns an exit code. The context follows the common options, and shows warnings and progress. */
    int (*run)(plait_context *context, int count, const char *const *operands);
} cli_command;

/* The whole of a program's main(). `commands` ends with NULL. A program that is one command, with no command word,
 * passes a single command whose name is "". */
int cli_main(const char *program, const cli_command *const *commands, int argc, char **argv);

/* The values of the options that every command takes. An option of a command may point here too. */
typedef struct cli_settings {
    plait_options library;
    cli_list hints;
    int quiet, progress;
} cli_settings;
extern cli_settings cli_shared;

/* In MPI_COMM_WORLD. A lone process has not started MPI, so a command calls none of MPI's functions. */
int cli_rank(void);
int cli_ranks(void);

/* Seconds on a monotonic clock. */
double cli_now(void);

/* Each prints one line to standard error. The first two return the exit code that goes with it. */
int cli_fail(const char *format, ...) CLI_PRINTF;
int cli_wrong_call(const char *format, ...) CLI_PRINTF;
void cli_warn(const char *format, ...) CLI_PRINTF;
void cli_note(const char *format, ...) CLI_PRINTF;

/* The exit code for the status of a library call; prints the context's message if that is a failure. */
int cli_check(const plait_context *context, plait_status status);

/* Collective. Rank 0's exit code, for a step that only rank 0 took. */
int cli_agree(int code);

/* Collective. The largest over ranks. */
int cli_largest(int value);

/* Standard output. A failed write is reported when the command ends, and makes it fail; so it is for a command that
 * writes to `stdout` itself. A command with much to print may stop early once ferror(stdout) is set. */
void cli_print(const char *format, ...) CLI_PRINTF;

/* For a command whose product is a file, before it begins. Its exit code then tells only whether that work was done:
 * standard output that is full or closed causes a warning. */
void cli_will_change_files(void);

/* A copy of a name, to be freed, with its control characters spelled \xNN. For a command that writes `stdout` itself.
 */
char *cli_printable(const char *text);

/* Prints `value`, releases it and returns an exit code. NULL, which is how Jansson fails, is reported. */
int cli_print_json(json_t *value);

/* A JSON string from any bytes, such as a path: those that are not UTF-8 are spelled \xNN. */
json_t *cli_json_text(const char *text);

/* Adds `item` to the array and returns that. On failure it releases both and returns NULL, which it accepts too. */
json_t *cli_json_append(json_t *array, json_t *item);
/* An array, or null if `lengths` is NULL. */
json_t *cli_json_shape(int rank, const int64_t *lengths);
/* Collective. The reads, writes, syncs and messages of all ranks together, and the number of collectives. */
json_t *cli_json_statistics(const plait_context *context);

/* A size for people, such as "96.9 MiB": cli_print("%s", cli_size(bytes).text). */
typedef struct cli_size_text {
    char text[16];
} cli_size_text;
cli_size_text cli_size(int64_t bytes);

/* The same for a shape, such as "100x3" or "scalar". */
typedef struct cli_shape_text {
    char text[1024];
} cli_shape_text;
cli_shape_text cli_shape(int rank, const int64_t *lengths);

static inline const char *cli_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

/* Each returns false, leaving `out` alone, unless all of `text` is a size of at least a byte, or a number in range. */
bool cli_parse_size(const char *text, int64_t *out);
bool cli_parse_integer(const char *text, int64_t least, int64_t most, int64_t *out);

/* Like realloc, for the small needs of a command; ends the whole job with a message if memory is out. */
void *cli_resize(void *block, size_t count, size_t item_size);

/* Adds a copy of the first `length` bytes of `text`. Lists that options point to are freed by cli_main. */
void cli_list_add(cli_list *list, const char *text, size_t length);
void cli_list_free(cli_list *list);

/* Collective. Adds the paths in a list file, one a line, which rank 0 reads; "-" is standard input. Blank lines,
 * comments, surrounding spaces, CRLF and a byte-order mark are ignored. Returns an exit code. */
int cli_read_list(const char *path, cli_list *list);

#endif
