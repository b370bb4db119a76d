/* Warnings about the list of inputs: a file that is in it twice, and names whose numbers run backwards. */
#include "concat/inputs/inputs.h"
#include "core/collective.h"

#include <string.h>

static const char DIGITS[] = "0123456789";

/* Hosts number their devices differently, so one rank looks again at the inputs that share an inode number. Returns
 * whether it has warned. */
static bool warn_of_repeats(pl_job *job, const int64_t *inodes) {
    plait_context *context = job->context;
    pl_map uses = {0}, first_uses = {0};
    pl_names others = {0};
    int64_t repeat = PL_NONE, original = PL_NONE, first = job->options.append != 0;
    for (int64_t at = first; at < job->input_count; at++)
        pl_map_set(context, &uses, &inodes[at], sizeof *inodes, pl_map_get(&uses, &inodes[at], sizeof *inodes) + 1);
    for (int64_t at = first; at < job->input_count && pl_ok(context); at++) {
        pl_identity found;
        if (!pl_map_get(&uses, &inodes[at], sizeof *inodes) || pl_identify(context, job->inputs[at], &found))
            continue;
        int64_t key[] = {found.device, found.inode}, earlier = pl_map_get(&first_uses, key, sizeof key);
        if (earlier == PL_NONE) {
            pl_map_set(context, &first_uses, key, sizeof key, at);
        } else if (repeat == PL_NONE) {
            repeat = at;
            original = earlier;
        } else if (strcmp(job->inputs[at], job->inputs[repeat]) != 0) {
            pl_names_add(&others, job->inputs[at]);
        }
    }
    pl_map_clear(&uses);
    pl_map_clear(&first_uses);
    if (repeat == PL_NONE)
        return false;
    bool renamed = strcmp(job->inputs[repeat], job->inputs[original]) != 0;
    pl_job_warn(job, "%s: is given twice%s%s, and counts twice%s%s", job->inputs[repeat], renamed ? ", first as " : "",
                renamed ? job->inputs[original] : "", others.length ? "; likewise " : "", pl_names_text(&others));
    return true;
}

/* The sign of the difference of two runs of digits, however long. */
static int compare_numbers(const char *a, const char *b) {
    a += strspn(a, "0");
    b += strspn(b, "0");
    size_t a_length = strspn(a, DIGITS), b_length = strspn(b, DIGITS);
    if (a_length != b_length)
        return a_length < b_length ? -1 : 1;
    return memcmp(a, b, a_length);
}

static bool follows_point(const char *name, const char *number) {
    return number - name >= 2 && number[-1] == '.' && strchr(DIGITS, number[-2]);
}

/* Whether the name has a number like the 10 of "snap_5.10", which is a part's, as a fraction would not end in 0. */
static bool numbers_a_part(const char *name) {
    for (const char *at = name; *(at += strcspn(at, DIGITS)); at += strspn(at, DIGITS))
        if (follows_point(name, at) && *at != '0' && at[strspn(at, DIGITS) - 1] == '0')
            return true;
    return false;
}

/* Names are compared only if they differ in nothing but numbers. A number may start again when another one rises, as in
 * a date, unless it is the first to differ and has been sorted as text. */
static bool runs_backwards(const char *earlier, const char *later, bool has_parts) {
    bool falls = false, rises = false, sorted_as_text = false;
    const char *a = earlier, *b = later;
    while (*a || *b) {
        size_t a_length = strspn(a, DIGITS), b_length = strspn(b, DIGITS);
        if (!a_length || !b_length) {
            if (*a++ != *b++)
                return false;
            continue;
        }
        int order = compare_numbers(a, b);
        bool rises_as_text = order > 0 && strcmp(a, b) < 0;
        if (rises_as_text && follows_point(earlier, a) && !has_parts)
            order = -1;
        sorted_as_text |= order > 0 && rises_as_text && !falls && !rises;
        falls |= order > 0;
        rises |= order < 0;
        a += a_length;
        b += b_length;
    }
    return sorted_as_text || (falls && !rises);
}

void pl_warn_of_input_order(pl_job *job) {
    if (job->tiling || job->is_ordered_by_time || job->options.nest || (job->options.sort_by && *job->options.sort_by))
        return;
    int64_t first = PL_NONE;
    pl_names others = {0};
    bool has_parts = false;
    for (int64_t at = 1 + (job->options.append != 0); at < job->input_count; at++) {
        has_parts |= numbers_a_part(job->inputs[at - 1]);
        if (!runs_backwards(job->inputs[at - 1], job->inputs[at], has_parts))
            continue;
        if (first == PL_NONE)
            first = at;
        else
            pl_names_add(&others, job->inputs[at]);
    }
    if (first != PL_NONE)
        pl_job_warn(job,
                    "%s: its number runs backwards from that of %s%s%s; inputs are joined in the order given, and "
                    "`ls -v` or --sort-by sorts them",
                    job->inputs[first], job->inputs[first - 1], others.length ? "; likewise " : "",
                    pl_names_text(&others));
}

plait_status pl_review_input_list(pl_job *job, const int64_t *inodes) {
    plait_context *context = job->context;
    int64_t repeats = context->rank == 0 && pl_ok(context) && warn_of_repeats(job, inodes);
    if (pl_agree_max(context, &repeats))
        return pl_status(context);
    job->summary.warnings += context->rank != 0 && repeats;
    return PLAIT_OK;
}
