/* Wording a job's warnings and refusals. */
#include "concat/job.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_WARNINGS = 24,
    UNNAMED_SIZE = 32
};

void pl_job_warn(pl_job *job, const char *format, ...) {
    char message[PL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pl_compose(job->context, message, format, arguments);
    va_end(arguments);
    if (!pl_ok(job->context))
        return;
    /* Who verifies may delete the inputs, and the warnings tell what that would lose. */
    if (++job->summary.warnings <= MOST_WARNINGS || job->verifying || job->options.verify)
        pl_warn(job->context, "%s", message);
    else if (job->summary.warnings == MOST_WARNINGS + 1)
        pl_warn(job->context, "further warnings are not shown");
}

__attribute__((format(printf, 2, 0))) static void pass_note(pl_job *job, const char *format, va_list arguments) {
    char text[PL_MESSAGE_SIZE];
    pl_compose(job->context, text, format, arguments);
    if (job->options.note && job->context->rank == 0 && pl_ok(job->context))
        job->options.note(job->context->options.user_data, text);
}

void pl_job_note(pl_job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pass_note(job, format, arguments);
    va_end(arguments);
}

void pl_job_explain(pl_job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (job->options.dry_run && !job->verifying)
        pass_note(job, format, arguments);
    va_end(arguments);
}

const char *pl_job_text(pl_job *job, const char *format, ...) {
    char text[PL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pl_compose(job->context, text, format, arguments);
    va_end(arguments);
    const char *kept = pl_arena_text(job->context, &job->arena, text);
    return kept ? kept : "";
}

void pl_refuse(pl_job *job, int64_t input, const pl_job_entry *entry, const char *format, ...) {
    char cause[PL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pl_compose(job->context, cause, format, arguments);
    va_end(arguments);
    pl_fail(job->context, PLAIT_ERROR_DATA, "%s: %s: %s", input == PL_NONE ? job->output_path : job->inputs[input],
            entry->path, cause);
}

void pl_names_add(pl_names *names, const char *path) {
    size_t room = sizeof names->text - UNNAMED_SIZE - names->length;
    if (names->length && (names->unnamed || strlen(", ") + strlen(path) >= room)) {
        names->unnamed++;
        return;
    }
    (void)snprintf(names->text + names->length, room, "%s%s", names->length ? ", " : "", path);
    names->length = strlen(names->text);
}

const char *pl_names_text(pl_names *names) {
    if (names->unnamed)
        (void)snprintf(names->text + names->length, UNNAMED_SIZE, " and %" PRId64 " more", names->unnamed);
    return names->text;
}
