/* Where a SONATA population keeps its edge indices, for all that reads, writes or checks them. */
#ifndef PL_TABLE_INDEX_NAMES_H
#define PL_TABLE_INDEX_NAMES_H

/* The population's columns that are indexed. */
#define PL_SOURCE_IDS "source_node_id"
#define PL_TARGET_IDS "target_node_id"

/* Its group of indices, the two indices in that, and the two datasets of each. */
#define PL_INDICES "indices"
#define PL_INDEX_BY_SOURCE "source_to_target"
#define PL_INDEX_BY_TARGET "target_to_source"
#define PL_INDEX_RANGES "range_to_edge_id"
#define PL_INDEX_NODES "node_id_to_ranges"

/* As the Allen Institute's tools spell two of these. Such a group is only read, and only if the other has no index. */
#define PL_ALLEN_INDICES "indicies"
#define PL_ALLEN_INDEX_NODES "node_id_to_range"

#endif
