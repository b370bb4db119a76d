/* Everything that a command says: failures, warnings, results and JSON, each once, from rank 0. */
#include "frame.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *program_name, *command_name;

void cli_set_names(const char *program, const char *command) {
    program_name = program;
    command_name = command;
}

/* The line goes out in one write, so that a launcher does not mix it with its own. */
__attribute__((format(printf, 2, 0))) static void say(const char *label, const char *format, va_list arguments,
                                                      bool point_to_help) {
    if (cli_rank() != 0)
        return;
    char *message = NULL;
    if (vasprintf(&message, format, arguments) < 0)
        message = NULL;
    const char *text = message ? message : "out of memory";
    cli_clear_progress();
    if (point_to_help)
        fprintf(stderr, "%s: %s (see '%s%s%s --help')\n", program_name, text, program_name, *command_name ? " " : "",
                command_name);
    else
        fprintf(stderr, "%s: %s%s\n", program_name, label, text);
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

int cli_check(const plait_context *context, plait_status status) {
    if (status == PLAIT_OK)
        return CLI_OK;
    if (status == PLAIT_ERROR_ARGUMENT)
        return cli_wrong_call("%s", plait_context_error(context));
    return cli_fail("%s", plait_context_error(context));
}

void cli_print(const char *format, ...) {
    if (cli_rank() != 0)
        return;
    cli_clear_progress();
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
}

int cli_finish_output(int code) {
    cli_clear_progress();
    errno = 0;
    if ((fflush(stdout) == 0 && !ferror(stdout)) || code != CLI_OK)
        return code;
    return cli_fail("cannot write to standard output%s%s", errno ? ": " : "", errno ? strerror(errno) : "");
}

int cli_print_json(json_t *value) {
    char *text = json_dumps(value, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    json_decref(value);
    if (!text)
        return cli_fail("cannot make the JSON output");
    cli_print("%s\n", text);
    free(text);
    return CLI_OK;
}

/* The length of the UTF-8 character that `text` starts with, as Jansson judges it, or 0. */
static size_t character_length(const char *text) {
    for (size_t length = 1; length <= strnlen(text, 4); length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

json_t *cli_json_text(const char *text) {
    json_t *value = json_string(text);
    if (value || !text)
        return value;
    char *spelled = cli_resize(NULL, strlen(text) + 1, sizeof "\\xNN"), *end = spelled;
    while (*text) {
        size_t length = character_length(text);
        end += length ? sprintf(end, "%.*s", (int)length, text) : sprintf(end, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    value = json_stringn(spelled, (size_t)(end - spelled));
    free(spelled);
    return value;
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
