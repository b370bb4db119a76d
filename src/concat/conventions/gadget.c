/* The snapshots of GADGET, AREPO, GIZMO and SWIFT, and their catalogues of groups. Each comes in pieces, whose header
 * counts what the piece has and what all have. */
#include "concat/conventions/gadget.h"

#include "concat/conventions/conventions.h"
#include "concat/plan/attributes.h"
#include "concat/plan/counts.h"
#include "table/selection.h"
#include "type/values.h"

#include <fnmatch.h>
#include <inttypes.h>

typedef struct tally {
    const char *own, *total, *high_word;
} tally;

/* The first has a number for each type of particle. */
static const tally TALLIES[] = {
    {"NumPart_ThisFile", "NumPart_Total", "NumPart_Total_HighWord"},
    {"Ngroups_ThisFile", "Ngroups_Total", ""},
    {"Nsubgroups_ThisFile", "Nsubgroups_Total", ""},
    {"Nsubhalos_ThisFile", "Nsubhalos_Total", ""},
    {"Nids_ThisFile", "Nids_Total", ""},
};

static bool is_summed(const pl_job_entry *header, const tally *kind) {
    const pl_merged_attribute *own = pl_entry_attribute(header, kind->own);
    return own && own->rule == PL_SUM;
}

/* NULL if the inputs are of another format, or an option keeps their counts from being summed. */
static pl_job_entry *find_header(const pl_job *job) {
    pl_job_entry *header = pl_job_find(job, PL_GADGET_HEADER);
    for (int at = 0; header && at < PL_COUNT(TALLIES); at++)
        if (is_summed(header, &TALLIES[at]))
            return header;
    return NULL;
}

/* One piece is copied as the piece that it is, so that it still goes with the others. */
static bool makes_one_file(const pl_job *job) {
    return job->input_count > 1 || job->selection;
}

/* Whether options stack the particles or keep them once, as for one set of them at several times. */
static bool repeats_particles(const pl_job *job) {
    bool any = false;
    PL_EACH(entry, job->entries) {
        if (!pl_entry_rank(entry) || fnmatch("/PartType*", entry->path, 0) != 0)
            continue;
        if (pl_has_joined_axis(entry) && !pl_action_of(entry)->adds_axis)
            return false;
        any = true;
    }
    return any;
}

static void keep_first_counts(const pl_job_entry *header) {
    for (int at = 0; at < PL_COUNT(TALLIES); at++)
        pl_keep_first_attribute(header, TALLIES[at].own);
}

/* An option on a total says that the inputs are not the pieces of one whole. */
static bool are_pieces(const pl_job_entry *header) {
    for (int at = 0; at < PL_COUNT(TALLIES); at++)
        if (pl_is_attribute_given(header, TALLIES[at].total))
            return false;
    return true;
}

static void refuse_if_different(pl_job *job, const pl_job_entry *header, const char *name) {
    const pl_merged_attribute *merged = pl_entry_attribute(header, name);
    if (merged && !merged->is_given && merged->differs_in != PL_NONE)
        pl_refuse(job, merged->differs_in, header,
                  "%s is %s, unlike in %s, so they are not pieces of one snapshot; --nest keeps each whole, and "
                  "--format plain joins them as plain data",
                  name, merged->other, job->inputs[merged->input]);
}

/* Every piece repeats these whole. */
static void keep_descriptions_once(pl_job *job) {
    PL_EACH(entry, job->entries) {
        bool is_repeated = pl_glob_covers("/Cells", entry->path) || pl_glob_covers("/SubgridScheme", entry->path);
        if (is_repeated && pl_entry_rank(entry) && entry->rule.action == PL_JOIN)
            entry->rule =
                (pl_rule){.action = PL_ONCE, .reason = "of the whole snapshot", .advice = "--exclude leaves it out"};
    }
}

/* EAGLE's finds particles by the piece that they are in. */
static void leave_out_hash_table(pl_job *job) {
    pl_job_entry *table = pl_job_find(job, "/HashTable");
    if (!table)
        return;
    pl_job_note(job, "%s finds particles by their piece, and is left out", table->path);
    pl_leave_out(job, table, true);
}

static void choose_rules(pl_job *job) {
    pl_job_entry *header = find_header(job);
    if (!header)
        return;
    pl_claim(job, header, "GADGET");
    if (repeats_particles(job))
        keep_first_counts(header);
    if (!find_header(job) || !makes_one_file(job))
        return;
    pl_job_explain(job, "the header's counts are summed, and it declares one file");
    if (are_pieces(header)) {
        refuse_if_different(job, header, "Time");
        for (int at = 0; at < PL_COUNT(TALLIES); at++)
            refuse_if_different(job, header, TALLIES[at].total);
    }
    keep_descriptions_once(job);
    leave_out_hash_table(job);
}

static void settle_values(pl_job *job) {
    if (find_header(job) && makes_one_file(job))
        pl_join_swift_cells(job);
}

static const pl_integers *integers_of(pl_job *job, const pl_job_entry *header, const char *name) {
    const pl_merged_attribute *merged = pl_entry_attribute(header, name);
    return merged ? pl_attribute_integers(job->context, &job->arena, &merged->value) : NULL;
}

static const char *particles_path(pl_job *job, int type) {
    return pl_job_text(job, "/PartType%d", type);
}

static bool lacks_particles(pl_job *job, int type) {
    const char *path = particles_path(job, type);
    return !pl_job_find(job, path) && pl_is_left_out(job, path);
}

/* Some writers put the low word in a signed type, and others the whole number beside a high word. */
static int64_t total_at(const pl_integers *total, const pl_integers *high, int at) {
    int64_t low = total->items[at] < 0 ? total->items[at] + (INT64_C(1) << 32) : total->items[at];
    bool has_high = high && at < high->count && high->items[at] > 0 && high->items[at] < 1 << 29 && low <= UINT32_MAX;
    return has_high ? low + (high->items[at] << 32) : low;
}

/* Returns whether it has warned. Initial conditions may leave all totals at zero. */
static bool compare_with_total(pl_job *job, const pl_job_entry *header, const tally *kind) {
    const pl_integers *own = integers_of(job, header, kind->own), *total = integers_of(job, header, kind->total);
    const pl_integers *high = integers_of(job, header, kind->high_word);
    int short_at = -1;
    for (int at = 0; own && total && own->count == total->count && at < own->count; at++) {
        int64_t expected = total_at(total, high, at);
        if (!expected || (kind == TALLIES && lacks_particles(job, at)))
            continue;
        if (own->items[at] > expected)
            pl_refuse(job, job->input_count - 1, header,
                      "the inputs' %s add up to %" PRId64 ", but %s is %" PRId64 ", so a piece is given twice or they "
                      "are not of one snapshot; if they are separate sets of particles, give --sum-attr %s",
                      kind->own, own->items[at], kind->total, expected, kind->total);
        if (own->items[at] < expected && short_at < 0)
            short_at = at;
    }
    if (short_at >= 0)
        pl_job_warn(job, "%s: %s: a piece is missing: the inputs have %" PRId64 " of the %" PRId64 " that %s counts%s",
                    job->inputs[0], header->path, own->items[short_at], total_at(total, high, short_at), kind->total,
                    kind == TALLIES ? pl_job_text(job, " for PartType%d", short_at) : "");
    return short_at >= 0;
}

/* Readers look for as many particles as the header counts, also if some are left out or not extracted. */
static void count_kept_particles(pl_job *job, pl_job_entry *header) {
    const pl_integers *sums = integers_of(job, header, TALLIES[0].own);
    pl_attribute *value = sums && sums->count > 0 ? &pl_entry_attribute(header, TALLIES[0].own)->value : NULL;
    char *counts = value ? pl_arena_allocate(job->context, &job->arena, value->count, (size_t)value->type->size) : NULL;
    for (int type = 0; counts && type < sums->count; type++) {
        pl_job_entry *group = pl_job_find(job, particles_path(job, type));
        int64_t count = lacks_particles(job, type) ? 0 : sums->items[type];
        count = job->selection && count ? job->selection->rows : count;
        pl_convert(job->context, NULL, 1, pl_type_native(PLAIT_TYPE_INT64), &count, value->type,
                   counts + type * value->type->size);
        if (group)
            pl_mend_count(job, group, "NumberOfParticles", count);
    }
    if (counts)
        value->values = counts;
}

static void mend_attributes(pl_job *job) {
    pl_job_entry *header = find_header(job);
    if (!header)
        return;
    bool is_checked = job->input_count == 1 || job->selection || !are_pieces(header);
    for (int at = 0; at < PL_COUNT(TALLIES) && !is_checked; at++)
        is_checked = is_summed(header, &TALLIES[at]) && compare_with_total(job, header, &TALLIES[at]);
    if (is_summed(header, TALLIES))
        count_kept_particles(job, header);
    if (!makes_one_file(job))
        return;
    pl_mend_count(job, header, PL_GADGET_FILE_COUNT, 1);
    pl_mend_count(job, header, "NumFiles", 1);
    pl_mend_count(job, header, PL_SWIFT_PIECE, 0);
}

static bool holds_integers(const pl_attribute *attribute, pl_action_id action) {
    (void)action;
    return attribute->type->kind == PL_INTEGER;
}

#define SUMMED(name)                                                                                                   \
    { name, PL_SUM, .applies = holds_integers }

static const pl_known_attribute ATTRIBUTES[] = {SUMMED("NumPart_ThisFile"),
                                                SUMMED("Ngroups_ThisFile"),
                                                SUMMED("Nsubgroups_ThisFile"),
                                                SUMMED("Nsubhalos_ThisFile"),
                                                SUMMED("Nids_ThisFile"),
                                                {PL_SWIFT_PIECE, .is_noted = true},
                                                {"SnapshotDate", .rule = PL_NOTE_IF_DIFFERENT},
                                                {"Snapshot date", .rule = PL_NOTE_IF_DIFFERENT},
                                                {0}};

const pl_convention PL_GADGET = {.attributes = ATTRIBUTES,
                                 .choose_rules = choose_rules,
                                 .settle_values = settle_values,
                                 .mend_attributes = mend_attributes};
