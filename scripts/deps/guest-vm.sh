# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# The VM of scripts/guest: set the variables below, and call enter, start_vm, watch_vm and report.
# QEMU sees only fixed names in one folder, so no path needs escaping or can be too long.

RELAY=10.0.2.100
RELAY_PORT=4420
BOOT_SECONDS=180
KVM_PROBE_SECONDS=5
NOT_BOOTABLE='No bootable|UEFI Interactive Shell'
VFIO_USER='"driver":"vfio-user-pci","socket":{"path":"cntrl","type":"unix"}'

scripts=${BASH_SOURCE[0]%/*} # those who source this give a whole path
program=scripts/guest never=''
# With no commands, the VM takes one request after another from guest-request.
commands='' pass_stdin='' time_limit='' cause=''
socket_dir='' port='' nqn='' connect=yes share=''
memory_mib=768 cpus=1 firmware='' reboots=0 accel=${CACHESSD_ACCEL:-}
# A disk of Debian packages, and whether what the guest writes to it is thrown away.
system='' system_is_kept=''

# spawn COMMAND...: start a background job that even a SIGKILL of this script takes along.
spawn() { setpriv --pdeathsig KILL "$@" < /dev/null & }

# pause SECONDS: unlike sleep, it starts no program.
pause() {
	[[ -n $never ]] || exec {never}<> <(:)
	read -rt "$1" -u "$never" || true
}

alive() { kill -0 "$1" 2> /dev/null; }

stop() {
	kill -KILL "$@" || true
	wait "$@" || true
} 2> /dev/null

# shellcheck disable=SC2317,SC2329 # the EXIT trap calls it
clean_up() {
	trap '' INT TERM HUP
	local running
	mapfile -t running < <(jobs -p)
	((${#running[@]} == 0)) || stop "${running[@]}"
	[[ -z $scratch ]] || rm -rf "$scratch"
}

# Some nested hosts have a /dev/kvm that hangs a real kernel, so the test is to boot one
# as far as its panic for want of a root file system.
kvm_boots() {
	local pid deadline=$((SECONDS + KVM_PROBE_SECONDS))
	spawn "${qemu[@]}" -accel kvm -cpu host -M q35 -m 256 -serial file:probe -no-reboot \
		-kernel deps/vmlinuz -append 'console=ttyS0 quiet panic=-1' &> /dev/null
	pid=$!
	while alive "$pid" && ((SECONDS <= deadline)); do
		pause 0.05
	done
	stop "$pid"
	grep -qs 'Unable to mount root' probe
}

# The verdict on KVM holds until the host reboots.
choose_accel() {
	local boot seen
	accel=tcg
	[[ -r /dev/kvm && -w /dev/kvm ]] || return 0
	boot=$(< /proc/sys/kernel/random/boot_id)
	if read -r seen accel 2> /dev/null < deps/accel && [[ $seen == "$boot" ]]; then
		return
	fi
	accel=tcg
	if kvm_boots; then
		accel=kvm
	fi
	echo "$boot $accel" 2> /dev/null > deps/accel || true
}

# enter DEPS [FOLDER]: work in that folder, or in a new one that goes when this script ends.
enter() {
	scratch=''
	[[ -n ${2:-} ]] || scratch=$(realpath "$(mktemp -d -t cachessd-guest.XXXXXX)")
	trap clean_up EXIT
	trap 'exit 129' HUP
	trap 'exit 130' INT
	trap 'exit 143' TERM
	cd "${2:-$scratch}" || exit
	ln -s "$1" deps

	qemu=(qemu-system-x86_64)
	if [[ -d deps/qemu ]]; then
		qemu=(deps/qemu/lib/ld-linux-x86-64.so.2 --library-path deps/qemu/lib
			deps/qemu/bin/qemu-system-x86_64 -L deps/qemu/firmware)
	fi
	qemu+=(-nodefaults -no-user-config -display none)
	[[ -n $accel ]] || choose_accel
}

# tell COMMAND [ARGUMENTS]: send a command to QEMU, which answers in monitor.out.
tell() { printf '{"execute":"%s","arguments":{%s}}\n' "$1" "${2:-}" 1<> monitor.in; }

# await PID COMMAND...: repeat the command until it succeeds. Fail if the process ends first.
await() {
	local deadline=$((SECONDS + ${time_limit:-$BOOT_SECONDS}))
	until "${@:2}"; do
		alive "$1" && ((SECONDS <= deadline)) || return
		pause 0.05
	done
}

# These add to start_vm's options.

# request NAME VALUE: something for guest-init to read.
request() { options+=(-fw_cfg "name=opt/cachessd/$1,string=$2"); }

# All that a snapshot holds. The target and virtiofsd map the guest's memory, so that is shared.
# shellcheck disable=SC2054 # the commas are QEMU's
add_machine() {
	local cpu=host
	[[ $accel == kvm ]] || cpu=qemu64,+rdrand # or the kernel starts with no entropy
	mkfifo monitor.in
	touch console monitor.out
	options+=(
		-accel "$accel" -cpu "$cpu" -smp "$cpus"
		-M q35,memory-backend=ram,sata=off,smbus=off,i8042=off
		-object "memory-backend-memfd,id=ram,size=${memory_mib}M,share=on"
		-serial file:console -qmp chardev:monitor
		-chardev file,id=monitor,path=monitor.out,input-path=monitor.in
	)
	((reboots > 0)) || options+=(-no-reboot)
	case $firmware in
	bios) options+=(-M graphics=off) ;; # SeaBIOS then writes to the console
	uefi) options+=(-bios deps/ovmf.fd) ;;
	*)
		options+=(-kernel deps/vmlinuz -initrd deps/initramfs -append "$(< deps/options)")
		options+=(-device pci-bridge,id=bay,addr=1,chassis_nr=1,shpc=off)
		;;
	esac
}

# launch OPTION...: start QEMU. The open pipe keeps its monitor from seeing an end.
launch() {
	exec 8<> monitor.in
	spawn "${qemu[@]}" "$@" &> qemu.log
	vm=$!
	tell qmp_capabilities
}

has_migrated() {
	tell query-migrate
	grep -q '"status": "completed"' monitor.out
}

# take_snapshot FILE: boot a machine with no devices, as far as guest-init's wait for them.
take_snapshot() {
	launch "${options[@]}" -append "$(< deps/options) CACHESSD_SNAPSHOT=yes"
	await "$vm" grep -q 'waiting for devices' console &&
		tell migrate "\"uri\":\"file:$1.part\"" &&
		await "$vm" has_migrated || cause="the guest did not boot: if it was only slow, raise --timeout"
	stop "$vm"
	[[ -z $cause ]] || report
	mv "$1.part" "$1"
	: > console
}

# An emulated CPU takes seconds to boot Linux, so it does that once for each size of machine.
# A new generation ID makes each guest that resumes draw its own random numbers.
add_snapshot() {
	local version file
	version=$("${qemu[@]}" --version | cksum)
	file=deps/booted-${version%% *}-$cpus-$memory_mib
	[[ -f $file || -w deps/ ]] || return 0
	options+=(-device vmgenid -global migration.mapped-ram=on)
	if [[ ! -f $file ]]; then
		{
			flock 7
			[[ -f $file ]] || take_snapshot "$file"
		} 7> "$file.lock"
	fi
	options+=(-incoming "file:$file")
}

# Without ioeventfd, output is in its file by the time the guest's write returns.
add_ports() {
	local name
	options+=(-device "virtio-serial-pci,ioeventfd=off,max_ports=5")
	for name in stdout stderr status; do
		options+=(-chardev "file,id=$name,path=$name,append=on")
		options+=(-device "virtserialport,chardev=$name,name=$name")
	done
	[[ -n $pass_stdin || -z $commands ]] || return 0
	mkfifo stdin
	if [[ -n $pass_stdin ]]; then
		spawn sh -c 'exec cat <&3 > stdin' 3<&0
	else
		exec 6<> stdin
	fi
	options+=(-chardev "file,id=stdin,path=/dev/null,input-path=stdin")
	options+=(-device "virtserialport,chardev=stdin,name=stdin")
}

add_vfio_user() {
	local bus=pcie.0
	[[ -n $commands ]] || bus=bay # which can hide it, and has room for its successors
	ln -s "$socket_dir/cntrl" cntrl
	options+=(-device "{$VFIO_USER,\"bus\":\"$bus\"}")
	request vfio-user yes
}

add_tcp() {
	# The socket is also the relay's stderr, where Perl would warn of a missing locale.
	local relay="cmd:env LC_ALL=C perl relay $port" forwards
	ln -s "$scripts/guest-relay" relay
	mkdir relays
	forwards=guestfwd=tcp:$RELAY:$RELAY_PORT-$relay
	((port == RELAY_PORT)) || forwards+=,guestfwd=tcp:$RELAY:$port-$relay
	options+=(-netdev "user,id=net,restrict=on,ipv6=off,$forwards")
	options+=(-device "virtio-net-pci,netdev=net,romfile=")
	request tcp yes
	[[ -z $connect ]] || request nqn "$nqn"
}

add_system() {
	local drive=if=none,id=system,file=system,format=raw,cache=unsafe
	ln -s "$system" system
	[[ -n $system_is_kept ]] || drive+=,snapshot=on
	options+=(-drive "$drive" -device "virtio-blk-pci,drive=system")
	request system yes
}

# Its sandbox would need privileges. Every user of the guest acts as the user who runs this,
# and nothing is cached, so that each side sees at once what the other wrote.
add_share() {
	local everyone=4294967295
	spawn deps/tools/lib/ld-linux-x86-64.so.2 --library-path deps/tools/lib deps/tools/bin/virtiofsd \
		--socket-path share --shared-dir "$share" --sandbox none --cache never --allow-mmap \
		--translate-uid "squash-guest:0:$EUID:$everyone" --inode-file-handles=never \
		--translate-gid "squash-guest:0:$(id -g):$everyone" &> share.log
	await $! test -S share || die "cannot share '$share': $(tail -n 1 share.log)"
	options+=(-chardev "socket,id=share,path=share")
	options+=(-device "vhost-user-fs-pci,chardev=share,tag=share")
	request share yes
}

start_vm() {
	local options=()
	touch stdout stderr status
	add_machine
	[[ $accel == kvm || -n $firmware ]] || ((reboots > 0)) || add_snapshot
	add_ports
	[[ -z $socket_dir ]] || add_vfio_user
	[[ -z $port ]] || add_tcp
	[[ -z $system ]] || add_system
	[[ -z $share ]] || add_share
	((reboots == 0)) || request reboots yes
	if [[ -n $commands ]]; then
		printf '%s\n' "$commands" > commands
		options+=(-fw_cfg "name=opt/cachessd/commands,file=commands")
	fi
	launch "${options[@]}"
}

# Whether the last boot's commands have ended, or any boot has gone wrong. It sets $last.
# It is asked ten times a second, so it starts no program.
finished() {
	local state detail ends=0 lines
	while read -r state detail; do
		last=$state
		case $state in
		failed) return 0 ;;
		exit) ((detail == 0 && ++ends <= reboots)) || return 0 ;;
		esac
	done < status
	mapfile -t lines < console
	[[ ${lines[*]} =~ Kernel\ panic|$NOT_BOOTABLE ]]
}

# Copy the commands' output until the VM ends, and end it when its time is up.
watch_vm() {
	local start=$SECONDS booting=$SECONDS out=$vm err=$vm last=''
	if [[ -n $commands ]]; then
		spawn tail -c +1 -f -s 0.05 --pid "$vm" stdout
		out=$!
		spawn tail -c +1 -f -s 0.05 --pid "$vm" stderr >&2
		err=$!
	fi
	while alive "$vm" && ! finished; do
		[[ $last != running ]] || booting=$SECONDS
		if [[ -n $time_limit ]] && ((SECONDS - start > time_limit)); then
			cause="timed out after $time_limit s: raise --timeout"
		elif [[ -z $time_limit ]] && ((SECONDS - booting > BOOT_SECONDS)); then
			cause="the guest did not boot and attach the drive within $BOOT_SECONDS s: give a longer --timeout"
		elif ! { alive "$out" && alive "$err"; } && alive "$vm"; then
			cause="the guest's output can no longer be written"
		fi
		[[ -z $cause ]] || break
		pause 0.1
	done
	stop "$vm"
	wait "$out" "$err" 2> /dev/null || true
}

report() {
	local state detail
	read -r state detail < <(tail -n 1 status) || true
	if [[ $state == exit ]] && ((detail != 0 || $(grep -c '^exit' status) > reboots)); then
		exit "$detail"
	fi
	[[ $state != running || -z $cause ]] || die "$cause"
	if grep -Eqa "$NOT_BOOTABLE" console; then
		die "the drive does not boot: make one with: cachessd image import \"\$($program --image)\" FILE"
	fi

	# What led to a panic says more than the registers that follow it.
	sed 's/\r//; /sysrq: Resetting/d; /Kernel panic/q' console | tail -n 20 >&2
	tail -n 20 qemu.log >&2
	[[ -z $cause ]] || die "$cause"
	[[ $state != failed ]] || die "$detail"
	[[ $state != running ]] || die "the guest stopped before its commands ended"
	if grep -q vfio-user qemu.log; then
		die "cannot attach '$socket_dir/cntrl': check that the target runs and has no other client"
	fi
	die "the guest did not boot"
}
