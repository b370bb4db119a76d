/* Checks of the inputs as files: which of them cannot be read, and whether any reads from the output. */
#include "concat/inputs/inputs.h"
#include "core/collective.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_KEPT = 256,                   /* of the unreadable inputs; more would not fit in a message */
    CAUSES_SIZE = PL_MESSAGE_SIZE / 2, /* of the message, up to which inputs are given with their causes */
    NAMES_SIZE = PL_MESSAGE_SIZE - 256 /* and up to which they are named */
};

typedef struct fault {
    int64_t input;
    plait_status status;
    const char *message;
} fault;

typedef struct fault_list {
    pl_job *job;
    int64_t total;
    PL_LIST(fault) first;
} fault_list;

static void keep_fault(fault_list *faults, fault found) {
    pl_job *job = faults->job;
    if (faults->first.count == MOST_KEPT)
        return;
    found.message = pl_arena_text(job->context, &job->arena, found.message);
    (void)PL_PUSH(job->context, &faults->first, found);
}

/* Moves the context's failure into `message`. */
static plait_status take_failure(plait_context *context, char message[PL_MESSAGE_SIZE]) {
    plait_status status = pl_status(context);
    (void)snprintf(message, PL_MESSAGE_SIZE, "%s", context->message);
    pl_forgive(context);
    return status;
}

static bool may_be_an_inputs_fault(const plait_context *context) {
    plait_status status = pl_status(context);
    return status != PLAIT_OK && !context->ended && status != PLAIT_ERROR_CANCELLED && status != PLAIT_ERROR_MEMORY &&
           status != PLAIT_ERROR_MISMATCH;
}

static void try_input(fault_list *faults, int64_t input) {
    pl_job *job = faults->job;
    pl_h5_file *file = NULL;
    int64_t number = pl_input_file(&job->open_files, input);
    if (number >= 0 && !pl_h5_open(job->open_files.reader, number, &file))
        pl_h5_close(file);
    if (!may_be_an_inputs_fault(job->context))
        return;
    char message[PL_MESSAGE_SIZE];
    plait_status status = take_failure(job->context, message);
    faults->total++;
    keep_fault(faults, (fault){input, status, message});
}

static void pack_faults(void *state, pl_buffer *bytes) {
    const fault_list *faults = state;
    plait_context *context = faults->job->context;
    pl_put_int(context, bytes, faults->total);
    PL_EACH(kept, faults->first) {
        pl_put_int(context, bytes, kept->input);
        pl_put_int(context, bytes, kept->status);
        pl_put_text(context, bytes, kept->message);
    }
}

static void absorb_faults(void *state, pl_cursor *bytes) {
    fault_list *faults = state;
    faults->total += pl_take_int(bytes);
    while (bytes->left) {
        fault later = {.input = pl_take_int(bytes)};
        later.status = (plait_status)pl_take_int(bytes);
        later.message = pl_take_text(bytes);
        keep_fault(faults, later);
    }
}

/* The causes of the first few, the names of the next, and a count of the rest. */
static void fail_for_all(const fault_list *faults) {
    const pl_job *job = faults->job;
    const fault *first = faults->first.items;
    char text[PL_MESSAGE_SIZE];
    size_t length = (size_t)snprintf(text, sizeof text, "%" PRId64 " inputs cannot be read: %.*s", faults->total,
                                     CAUSES_SIZE, first->message);
    int64_t at = 1;
    for (; at < faults->first.count && length + strlen(first[at].message) < CAUSES_SIZE; at++)
        length += (size_t)snprintf(text + length, sizeof text - length, "; %s", first[at].message);
    for (const char *lead = "; also "; at < faults->first.count; at++, lead = ", ") {
        const char *name = job->inputs[first[at].input];
        if (length + strlen(name) >= NAMES_SIZE)
            break;
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%s", lead, name);
    }
    if (at < faults->total)
        (void)snprintf(text + length, sizeof text - length, "; and %" PRId64 " more", faults->total - at);
    pl_fail(job->context, first->status, "%s", faults->total == 1 ? first->message : text);
}

plait_status pl_name_unreadable_inputs(pl_job *job) {
    plait_context *context = job->context;
    if (!may_be_an_inputs_fault(context))
        return pl_status(context);
    char message[PL_MESSAGE_SIZE];
    plait_status status = take_failure(context, message);
    fault_list faults = {.job = job};
    pl_range mine = pl_own_block(context, job->input_count);
    for (int64_t input = mine.start; input < mine.end && pl_ok(context); input++) {
        pl_progress(context, "scan", 0, job->summary.input_bytes);
        if (pl_ok(context) && !pl_is_appended_to(job, input))
            try_input(&faults, input);
    }
    if (!pl_merge(context, &faults, pack_faults, absorb_faults) && context->rank == 0) {
        if (faults.first.count)
            fail_for_all(&faults);
        else
            pl_fail(context, status, "%s", message);
    }
    free(faults.first.items);
    return pl_agree(context);
}

/* With files of its own, so that what is only searched is neither kept locked nor required to stay unchanged. */
static void search_inputs(pl_job *job, const pl_identity *output) {
    plait_context *context = job->context;
    pl_inputs *files = NULL;
    pl_h5_reader *reader = NULL;
    if (!pl_inputs_create(context, &files) && !pl_h5_reader_create(context, files, &reader))
        pl_h5_reader_guard(reader, job->output_path, output);
    pl_range mine = pl_own_block(context, job->input_count);
    for (int64_t input = mine.start; input < mine.end && pl_ok(context); input++) {
        pl_progress(context, "scan", 0, job->summary.input_bytes);
        int64_t number = pl_ok(context) ? pl_inputs_add(files, job->inputs[input]) : -1;
        if (number >= 0)
            pl_h5_search_for_guarded(reader, number);
    }
    pl_h5_reader_destroy(reader);
    pl_inputs_destroy(files);
}

void pl_guard_output(pl_job *job, const pl_identity *output) {
    const plait_concat_options *options = &job->options;
    bool leaves_out = (options->include && *options->include) || (options->exclude && *options->exclude);
    pl_h5_reader_guard(job->open_files.reader, job->output_path, output);
    /* The scan meets every other way to the output. An append takes nothing from what it does not read. */
    if (leaves_out && options->replace && !job->verifying && pl_ok(job->context))
        search_inputs(job, output);
}
