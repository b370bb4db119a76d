/* Units and flags say what a dataset's numbers mean, and no join converts them. */
#include "concat/conventions/cf/cf.h"
#include "concat/conventions/cf/unit_spellings.h"
#include "concat/plan/attributes.h"
#include "concat/plan/input_attributes.h"
#include "type/values.h"

typedef struct meaning {
    const char *name;
    bool (*same_text)(const char *a, const char *b);
    bool is_needed; /* so an input that lacks it counts as having an empty text */
    const char *consequence;
} meaning;

static const char FLAGS_DIFFER[] = "so its numbers would stand for other flags; give the inputs one set of flags first";

static const meaning MEANINGS[] = {
    {"units", pl_same_unit, true, "and values are not converted; bring the inputs to one unit first"},
    {"flag_meanings", pl_same_words, false, FLAGS_DIFFER},
    {"flag_values", pl_same_words, false, FLAGS_DIFFER},
    {"flag_masks", pl_same_words, false, FLAGS_DIFFER},
};

/* "" if it is absent or empty, and NULL if it is no text. */
static const char *text_of(pl_job *job, pl_arena *arena, const pl_attribute *attribute) {
    return attribute && attribute->count ? pl_copy_attribute_text(job->context, arena, attribute) : "";
}

static bool means_the_same(pl_job *job, const meaning *kind, const pl_attribute *kept, const pl_attribute *own) {
    if (own ? pl_attributes_equal(job->context, kept, own) : !kind->is_needed)
        return true;
    pl_arena arena = {0};
    const char *a = text_of(job, &arena, kept), *b = text_of(job, &arena, own);
    bool same = a && b && kind->same_text(a, b);
    pl_arena_clear(&arena);
    return same;
}

static void compare_inputs(pl_job *job, const pl_job_entry *entry, const meaning *kind,
                           const pl_merged_attribute *merged) {
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    const pl_attribute *kept = &merged->value;
    PL_EACH(placement, entry->placements) {
        int64_t input = placement->source.input;
        const pl_attribute *own = pl_input_attribute(job, input, entry, kind->name);
        if (pl_has_input_values(placement) && !means_the_same(job, kind, kept, own))
            pl_refuse(job, input, entry, "attribute '%s' is %s, but %s in %s, %s", kind->name,
                      own ? pl_values_describe(own->type, own->count, own->values, here) : "absent",
                      pl_values_describe(kept->type, kept->count, kept->values, there), job->inputs[merged->input],
                      kind->consequence);
    }
}

/* The units of times have a convention of their own, and only netCDF has flags. */
void pl_compare_units_and_flags(pl_job *job) {
    PL_EACH(entry, job->entries)
        for (int at = 0; at < PL_COUNT(MEANINGS) && entry->kind == PL_DATASET; at++) {
            const meaning *kind = &MEANINGS[at];
            pl_merged_attribute *merged = pl_entry_attribute(entry, kind->name);
            if (pl_input_at_odds(merged) == PL_NONE || merged->rule == PL_KEEP_FIRST || merged->provisional ||
                !merged->value.values || (kind->is_needed ? entry->times != NULL : !job->is_netcdf))
                continue;
            compare_inputs(job, entry, kind, merged);
            if (kind->is_needed || merged->absent_from == PL_NONE)
                merged->rule = PL_KEEP_FIRST;
        }
}
