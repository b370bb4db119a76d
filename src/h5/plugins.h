/* Why HDF5 lacks a filter, and where to get it. Only for the calling thread. */
#ifndef PL_H5_PLUGINS_H
#define PL_H5_PLUGINS_H

#include "codec/codec.h"

enum {
    PL_H5_EXPLANATION_SIZE = 2048
};

/* Returns words to follow "it needs". */
const char *pl_h5_explain_filter(const pl_filter *filter, char text[PL_H5_EXPLANATION_SIZE]);

#endif
