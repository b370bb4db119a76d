# shellcheck shell=bash
# The guest of boot.sh sources this with the unpacked packages, the script, and the script's arguments.
#
# The script starts in /srv, the server's view. `on_host N COMMAND...` runs in the same folder as host N sees it, and
# `job COMMAND...` runs one rank on each of hosts 0 to 2, which have NFS 4.2. Host 3 has NFS 3 with `nolock`.
root=$1
export PATH=/run/bin:/usr/bin:/usr/sbin:$root/sbin:$root/usr/sbin HOME=/run TMPDIR=/run/tmp
busybox() { "$root/bin/busybox" "$@"; }
unpacked() { LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu:$root/lib/x86_64-linux-gnu "$@"; }

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir -p /dev/shm
for folder in /dev/shm /run /var/lib /srv; do mount -t tmpfs none $folder; done
mkdir -p /run/{bin,tmp,folder,rpcbind} /run/hosts/{0,1,2,3,shared} /var/lib/nfs/v4recovery
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 folder /run/folder
cp -r /run/folder/. /srv
busybox ip link set lo up
busybox hostname localhost

printf '%s\n' root:x:0:0::/run:/bin/sh _rpc:x:1:1::/run:/bin/false >/run/passwd
mount --bind /run/passwd /etc/passwd
touch /var/lib/nfs/{etab,rmtab}
mount -t nfsd nfsd /proc/fs/nfsd
echo 10 | tee /proc/fs/nfsd/nfsv4{grace,lease}time /proc/sys/fs/nfs/nlm_grace_period >/dev/null
# The mounts would share delegations, which real hosts do not.
echo 0 >/proc/sys/fs/leases-enable
unpacked rpcbind
unpacked exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check,insecure 127.0.0.1:/srv
unpacked rpc.mountd --port 20048
echo "+3 +4" >/proc/fs/nfsd/versions
echo "tcp 2049" >/proc/fs/nfsd/portlist
echo 4 >/proc/fs/nfsd/threads

# What a host has cached never expires, so that no result depends on how slow the emulation is.
options=addr=127.0.0.1,nosharecache,actimeo=3600
for host in 0 1 2; do
    busybox mount -t nfs4 -o $options,vers=4.2,clientaddr=127.0.0.1 127.0.0.1:/ /run/hosts/$host
done
busybox mount -t nfs -o $options,vers=3,nolock,port=2049,mountport=20048,mountproto=tcp 127.0.0.1:/srv /run/hosts/3
touch /run/hosts/0/.after-the-grace-period

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 \
    OMPI_MCA_plm=isolated OMPI_MCA_btl_vader_single_copy_mechanism=none
cat >/run/bin/on_host <<'END'
#!/bin/sh
host=$1
shift
[ "$host" != rank ] || host=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}
exec unshare -m -u sh -c '
    echo host$0 >/proc/sys/kernel/hostname && mount --bind /run/hosts/$0 /run/hosts/shared &&
    cd /run/hosts/shared && exec "$@"' "$host" "$@"
END
chmod +x /run/bin/on_host
job() { timeout 300 mpiexec --oversubscribe -n 3 on_host rank "$@"; }

cd /srv || exit
# shellcheck source=/dev/null
source "${@:2}"
cp -r /srv/. /run/folder
umount /run/folder
busybox poweroff -f
