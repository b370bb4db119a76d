#!/bin/sh
# Runs a command in a network namespace of its own that has only the loopback interface, because SST listens on every
# interface and its libraries know outside hosts. Exits 77, which means "skipped", where no namespace can be made.
set -eu
export ADIOS2_IP=127.0.0.1 ATOM_SERVER_HOST=127.0.0.1 FORMAT_SERVER_HOST=127.0.0.1
PATH=$PATH:/usr/sbin:/sbin
if [ "$(id -u)" = 0 ]; then flags=-n; else flags=-rn; fi
if ! unshare "$flags" ip link set lo up; then
    echo "skipped: this needs 'unshare $flags' and 'ip', to keep its sockets off the network" >&2
    exit 77
fi
exec unshare "$flags" sh -c 'ip link set lo up && exec "$@"' isolated "$@"
