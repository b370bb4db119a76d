"""Joins AnnData files as anndata does: anndata_peer.py memory|disk OUT INPUT..."""

import sys

import anndata


def main() -> None:
    """In memory it compresses as the inputs do; on disk it cannot."""
    where, output, *paths = sys.argv[1:]
    if where == "disk":
        anndata.experimental.concat_on_disk(paths, output)
    else:
        anndata.concat([anndata.read_h5ad(path) for path in paths]).write_h5ad(output, compression="gzip")


if __name__ == "__main__":
    main()
