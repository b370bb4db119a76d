/* The root's attributes that give, as text, the first and the last date of a file's data. */
#include "concat/plan/attributes.h"
#include "concat/plan/input_attributes.h"
#include "concat/times/times.h"
#include "core/collective.h"

/* The farthest date of some inputs, in one direction. */
typedef struct limit {
    pl_job *job;
    int sign;
    const char *text; /* NULL if none has one */
    pl_instant instant;
    bool has_unknown; /* one has none, or one that cannot be read */
} limit;

/* `text` may be NULL, and must last as long as the job. */
static void consider(limit *so_far, const char *text) {
    pl_instant instant = 0;
    if (!text || !pl_read_date(text, PL_PROLEPTIC_CALENDAR, &instant)) {
        so_far->has_unknown = true;
    } else if (!so_far->text || so_far->sign * (instant - so_far->instant) > 0) {
        so_far->text = text;
        so_far->instant = instant;
    }
}

static void pack(void *state, pl_buffer *bytes) {
    const limit *so_far = state;
    pl_put_int(so_far->job->context, bytes, so_far->has_unknown);
    pl_put_text(so_far->job->context, bytes, so_far->text);
}

static void absorb(void *state, pl_cursor *bytes) {
    limit *so_far = state;
    so_far->has_unknown |= pl_take_int(bytes) != 0;
    const char *text = pl_take_text(bytes);
    if (text)
        consider(so_far, pl_arena_text(so_far->job->context, &so_far->job->arena, text));
}

/* Collective, and agrees last. */
static plait_status span(pl_job *job, const char *name, int sign) {
    pl_job_entry *root = pl_job_find(job, "/");
    const pl_merged_attribute *merged = pl_entry_attribute(root, name);
    if (!merged || merged->is_given || merged->differs_in == PL_NONE)
        return PLAIT_OK;
    limit own = {job, .sign = sign}, all = own;
    PL_EACH(share, job->shares)
        consider(&own, pl_input_text(job, share->input, root, name));
    pl_buffer bytes = {0};
    if (!pl_merge_and_broadcast(job->context, &own, pack, absorb, &bytes))
        absorb(&all, &(pl_cursor){.at = bytes.items, .left = bytes.count});
    if (all.text && !all.has_unknown)
        pl_settle_text(&job->catalog, root, name, all.text);
    free(bytes.items);
    return pl_agree(job->context);
}

void pl_span_time_coverage(pl_job *job) {
    if (!span(job, PL_COVERAGE_START, -1))
        span(job, PL_COVERAGE_END, 1);
}
