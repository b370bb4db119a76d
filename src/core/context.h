/* The context's state, and how a call records a failure.
 *
 * A failure is sticky: the first one stays in the context until the next public call begins with pl_enter. Only public
 * functions call pl_enter, so the library's own code uses the pl_ form of another part's call.
 *
 * A message names an option as the command does, like --force, and a command in quotes, like `plait key add`. In a
 * format these are respelled for the program that shows the message. Arguments never are, since they hold users' text:
 * pass one that is the library's own through PL_SPELL. */
#ifndef PL_CORE_CONTEXT_H
#define PL_CORE_CONTEXT_H

#include <plait/core.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>

#define PL_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define PL_KIB ((int64_t)1 << 10)
#define PL_MIB ((int64_t)1 << 20)
#define PL_GIB ((int64_t)1 << 30)

enum {
    PL_MESSAGE_SIZE = 4096,
    PL_SPELLED_SIZE = 1024
};

typedef struct pl_counters {
    _Atomic int64_t reads, bytes_read, writes, bytes_written, syncs, messages, bytes_sent, collectives;
} pl_counters;

typedef struct pl_report {
    const char *phase; /* NULL until the call under way reports its progress */
    int64_t done, total;
    double time;
} pl_report;

struct plait_context {
    MPI_Comm comm;  /* MPI_COMM_NULL in a local context */
    MPI_Info hints; /* from the options, or MPI_INFO_NULL */
    int rank, size;
    bool one_node;
    plait_options options; /* with defaults filled in; `memory` and `io` are equal on all ranks */
    pl_counters counters;
    pl_report reported;
    struct pl_kept_chunks *kept_chunks; /* which its tables share, while it has any */

    const char *operation; /* the public call under way */
    uint32_t signature;    /* of the operation and the arguments that must match */
    double deadline;       /* on pl_now's clock; 0 for none */
    bool ended;            /* after a timeout or an MPI failure, nothing more is sent */
    uint64_t plans_made;   /* lets `exchange` keep one plan's messages from another's */

    /* What an agreement or a merge has in flight. It lives here because MPI may write it even after a timeout. */
    int64_t ballot[4];
    char callers[2][64];

    _Atomic plait_status status;
    char message[PL_MESSAGE_SIZE];
};

/* Begins a public call: clears the last failure, unless it ended the context. False if the context is NULL or ended,
 * and then the call returns pl_status(context). */
bool pl_enter(plait_context *context, const char *operation);

/* Records a failure on this rank, unless one is recorded already, and returns the recorded status. Thread-safe. */
plait_status pl_fail(plait_context *context, plait_status status, const char *format, ...) PL_PRINTF(3);

/* Fails with the status that fits the errno value `code`, and appends ": " and its text. Thread-safe. */
plait_status pl_fail_errno(plait_context *context, int code, const char *format, ...) PL_PRINTF(3);

/* Puts the text and ": " before the recorded message, if there is one. Not while worker threads run. */
void pl_fail_prefix(plait_context *context, const char *format, ...) PL_PRINTF(2);

/* Formats a message, for a function that passes it on as an argument. Thread-safe. */
void pl_compose(const plait_context *context, char message[PL_MESSAGE_SIZE], const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* `text` with its options and commands respelled, or as it is if there is no room. The macro's result is valid until
 * the end of the block. */
const char *pl_spell(const plait_context *context, const char *text, char room[PL_SPELLED_SIZE])
    __attribute__((format_arg(2)));
#define PL_SPELL(context, text) pl_spell(context, text, (char[PL_SPELLED_SIZE]){0})

/* Fails on a malformed entry of the option `spellings`, and has the next agreement compare them. */
void pl_spellings_check(plait_context *context);

/* Forgets this rank's failure, for code that has a way round it. */
void pl_forgive(plait_context *context);

static inline plait_status pl_status(const plait_context *context) {
    return context ? context->status : PLAIT_ERROR_ARGUMENT;
}

static inline bool pl_ok(const plait_context *context) {
    return context->status == PLAIT_OK;
}

/* A local context must make no MPI call. It has one rank, and one rank sends no message; and its back end is POSIX.
 * So only code that uses MPI in another way need ask. */
static inline bool pl_is_local(const plait_context *context) {
    return context->comm == MPI_COMM_NULL;
}

/* Fails in a local context. */
plait_status pl_require_mpi(plait_context *context);

/* Passes a warning to the user's callback, on rank 0 only. */
void pl_warn(plait_context *context, const char *format, ...) PL_PRINTF(2);

/* Calls the progress callback; a request to stop is recorded as a failure. */
void pl_progress(plait_context *context, const char *phase, int64_t done, int64_t total);
/* Repeats the last report if that was a while ago, so that a long step can be cancelled too. */
void pl_progress_again(plait_context *context);

/* Copies a user's option struct, which may be NULL or come from an older or newer release, over `size` zeroed bytes.
 * Fails if its size is unset, or if it sets an option that this release does not know. */
plait_status pl_options_read(plait_context *context, const void *given, void *options, size_t size);

/* Copies a result struct into the user's, as far as the size at its start allows. */
void pl_result_write(void *wanted, const void *result, size_t size);

/* Seconds on a monotonic clock. */
double pl_now(void);

#endif
