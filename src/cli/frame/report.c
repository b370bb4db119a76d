/* Everything that a command says: failures, warnings, results and JSON, each once, from rank 0. */
#include "frame.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *program_name, *command_name;
static bool changes_files;
static int output_error; /* why some of standard output was lost, as an errno value; 0 if that is not known */

void cli_set_names(const char *program, const char *command) {
    program_name = program;
    command_name = command;
}

static void lose_output(int error) {
    output_error = output_error ? output_error : error;
}

/* NULL if memory is out. */
__attribute__((format(printf, 1, 0))) static char *format_text(const char *format, va_list arguments) {
    char *text = NULL;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

/* The line goes out in one write, so that a launcher does not mix it with its own. */
__attribute__((format(printf, 2, 0))) static void say(const char *label, const char *format, va_list arguments,
                                                      bool point_to_help) {
    if (cli_rank() != 0)
        return;
    char *message = format_text(format, arguments);
    char *text = cli_printable(message ? message : "out of memory");
    cli_clear_progress();
    if (point_to_help)
        fprintf(stderr, "%s: %s (see '%s%s%s --help')\n", program_name, text, program_name, *command_name ? " " : "",
                command_name);
    else
        fprintf(stderr, "%s: %s%s\n", program_name, label, text);
    free(text);
    free(message);
}

int cli_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments, false);
    va_end(arguments);
    return CLI_FAILURE;
}

int cli_wrong_call(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments, true);
    va_end(arguments);
    return CLI_WRONG_CALL;
}

void cli_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("warning: ", format, arguments, false);
    va_end(arguments);
}

void cli_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("note: ", format, arguments, false);
    va_end(arguments);
}

int cli_check(const plait_context *context, plait_status status) {
    if (status == PLAIT_OK)
        return CLI_OK;
    if (status == PLAIT_ERROR_ARGUMENT)
        return cli_wrong_call("%s", plait_context_error(context));
    return cli_fail("%s", plait_context_error(context));
}

/* Prints `text`, in which only the line breaks that `twin` lacks are real ones. */
static void print_lines(char *text, const char *twin) {
    for (char *line = text; line;) {
        char *end = strchr(line, '\n');
        while (end && twin[end - text] == '\n')
            end = strchr(end + 1, '\n');
        if (end)
            *end = '\0';
        char *printable = cli_printable(line);
        printf("%s%s", printable, end ? "\n" : "");
        free(printable);
        line = end ? end + 1 : NULL;
    }
}

/* To tell the format's line breaks from those in a name, the text is made a second time, with spaces for the former. */
void cli_print(const char *format, ...) {
    if (cli_rank() != 0)
        return;
    cli_clear_progress();
    char *flat = strdupa(format);
    for (char *at = flat; (at = strchr(at, '\n'));)
        *at = ' ';
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    char *text = format_text(format, arguments), *twin = format_text(flat, again);
    va_end(again);
    va_end(arguments);
    if (text && twin)
        print_lines(text, twin);
    else
        lose_output(ENOMEM);
    free(text);
    free(twin);
}

void cli_print_verbatim(const char *text) {
    if (cli_rank() != 0)
        return;
    cli_clear_progress();
    fputs(text, stdout);
}

int cli_print_json(json_t *value) {
    char *text = json_dumps(value, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    json_decref(value);
    if (!text && !changes_files)
        return cli_fail("cannot make the JSON output");
    if (!text) {
        lose_output(ENOMEM);
        return CLI_OK;
    }
    char *printable = cli_printable_json(text);
    cli_print_verbatim(printable);
    cli_print("\n");
    free(printable);
    free(text);
    return CLI_OK;
}

void cli_reserve_streams(void) {
    /* Each is opened for the other direction, so that using it still fails. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void cli_will_change_files(void) {
    changes_files = true;
    signal(SIGPIPE, SIG_IGN);
}

int cli_finish_output(int code) {
    cli_clear_progress();
    if (fflush(stdout) != 0)
        lose_output(errno);
    if (code != CLI_OK || (!output_error && !ferror(stdout)))
        return code;
    const char *colon = output_error ? ": " : "", *cause = output_error ? strerror(output_error) : "";
    if (!changes_files)
        return cli_fail("cannot write to standard output%s%s", colon, cause);
    cli_warn("the work is done, but its report was lost: cannot write to standard output%s%s", colon, cause);
    return CLI_OK;
}

json_t *cli_json_append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *cli_json_shape(int rank, const int64_t *lengths) {
    json_t *shape = lengths ? json_array() : json_null();
    for (int axis = 0; lengths && axis < rank; axis++)
        shape = cli_json_append(shape, json_integer(lengths[axis]));
    return shape;
}

json_t *cli_json_statistics(const plait_context *context) {
    plait_statistics mine = {.size = sizeof mine};
    plait_context_statistics(context, &mine);
    static const char *const names[] = {"reads", "bytes_read", "writes",    "bytes_written",
                                        "syncs", "messages",   "bytes_sent"};
    int64_t sums[] = {mine.reads, mine.bytes_read, mine.writes,    mine.bytes_written,
                      mine.syncs, mine.messages,   mine.bytes_sent};
    const int count = sizeof sums / sizeof *sums;
    cli_sum(sums, count);

    json_t *object = json_object();
    int failed = 0;
    for (int i = 0; i < count; i++)
        failed |= json_object_set_new(object, names[i], json_integer(sums[i]));
    failed |= json_object_set_new(object, "collectives", json_integer(mine.collectives));
    if (!failed)
        return object;
    json_decref(object);
    return NULL;
}
