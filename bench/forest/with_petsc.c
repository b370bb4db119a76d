/* The same calls on PETSc's star forests, with its default settings. */
#include "job.h"

#include <petscsf.h>

#define CHECK(call) PetscCallAbort(MPI_COMM_WORLD, call)

static PetscSF forest;
static MPI_Datatype item;

static void create(const pattern *given, int width) {
    PetscInt *positions = NULL;
    PetscSFNode *roots = NULL;
    if (!PetscInitializeCalled) {
        CHECK(PetscInitializeNoArguments());
    }
    CHECK(PetscMalloc1(given->leaf_count, &positions));
    CHECK(PetscMalloc1(given->leaf_count, &roots));
    for (int64_t at = 0; at < given->leaf_count; at++) {
        positions[at] = (PetscInt)given->positions[at];
        roots[at] = (PetscSFNode){.rank = given->owners[at], .index = (PetscInt)given->indices[at]};
    }
    CHECK(PetscSFCreate(MPI_COMM_WORLD, &forest));
    CHECK(PetscSFSetGraph(forest, given->entries, given->leaf_count, positions, PETSC_OWN_POINTER, roots,
                          PETSC_OWN_POINTER));
    CHECK(PetscSFSetUp(forest));
    item = MPI_DOUBLE;
    if (width > 1) {
        MPI_Type_contiguous(width, MPI_DOUBLE, &item);
        MPI_Type_commit(&item);
    }
}

static void broadcast(double *values) {
    CHECK(PetscSFBcastBegin(forest, item, values, values, MPI_REPLACE));
    CHECK(PetscSFBcastEnd(forest, item, values, values, MPI_REPLACE));
}

static void sum(double *values) {
    CHECK(PetscSFReduceBegin(forest, item, values, values, MPI_SUM));
    CHECK(PetscSFReduceEnd(forest, item, values, values, MPI_SUM));
}

static void destroy(void) {
    CHECK(PetscSFDestroy(&forest));
    if (item != MPI_DOUBLE)
        MPI_Type_free(&item);
}

const library with_petsc = {"PETSc", create, broadcast, sum, destroy};
