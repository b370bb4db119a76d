/* What the steps of a job share: messages, inputs and look-ups. */
#include "concat/job.h"

#include "core/collective.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_WARNINGS = 24,
    UNNAMED_SIZE = 32,
    MOST_LINKS = 16 /* HDF5's own limit on a chain of soft links */
};

const pl_input_share *pl_job_share(const pl_job *job, int64_t input) {
    return &job->shares.items[input - job->shares.items[0].input];
}

void pl_job_warn(pl_job *job, const char *format, ...) {
    char message[PL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pl_compose(job->context, message, format, arguments);
    va_end(arguments);
    if (!pl_ok(job->context))
        return;
    /* Those of verify tell what deleting the inputs would lose. */
    if (++job->summary.warnings <= MOST_WARNINGS || job->verifying)
        pl_warn(job->context, "%s", message);
    else if (job->summary.warnings == MOST_WARNINGS + 1)
        pl_warn(job->context, "further warnings are not shown");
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

int64_t *pl_entry_vector(pl_job *job, int width) {
    int64_t *vector = pl_allocate_zeroed(job->context, job->entries.count * width, sizeof *vector);
    if (!pl_agree(job->context))
        return vector;
    free(vector);
    return NULL;
}

plait_status pl_find_source(pl_job *job, const pl_job_entry *entry, int64_t input, pl_source *out) {
    pl_h5_file *file = pl_open_input(&job->open_files, input);
    pl_object object;
    if (!file || pl_h5_find(file, entry->path, &object))
        return pl_status(job->context);
    *out = pl_source_of(&object, entry->path, input);
    if (object.kind != PL_DATASET)
        pl_refuse(job, input, entry, "there is no such dataset");
    return pl_status(job->context);
}

/* Replaces the first link on the way by its target; NULL if there is none. */
static char *follow_link(pl_job *job, const char *path) {
    const pl_catalog *catalog = &job->catalog;
    for (size_t parent = 0, end = 0; path[end]; parent = end) {
        end += 1 + strcspn(path + end + 1, "/");
        int64_t at = pl_map_get(&catalog->by_path, path, end);
        const char *target = at < 0 ? NULL : catalog->entries.items[at]->target;
        if (target)
            return pl_format(job->context, "%.*s/%s%s", *target == '/' ? 0 : (int)parent, path, target, path + end);
    }
    return NULL;
}

pl_job_entry *pl_job_dataset(pl_job *job, const char *path) {
    for (int links = 0; path && links <= MOST_LINKS; links++) {
        path = pl_absolute_path(job->context, &job->arena, path);
        pl_job_entry *entry = path ? pl_job_find(job, path) : NULL;
        if (entry && entry->kind == PL_DATASET)
            return entry;
        char *next = path ? follow_link(job, path) : NULL;
        path = next ? pl_arena_text(job->context, &job->arena, next) : NULL;
        free(next);
    }
    return NULL;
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
