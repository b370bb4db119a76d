/* Counting the tiles of each set. A format may leave out tiles that are all land, so only the count that it declares
 * tells that from a missing file. The tiles of one time are a set, and rank 0 counts them. */
#include "concat/plan/dimensions.h"
#include "concat/tiles/tiling.h"
#include "core/collective.h"
#include "exchange/plan.h"
#include "key/tuples.h"

#include <inttypes.h>

typedef struct member {
    int64_t set, place; /* hashes of its extents: those that coordinates give, and those that the format does */
    int64_t input;
    int64_t declared; /* the tiles in its set; 0 if it does not say */
} member;

static member describe_input(pl_job *job, int64_t input) {
    const pl_integers *count = pl_input_integers(job, input, pl_job_find(job, "/"), job->tiling->count_name);
    member described = {.input = input, .declared = count && count->count == 1 ? pl_max(count->items[0], 0) : 0};
    PL_EACH(entry, job->entries) {
        const pl_extent *extent = entry->dimension.is_tiled ? pl_get_extent(job, entry, input) : NULL;
        int64_t *hash = entry->dimension.is_decomposed ? &described.place : &described.set;
        if (extent)
            *hash = (int64_t)pl_tuple_hash((int64_t[]){*hash, extent->origin, extent->taken.end}, 3);
    }
    return described;
}

static int by_set_and_place(const void *left, const void *right) {
    const member *a = left, *b = right;
    return PL_COMPARE({a->set, b->set}, {a->place, b->place}, {a->input, b->input});
}

/* Returns whether the set is known to be whole. A count that is too low proves nothing. */
static bool check_set(pl_job *job, const member *members, int64_t count, bool is_only_set) {
    const char *name = job->tiling->count_name;
    const member *most = members;
    int64_t different = 1;
    bool all_declare = members->declared > 0;
    for (int64_t at = 1; at < count; at++) {
        different += members[at].place != members[at - 1].place;
        all_declare &= members[at].declared > 0;
        if (PL_COMPARE({members[at].declared, most->declared}, {most->input, members[at].input}) > 0)
            most = &members[at];
    }
    if (different < most->declared)
        pl_fail(job->context, PLAIT_ERROR_DATA,
                "%s: %s is %" PRId64 ", but only %" PRId64 " different tile%s given%s; if the others were never "
                "written, --first-attr %s lets them read as missing",
                job->inputs[most->input], name, most->declared, different, different == 1 ? " is" : "s are",
                is_only_set ? "" : " for its times", name);
    return all_declare && different == most->declared;
}

/* Returns whether any set is not known to be whole. */
static bool check_sets(pl_job *job, member *members, int64_t count) {
    bool is_in_doubt = false;
    qsort(members, (size_t)count, sizeof *members, by_set_and_place);
    for (int64_t start = 0, end = 0; start < count; start = end) {
        while (end < count && members[end].set == members[start].set)
            end++;
        is_in_doubt |= !check_set(job, members + start, end - start, end - start == count);
    }
    return is_in_doubt;
}

plait_status pl_check_sets(pl_job *job) {
    plait_context *context = job->context;
    const pl_merged_attribute *count = pl_entry_attribute(pl_job_find(job, "/"), job->tiling->count_name);
    if (count && count->rule == PL_KEEP_FIRST) {
        job->tiling->has_land = true;
        return PLAIT_OK;
    }
    PL_LIST(member) own = {0};
    PL_EACH(share, job->shares)
        if (share->start <= 0 && !pl_is_appended_to(job, share->input))
            (void)PL_PUSH(context, &own, describe_input(job, share->input));
    int root = 0;
    int64_t is_in_doubt = false;
    pl_buffer all = {0};
    if (!pl_route(context, 1, &root, &own.count, sizeof(member), own.items, &all, NULL) && all.count)
        is_in_doubt = check_sets(job, (member *)all.items, all.count / (int64_t)sizeof(member));
    free(own.items);
    free(all.items);
    plait_status status = pl_agree_max(context, &is_in_doubt);
    job->tiling->has_land = !is_in_doubt;
    job->tiling->doubts_count = count && is_in_doubt;
    return status;
}
