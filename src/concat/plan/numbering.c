/* Numbering objects on. Those of one group whose names differ only in the number at their end are a family. It keeps
 * its first number and that one's width, and counts on without gaps: input by input, and in each by the old numbers.
 * A convention only keeps names apart, so there an input whose names are all free keeps them. */
#include "concat/conventions/conventions.h"
#include "concat/plan/carrying.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_DIGITS = 18 /* further ones count as part of the family's name, so that no number overflows */
};

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool is_numbered(pl_job *job, const char *path, size_t length, pl_object_kind kind) {
    char *start = pl_format(job->context, "%.*s", (int)length, path);
    bool is_given = start && pl_rules_renumber(&job->rules, start);
    bool numbered = is_given || (start && pl_conventions_number_on(job, start, kind));
    free(start);
    return numbered;
}

size_t pl_numbered_length(pl_job *job, const char *path, pl_object_kind kind) {
    for (size_t end = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        if (is_digit(path[end - 1]) && is_numbered(job, path, end, path[end] ? PL_GROUP : kind))
            return end;
    }
    return 0;
}

typedef struct member {
    pl_rename *rename;
    int stem, digits; /* the lengths of the two parts of its path */
    int64_t number;
} member;

static member member_of(pl_rename *rename) {
    member made = {rename, .stem = (int)strlen(rename->from)};
    for (; made.digits < MOST_DIGITS && is_digit(rename->from[made.stem - 1]); made.stem--)
        made.digits++;
    made.number = strtoll(rename->from + made.stem, NULL, 10);
    return made;
}

static int compare_families(const member *a, const member *b) {
    return a->stem != b->stem ? a->stem - b->stem : memcmp(a->rename->from, b->rename->from, (size_t)a->stem);
}

static int by_new_number(const void *left, const void *right) {
    const member *a = left, *b = right;
    return PL_COMPARE({compare_families(a, b), 0}, {a->rename->input, b->rename->input}, {a->number, b->number},
                      {a->digits, b->digits});
}

/* For one input's members of a family. */
static bool keep_names(pl_job *job, const member *start, const member *end, const pl_map *taken) {
    if (pl_is_appended_to(job, start->rename->input))
        return true;
    for (const member *each = start; each < end; each++) {
        const char *path = each->rename->from;
        if (pl_rules_renumber(&job->rules, path) || pl_map_get(taken, path, strlen(path)) != PL_NONE)
            return false;
    }
    return true;
}

static void number_family(pl_job *job, const member *first, const member *end) {
    pl_map taken = {0};
    int64_t next = first->number;
    for (const member *each = first, *part_end = first; each < end;) {
        while (part_end < end && part_end->rename->input == each->rename->input)
            part_end++;
        for (bool keeps = keep_names(job, each, part_end, &taken); each < part_end; each++) {
            pl_rename *rename = each->rename;
            rename->to = keeps ? rename->from
                               : pl_arena_format(job->context, &job->arena, "%.*s%0*" PRId64, each->stem, rename->from,
                                                 first->digits, next);
            next = keeps ? pl_max(next, each->number + 1) : next + 1;
            if (rename->to)
                pl_map_set(job->context, &taken, rename->to, strlen(rename->to), 0);
        }
    }
    pl_map_clear(&taken);
}

void pl_number_on(pl_job *job) {
    PL_LIST(member) all = {0};
    PL_EACH(rename, job->renaming.list)
        if (rename->kind == PL_NUMBERED)
            (void)PL_PUSH(job->context, &all, member_of(rename));
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof *all.items, by_new_number);
    for (int64_t first = 0, end = 0; first < all.count; first = end) {
        end = PL_SEARCH(at, first, all.count, compare_families(&all.items[first], &all.items[at]) != 0);
        number_family(job, all.items + first, all.items + end);
    }
    free(all.items);
}
