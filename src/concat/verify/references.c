/* References are compared by their objects' first names, and an object may have another in the output: an append keeps
 * names that the new inputs lack. */
#include "concat/plan/redirection.h"
#include "concat/verify/verify.h"
#include "h5/read/first_path.h"

typedef struct naming {
    pl_h5_file *output;
    pl_map known; /* from a path to its first */
} naming;

static const char *first_path(const pl_redirection *way, const char *path) {
    naming *names = way->state;
    const char *first = pl_map_find(&names->known, path, strlen(path));
    if (first || !pl_ok(way->context))
        return first ? first : path;
    first = pl_h5_first_path(names->output, path);
    if (first)
        pl_map_put(way->context, &names->known, path, strlen(path), first);
    return first ? first : path;
}

void pl_name_as_in_output(const pl_verifier *verify, pl_arena *arena, const pl_type *type, int64_t count,
                          void *values) {
    naming names = {.output = verify->output};
    pl_redirect_references((pl_redirection){verify->job->context, arena, first_path, &names}, type, count, values);
    pl_map_clear(&names.known);
}
