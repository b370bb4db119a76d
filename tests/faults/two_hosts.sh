#!/bin/sh
# Usage: two_hosts.sh FOLDER MPIEXEC ARGUMENT...  Launches with Open MPI on two hosts of two ranks each.
# The hosts are network and host-name namespaces, joined by a cable and to nothing else. This script runs as the first,
# so it must be started in `unshare --net --uts`; both vanish with it. FOLDER is for the launcher's files.
set -eu
PATH=$PATH:/usr/sbin:/sbin

# The launcher calls this script in place of ssh, with a host and a command.
if [ -n "${PLAIT_SECOND_HOST:-}" ]; then
    shift
    exec nsenter --target "$PLAIT_SECOND_HOST" --net --uts sh -c "$*"
fi

if [ "$(ip -o link show up | wc -l)" != 0 ]; then
    echo "two_hosts.sh: start this in a new network namespace" >&2
    exit 2
fi
folder=$1 launcher=$2
shift 2

mkfifo "$folder/ready"
# shellcheck disable=SC2016 # for the inner shell
unshare --net --uts sh -c 'echo > "$1"; exec sleep 600' second "$folder/ready" >/dev/null 2>&1 &
second=$!
trap 'kill "$second"' EXIT
trap 'exit 1' INT TERM
read -r _ <"$folder/ready"

ip link add name cable type veth peer name cable netns "$second"
set_up() {
    nsenter --target "$1" --net --uts sh -ec \
        "hostname $2; ip link set lo up; ip address add $3/24 dev cable; ip link set cable up"
}
set_up $$ first 192.0.2.1
set_up "$second" second 192.0.2.2

PLAIT_SECOND_HOST=$second OMPI_MCA_btl=self,vader,tcp OMPI_MCA_orte_tmpdir_base=$folder \
    "$launcher" --mca plm_rsh_agent "$0" --host 192.0.2.1:2,192.0.2.2:2 -n 4 "$@"
