/* Telling whether a key in the output is true to its columns. Its rows may be in any order. */
#ifndef PL_CONCAT_VERIFY_KEYS_H
#define PL_CONCAT_VERIFY_KEYS_H

#include "concat/verify/verify.h"
#include "key/tuples.h"

typedef struct pl_key_definition {
    const char *master;
    const char *names[PL_MOST_KEY_VALUES]; /* of its columns; the last one names the key */
    int name_count;
} pl_key_definition;

/* In rising order of merit. */
typedef enum pl_key_verdict {
    PL_KEY_LACKS_COLUMNS,
    PL_KEY_UNTRUE,
    PL_KEY_TRUE
} pl_key_verdict;

/* `dataset` is the NAME.seq or NAME.seq_cnt of `group`, and holds integers in rows of one or two. */
pl_key_verdict pl_check_key(const pl_verifier *verify, const pl_key_definition *key, const char *group,
                            const pl_object *dataset);

#endif
