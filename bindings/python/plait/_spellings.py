"""This package's words for the options and commands that the library's messages name."""

from ._library import text_array

_WORDS = {
    "-f": "`replace=True`",
    "--append": "`append=True`",
    "--axis": "`axis=`",
    "--contiguous": "`contiguous=True`",
    "--dimension": "`dimension=`",
    "--exclude": "`exclude=`",
    "--first-attr": "`first_attributes=`",
    "--force": "`replace=True`",
    "--format": "`format=`",
    "--ids": "`ids=`",
    "--include": "`include=`",
    "--indptr": "`indptr=`",
    "--key": "`key=`",
    "--key-counts": "`key_counts=True`",
    "--missing": "`missing=`",
    "--nest": "`nest=True`",
    "--new-dimension": "`new_dimension=`",
    "--offsets": "`offsets=`",
    "--once": "`once=`",
    "--overlap": "`overlap=`",
    "--rebase": "`rebase=`",
    "--renumber": "`renumber=`",
    "--set-attr": "`set_attributes=`",
    "--skip": "`skip=`",
    "--sort-by": "`sort_by=`",
    "--source-column": "`source_column=`",
    "--stack": "`stack=`",
    "--sum": "`sum=`",
    "--sum-attr": "`sum_attributes=`",
    "--through-hdf5": "`through_hdf5=True`",
    "--tile-offset": "`tile_offset=`",
    "--tiles": "`tiles=True`",
    "--verify": "`verify=True`",
    "`plait concat`": "`plait.concat`",
    "`plait key add`": "`plait.add_key`",
    "`plait key add --force`": "`plait.add_key(..., replace=True)`",
    "`plait key add --force --counts`": "`plait.add_key(..., replace=True, datasets='both')`",
    "`plait recover`": "`plait.recover`",
    "`plait sonata index --force`": "`plait.index_edges(..., replace=True)`",
}

# Every context points to this.
SPELLINGS = text_array([f"{name}={text}" for name, text in _WORDS.items()])
