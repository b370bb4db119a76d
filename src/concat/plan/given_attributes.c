/* Attributes that the options set. */
#include "concat/steps.h"

void pl_set_given_attributes(pl_job *job) {
    (void)job;
}
