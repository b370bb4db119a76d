/* An attribute GROUP/X with a list GROUP/@library/X holds places in that list, which is its file's own. */
#include "concat/conventions/sonata.h"
#include "concat/plan/categories.h"
#include "concat/verify/labels.h"
#include "core/collective.h"
#include "dataset/gaps.h"

#include <string.h>

static const char FOLDER[] = "/@library/", RECODED[] = "its codes follow their labels";

static bool is_library(const pl_job *job, const pl_job_entry *entry) {
    const char *format = job->sonata && pl_entry_rank(entry) == 1 ? pl_claimed_by(job, entry) : NULL;
    return format && !strcmp(format, PL_SONATA_NAME) && strstr(entry->path, FOLDER) && !entry->rule.given;
}

/* One input's list stays as it is. */
static bool is_united(const pl_job *job, const pl_job_entry *entry) {
    return is_library(job, entry) && entry->seen->input_count > 1;
}

/* NULL unless the output has the attribute, and joins it. */
static pl_job_entry *attribute_of(pl_job *job, const pl_job_entry *library) {
    const char *folder = strstr(library->path, FOLDER);
    pl_job_entry *entry =
        pl_job_dataset(job, pl_arena_format(job->context, &job->arena, "%.*s/%s", (int)(folder - library->path),
                                            library->path, folder + strlen(FOLDER)));
    return pl_is_joined_column(entry) && entry->rule.action == PL_JOIN && entry->seen->largest_size ? entry : NULL;
}

/* The first input in which the attribute is numbers, or is not; PL_NONE if there is none. */
static int64_t first_input_with(const pl_job_entry *attribute, bool numbers) {
    PL_EACH(variant, attribute->seen->variants)
        if (pl_type_is_numeric(variant->spec->type) == numbers)
            return variant->input;
    return PL_NONE;
}

/* Strings beside a list are the labels themselves. */
static pl_job_entry *codes_of(pl_job *job, const pl_job_entry *library) {
    pl_job_entry *attribute = attribute_of(job, library);
    return attribute && first_input_with(attribute, true) != PL_NONE ? attribute : NULL;
}

static void check_codes(pl_job *job, const pl_job_entry *library, const pl_job_entry *codes) {
    int64_t odd = first_input_with(codes, false);
    PL_EACH(slab, codes->placements) {
        pl_range input = {slab->source.input, slab->source.input + 1};
        if (odd == PL_NONE && !pl_length(pl_first_inside(&library->seen->present, input)))
            odd = input.start;
    }
    if (odd != PL_NONE)
        pl_refuse(job, odd, codes,
                  "holds its values themselves, but in %s codes into @library; store it alike, or --exclude it",
                  job->inputs[library->seen->first_input]);
}

void pl_expect_libraries(pl_job *job) {
    PL_EACH(entry, job->entries) {
        if (!is_library(job, entry))
            continue;
        const pl_job_entry *codes = codes_of(job, entry);
        if (codes)
            check_codes(job, entry, codes);
        if (is_united(job, entry))
            pl_expect_labels(entry);
        else if (job->input_count > 1 || job->selection)
            entry->rule = (pl_rule){.action = PL_ONCE, .reason = "a list of labels"};
    }
}

static void store_library(pl_job *job, const pl_labels *labels) {
    pl_job_entry *library = pl_job_find(job, labels->place.path), *codes = codes_of(job, library);
    pl_store_labels(job, library, labels);
    if (!codes || labels->differs_in == PL_NONE)
        return;
    pl_recode(job, codes, NULL, labels);
    codes->rule.reason = RECODED;
    pl_job_explain(job, "%s gets the labels of all inputs, and the codes follow their labels", library->path);
}

void pl_unite_libraries(pl_job *job) {
    if (!job->sonata)
        return;
    int64_t count = 0;
    PL_EACH(entry, job->entries)
        count += is_united(job, entry);
    pl_labels *lists = pl_arena_allocate(job->context, &job->arena, count, sizeof *lists), *next = lists;
    PL_EACH(entry, job->entries)
        if (next && is_united(job, entry))
            (next++)->place.path = entry->path;
    if (!pl_unite_labels(job, lists, count))
        for (int64_t at = 0; lists && at < count; at++)
            store_library(job, &lists[at]);
}

/* Where all inputs have the same list, equal codes and an equal list have shown it already. */
void pl_verify_libraries(pl_verifier *verify) {
    pl_job *job = verify->job;
    PL_EACH(entry, job->entries) {
        const pl_job_entry *codes = is_united(job, entry) ? codes_of(job, entry) : NULL;
        if (codes && codes->rule.reason == RECODED)
            pl_verify_labels(verify, codes, NULL, &(pl_label_place){.path = entry->path});
    }
}
