/* Telling whether a key in the output is true to its columns. Its rows may be in any order. */
#ifndef PL_CONCAT_VERIFY_KEYS_H
#define PL_CONCAT_VERIFY_KEYS_H

#include "concat/verify/verify.h"
#include "key/definition.h"

/* In rising order of merit. */
typedef enum pl_key_verdict {
    PL_KEY_LACKS_COLUMNS,
    PL_KEY_UNTRUE,
    PL_KEY_TRUE
} pl_key_verdict;

/* `dataset` is a NAME.seq or NAME.seq_cnt, and holds integers in rows of one or two. */
pl_key_verdict pl_check_key(pl_verifier *verify, const pl_key_definition *key, const pl_object *dataset);

#endif
