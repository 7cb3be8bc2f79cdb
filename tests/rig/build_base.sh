#!/bin/sh
# Builds a Debian 13 arm64 stand-in for Raspberry Pi OS Lite. Needs root.
# usage: build_base.sh packages|image CACHE
set -eu
step=$1
cache=$2
here=$(dirname "$(realpath "$0")")

# Raspberry Pi OS Lite has every one of these, or its own build of it.
packages="alsa-utils bluez cloud-init dbus dosfstools e2fsprogs fdisk initramfs-tools kmod
    libstdc++6 linux-image-arm64 login network-manager openssh-server parted python3 rfkill
    systemd-sysv udev wpasupplicant"

# A user namespace keeps the arm64 binfmt entry private. Its id map is written from outside.
if [ "${RIG_INSIDE:-}" != 1 ]; then
    RIG_INSIDE=1 unshare --user sh -c 'until grep -q . /proc/self/uid_map; do sleep 0.1; done
        exec unshare --mount --pid --fork --kill-child --mount-proc sh "$@"' - "$0" "$@" &
    until [ "$(readlink /proc/$!/ns/user)" != "$(readlink /proc/$$/ns/user)" ]; do sleep 0.1; done
    echo "0 0 65536" >/proc/$!/gid_map
    echo "0 0 65536" >/proc/$!/uid_map
    wait $!
    exit
fi
mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
mkdir -p "$cache"
cd "$cache"

if [ "$step" = packages ]; then
    rm -rf packages.part
    INITRD=No mmdebstrap --mode=root --arch=arm64 --variant=apt --dpkgopt=force-unsafe-io \
        --include="$packages" trixie packages.part
    mv packages.part packages
    exit
fi

rm -rf root images
cp -a packages root
cp -r "$here/base_files/." root
echo raspberrypi >root/etc/hostname
echo uninitialized >root/etc/machine-id
rm -f root/var/lib/dbus/machine-id root/etc/resolv.conf root/etc/ssh/ssh_host_*
mount -t proc proc root/proc
chroot root sh -ec 'groupadd --system gpio
    systemctl enable userconfig
    systemctl disable ssh
    update-initramfs -c -k all'
umount root/proc
mv root/boot/vmlinuz-* root/boot/firmware/kernel8.img
mv root/boot/initrd.img-* root/boot/firmware/initramfs8
genimage --config "$here/base.cfg" --rootpath root --tmppath images/tmp --outputpath images
# The stock image has boot code. Without any, parted would give the disk a new id as it resizes.
printf '\372' | dd of=images/base.img conv=notrunc status=none
mv images/base.img base.img
rm -rf root images
