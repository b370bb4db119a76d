/* Keeping the objects that are carried whole apart from those that are joined. */
#include "concat/plan/carrying.h"

#include <inttypes.h>

/* What an entry had before it was hidden. */
typedef struct pl_hidden_entry {
    int64_t number, attribute_count;
    pl_object_kind kind;
    int64_t *dimensions;
} pl_hidden_entry;

static void hide(pl_job *job) {
    PL_EACH(entry, job->entries) {
        pl_hidden_entry hidden = {entry - job->entries.items, entry->attributes.count, entry->kind, entry->dimensions};
        /* Under --nest the root of an output that is appended to is carried, and conventions count on a root. */
        if (!pl_is_carried(entry) || !entry->path[1] || !PL_PUSH(job->context, &job->hidden, hidden))
            continue;
        entry->kind = PL_ABSENT;
        entry->attributes.count = 0;
        entry->dimensions = NULL;
    }
}

static void show(pl_job *job) {
    PL_EACH(hidden, job->hidden) {
        pl_job_entry *entry = &job->entries.items[hidden->number];
        entry->kind = hidden->kind;
        entry->attributes.count = hidden->attribute_count;
        entry->dimensions = hidden->dimensions;
    }
    job->hidden.count = 0;
}

void pl_hide_carried(pl_job *job, bool hides) {
    if (!hides)
        show(job);
    else if (job->renaming.list.count && !job->hidden.count)
        hide(job);
}

static void check_name(pl_job *job, const pl_rename *rename) {
    const pl_job_entry *entry = pl_job_find(job, rename->to);
    const pl_entry *seen = entry ? entry->seen : NULL;
    if (!seen || pl_is_appended_to(job, rename->input) || (seen->input_count == 1 && seen->conflict_input == PL_NONE))
        return;
    if (rename->kind == PL_NESTED)
        pl_fail(job->context, PLAIT_ERROR_DATA, "%s: --nest would put it under %s, which %s has already; rename it",
                job->inputs[rename->input], rename->to, job->output_path);
    else
        pl_refuse(job, rename->input, &(pl_job_entry){.path = rename->from},
                  "would become %s, which is the name of an object that --renumber does not match", rename->to);
}

void pl_review_carried(pl_job *job) {
    const pl_rename *last = NULL;
    int64_t count = 0;
    PL_EACH(rename, job->renaming.list) {
        if (rename->kind == PL_MOVED || pl_is_appended_to(job, rename->input))
            continue;
        check_name(job, rename);
        last = rename;
        count++;
    }
    job->rules.passes_over_carried = last != NULL;
    if (last && last->kind == PL_NESTED)
        pl_job_explain(job, "each input is carried whole under a group of its own: %s under %s",
                       job->inputs[last->input], last->to);
    else if (last)
        pl_job_explain(job, "objects are carried whole and numbered on, %" PRId64 " in all: %s of %s becomes %s", count,
                       last->from, job->inputs[last->input], last->to);
}
