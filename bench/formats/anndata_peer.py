"""Joins AnnData files as anndata does: anndata_peer.py memory|disk OUT INPUT..."""

import sys

import anndata
import h5py


def main() -> None:
    """In memory it compresses as the inputs do; on disk it cannot."""
    where, output, *paths = sys.argv[1:]
    if where == "disk":
        # Given paths, it takes any ending but .h5ad for Zarr.
        anndata.experimental.concat_on_disk([h5py.File(path) for path in paths], output)
    else:
        anndata.concat([anndata.read_h5ad(path) for path in paths]).write_h5ad(output, compression="gzip")


if __name__ == "__main__":
    main()
