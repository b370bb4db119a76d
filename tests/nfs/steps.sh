# shellcheck shell=bash
# Runs in the guest of boot.sh, with the build folder and the folder of the release under test, which is usually the
# same. It only records what happens: test_nfs.py makes the inputs and judges the results.
plait=$2/bin/plait
writers=$1/tests/bin/nfs_writers
export LD_LIBRARY_PATH=$2/lib
faulty=(env LD_PRELOAD="$1/lib/libplait_faults.so" PLAIT_FAULT_KIND=change)
mkdir steps

# step NAME COMMAND...: keeps the exit code and the messages.
step() {
    "${@:2}" >"steps/$1.said" 2>&1
    echo $? >"steps/$1.code"
    echo "$SECONDS s: $1"
}

for io in mpiio posix; do
    step new-$io job "$plait" concat --verify --io $io -o new-$io.h5 in[0-3].h5
done
step extract job "$plait" extract -o extracted.h5 --include 'spill/*' --rows 9000:20000,5:7000 in[0-3].h5
step key job "$plait" key add keyed.h5 --key /spill/run,/spill/subrun,/spill/evt --counts
step index job "$plait" sonata index indexed.h5
step library job "$writers" /srv/changing.h5

# Reading leaves each host with pages of the file, and the memory that it has no journal.
for host in 0 1 2; do on_host $host cat append/file.h5{,.plait-journal} >/dev/null 2>&1; done
step append job "$plait" concat --verify --io mpiio --append -o append/file.h5 in[1-3].h5
for host in 0 1 2; do on_host $host cat append/file.h5 >appended-seen-by-$host.h5; done

# One host remembers an input's size and time from before it was rewritten, and that another did not exist.
on_host 1 stat stale/{rewritten,late}.h5 >/dev/null 2>&1
on_host 0 cp in2.h5 stale/rewritten.h5
on_host 0 cp in3.h5 stale/late.h5
step stale on_host 1 "$plait" concat -o stale.h5 stale/{rewritten,late}.h5

# die HOST FOLDER: a writer is killed with its patches made, as it is about to say so in the journal.
append=("$plait" concat -q --threads 1 --append in1.h5 -o)
on_host 0 "${faulty[@]}" PLAIT_FAULT_REPORT=/run/changes "${append[@]}" counted/file.h5 >/dev/null
die() {
    local changes
    changes=$(</run/changes)
    (($1 != 3)) || changes=$((changes + 2)) # to mark the journal, and sync that
    on_host "$1" "${faulty[@]}" PLAIT_FAULT_AT=$((changes - 2)) PLAIT_FAULT_ACTION=kill "${append[@]}" "$2/file.h5"
    cp -r "$2" "$2-at-death"
}

on_host 1 cat dead/file.h5{,.plait-journal} >/dev/null 2>&1
die 0 dead
step reader-without-locks on_host 3 "$plait" info dead/file.h5
cp -r dead dead-after-refusal
step reader on_host 1 "$plait" info dead/file.h5

die 3 unseen
step reader-of-unseen on_host 0 "$plait" info unseen/file.h5
cp -r unseen unseen-after-refusal
step recover on_host 3 "$plait" recover unseen/file.h5
