/* Reading HDF5 files on one rank: their trees, where their chunks lie, and values that only HDF5 can decode.
 *
 * Paths are absolute, as "/a/b". Failures name the file and the object. Only for the calling thread. Files that a
 * file refers to are added to pl_inputs when they are met. */
#ifndef PL_H5_READ_READER_H
#define PL_H5_READ_READER_H

#include "file/inputs.h"
#include "h5/model.h"

/* Owns every spec that its files hand out, and keeps one copy of equal ones, so that their addresses can be compared.
 * An attribute list is only lent: for the visit that is given it or finds it, and else until the reader's next
 * pl_h5_find or pl_h5_walk. */
typedef struct pl_h5_reader pl_h5_reader;
typedef struct pl_h5_file pl_h5_file;

enum {
    PL_H5_MAX_DEPTH = 256,       /* of an object below the start of a walk */
    PL_H5_MAX_OBJECTS = 10000000 /* in one walk. Also, a chunk holds less than 4 GiB */
};

typedef enum pl_object_kind {
    PL_ABSENT,
    PL_GROUP,
    PL_DATASET,
    PL_NAMED_TYPE,
    PL_SOFT_LINK,
    PL_HARD_LINK /* a further name of an object that the walk has visited */
} pl_object_kind;

typedef struct pl_object {
    const char *path;   /* valid during the visit */
    const char *target; /* links; valid during the visit */
    pl_object_kind kind;
    int64_t creation_order;          /* among its siblings; -1 if its group does not track that */
    bool tracks_order;               /* of its links, or for a dataset of its attributes */
    const pl_attributes *attributes; /* never NULL in a walk that asks for them; else an empty list */
    const pl_spec *spec;             /* datasets; a named type has just `type` */
    int64_t rows;                    /* 1 for a scalar, 0 for a null space. rows times the row size fits in 62 bits */
    int64_t file;                    /* in pl_inputs: the file that holds it, another one behind an external link */
    int64_t address;                 /* contiguous: of its bytes, checked to lie in the file, or -1 if never written */
    int64_t heap_base;               /* where `file`'s addresses count from; -1 if only HDF5 can read its heap */
    int64_t header;                  /* the address of its object header, which with `file` tells it from all others */
    int64_t name_count;              /* of hard links to it */
} pl_object;

typedef enum pl_admission {
    PL_SKIP,  /* neither opened nor entered */
    PL_TAKE,  /* soft links and further hard links are reported as links; external links are followed */
    PL_FOLLOW /* reported as the object that it leads to, or as a soft link if there is none; a cycle is a failure */
} pl_admission;

typedef struct pl_visitor {
    void *state;
    bool attributes;
    pl_admission (*admit)(void *state, const char *path); /* NULL takes everything */
    void (*visit)(void *state, const pl_object *object);
    /* What needs a missing file or object is no failure: an external link is reported as a soft link to "FILE:PATH",
     * and a dataset with no spec and no rows. */
    bool lenient;
} pl_visitor;

plait_status pl_h5_reader_create(plait_context *context, pl_inputs *inputs, pl_h5_reader **out);
/* Close its files first. */
void pl_h5_reader_destroy(pl_h5_reader *reader);
/* Leaves all parsing to HDF5, for a check that must share no fault with what it checks. Call before opening a file. */
void pl_h5_reader_distrust(pl_h5_reader *reader);

/* The reader's one copy of a spec from anywhere. NULL on failure. */
const pl_spec *pl_h5_keep_spec(pl_h5_reader *reader, const pl_spec *spec);

/* From now on an external link, virtual source or external storage that leads from another file to the one with this
 * identity is PLAIT_ERROR_DATA, before that file is touched. `path` names it, and is not copied. */
void pl_h5_reader_guard(pl_h5_reader *reader, const char *path, const pl_identity *identity);
/* Fails if any part of a file leads to the guarded one, through any number of others. What cannot be read in it is
 * passed over. `number` is from pl_inputs_add. */
plait_status pl_h5_search_for_guarded(pl_h5_reader *reader, int64_t number);

/* `file` is a number from pl_inputs_add. */
plait_status pl_h5_open(pl_h5_reader *reader, int64_t file, pl_h5_file **out);
void pl_h5_close(pl_h5_file *file);
int64_t pl_h5_user_block_size(const pl_h5_file *file);
/* From now on whatever names a file to read from, even this one, is PLAIT_ERROR_DATA; to a lenient walk it is missing.
 */
void pl_h5_confine(pl_h5_file *file);

/* Visits `root` and all below it, depth first and by name, until the context holds a failure. A visit may call
 * pl_h5_list_chunks, pl_h5_find and pl_h5_read. A virtual dataset whose source is missing is a failure. `root` is
 * followed without being admitted. Behind an external link, soft links are followed and references are unsupported. */
plait_status pl_h5_walk(pl_h5_file *file, const char *root, const pl_visitor *visitor);

/* Describes one object, with its attributes, following links. One that does not exist is PL_ABSENT, not a failure. */
plait_status pl_h5_find(pl_h5_file *file, const char *path, pl_object *out);

/* Visits, by rising index, the stored chunks of a chunked dataset that hold any of `rows`. Each lies inside
 * `dataset->file`. A chunk left out is a true hole: a damaged index is a failure. `dataset` may be a
 * copy from an earlier opening of the file, if its `path` is valid or NULL. */
plait_status pl_h5_list_chunks(pl_h5_file *file, const pl_object *dataset, pl_range rows,
                               void (*visit)(void *state, const pl_chunk *chunk), void *state);

/* Has HDF5 look up the chunks with these indices, and nothing else of the index. Sets their addresses, sizes and stored
 * masks; one that is not found has size 0. */
plait_status pl_h5_find_chunks(pl_h5_file *file, const pl_object *dataset, int64_t count, pl_chunk *chunks);

/* Spares the next pl_h5_read of a dataset the search for it. `object` is as for pl_h5_list_chunks. */
void pl_h5_expect_reads(pl_h5_file *file, const pl_object *object);

/* Reads a box through H5Dread, as values of the dataset's own type; what they point to goes in `arena`, which may be
 * NULL for a flat type. The last dataset stays open, with its chunk cache. A missing filter plugin is named. */
plait_status pl_h5_read(pl_h5_file *file, const char *path, const pl_box *box, pl_arena *arena, void *values);

#endif
