/* Numbering objects on. Those of one group whose names differ only in the number at their end are a family. It keeps
 * its first number and that one's width, and counts on without gaps: input by input, and in each by the old numbers. */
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

void pl_number_on(pl_job *job) {
    PL_LIST(member) all = {0};
    PL_EACH(rename, job->renaming.list)
        if (rename->kind == PL_NUMBERED)
            (void)PL_PUSH(job->context, &all, member_of(rename));
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof *all.items, by_new_number);
    const member *first = NULL;
    int64_t next = 0;
    PL_EACH(each, all) {
        pl_rename *rename = each->rename;
        bool keeps_name = pl_is_appended_to(job, rename->input);
        if (!first || compare_families(first, each))
            first = each;
        if (first == each || keeps_name)
            next = each->number;
        rename->to = keeps_name ? rename->from
                                : pl_arena_format(job->context, &job->arena, "%.*s%0*" PRId64, each->stem, rename->from,
                                                  first->digits, next);
        next++;
    }
    free(all.items);
}
