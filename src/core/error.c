/* Failures, warnings and progress on one rank. */
#include "core/context.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool claim(plait_context *context, plait_status status) {
    plait_status none = PLAIT_OK;
    return atomic_compare_exchange_strong(&context->status, &none, status);
}

static void append(plait_context *context, const char *cause) {
    size_t used = strlen(context->message);
    (void)snprintf(context->message + used, sizeof context->message - used, ": %s", cause);
}

static plait_status status_of_errno(int code) {
    switch (code) {
    case ENOENT:
        return PLAIT_ERROR_NOT_FOUND;
    case EEXIST:
        return PLAIT_ERROR_EXISTS;
    case ENOMEM:
        return PLAIT_ERROR_MEMORY;
    default:
        return PLAIT_ERROR_IO;
    }
}

plait_status pl_fail(plait_context *context, plait_status status, const char *format, ...) {
    if (claim(context, status)) {
        va_list arguments;
        va_start(arguments, format);
        pl_compose(context, context->message, format, arguments);
        va_end(arguments);
    }
    return context->status;
}

plait_status pl_fail_errno(plait_context *context, int code, const char *format, ...) {
    if (claim(context, status_of_errno(code))) {
        va_list arguments;
        va_start(arguments, format);
        pl_compose(context, context->message, format, arguments);
        va_end(arguments);
        append(context, strerror(code));
    }
    return context->status;
}

void pl_fail_prefix(plait_context *context, const char *format, ...) {
    if (pl_ok(context))
        return;
    char cause[PL_MESSAGE_SIZE];
    memcpy(cause, context->message, sizeof cause);
    va_list arguments;
    va_start(arguments, format);
    pl_compose(context, context->message, format, arguments);
    va_end(arguments);
    append(context, cause);
}

void pl_forgive(plait_context *context) {
    if (context->ended)
        return;
    context->status = PLAIT_OK;
    context->message[0] = '\0';
}

void pl_warn(plait_context *context, const char *format, ...) {
    if (context->rank != 0 || !context->options.warning)
        return;
    char message[PL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pl_compose(context, message, format, arguments);
    va_end(arguments);
    context->options.warning(context->options.user_data, message);
}

void pl_progress(plait_context *context, const char *phase, int64_t done, int64_t total) {
    if (!context->options.progress)
        return;
    if (context->options.progress(context->options.user_data, phase, done, total))
        pl_fail(context, PLAIT_ERROR_CANCELLED, "cancelled");
    context->reported = (pl_report){phase, done, total, pl_now()};
}

void pl_progress_again(plait_context *context) {
    /* A launcher that passes on SIGTERM may kill a second later. */
    static const double patience_seconds = 0.1;
    const pl_report *last = &context->reported;
    if (last->phase && pl_now() - last->time > patience_seconds)
        pl_progress(context, last->phase, last->done, last->total);
}

const char *plait_context_error(const plait_context *context) {
    return context ? context->message : "no context";
}
