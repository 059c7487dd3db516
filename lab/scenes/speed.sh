# Times a tenancy of two nodes from the upload of its file to its first job, against a plain script that
# boots the same guests in the same order: the five VMs at once, then the nodes as soon as the head is up.
rounds=${1:-3}
target=1.5

first_job() { [ "$(login alpha srun -N2 hostname | one_line)" = "n1 n2" ]; }

# timed NAME runs a function, and adds its seconds to NAME.times.
timed() {
	local start=$EPOCHREALTIME
	"$1"
	jq -n "($EPOCHREALTIME - $start) * 10 | round / 10" >>"$1.times"
	say "$1: $(tail -n 1 "$1.times") s"
}

with_billet() {
	apply alpha 2
	learn alpha
	first_job
}

# The script is given for nothing what billet has to make: the seed disks, with every key and file on them.
keep_guests() {
	mkdir -p plain
	local role
	for role in $roles; do cp hv?/pool/*-"$role-seed" "plain/$role.seed"; done
	nodes=$(show tenancy/alpha '.nodes[].mac[-1:]')
}

plain_vm() {
	local inside="02:b1:11:00:01:0$2" outside=()
	plug "$1" plain
	if [ "$1" = gateway ]; then
		plug outside uplink
		outside=(-nic tap,ifname=outside,script=no,downscript=no,model=virtio-net-pci,mac=02:b1:11:00:01:00)
	fi
	qemu-img create -q -f qcow2 "plain/$1.data" "$(jq ".vm_nodes.$1.storage_gb" site/mtconfig.json)G"
	ip netns exec hv1 qemu-system-x86_64 -accel tcg -machine q35 -m 1G -nodefaults -display none -serial "file:plain/$1.log" \
		-kernel "$image/vmlinuz" -initrd "$image/initrd" -append "quiet $kernel_args billet_role=$1" -device virtio-rng-pci \
		-drive "file=$image/root.squashfs,format=raw,readonly=on,if=none,id=image" -device virtio-blk-pci,drive=image,serial=image \
		-drive "file=plain/$1.seed,format=raw,readonly=on,if=none,id=seed" -device virtio-blk-pci,drive=seed,serial=seed \
		-drive "file=plain/$1.data,format=qcow2,if=none,id=data" -device virtio-blk-pci,drive=data,serial=data \
		-nic "tap,ifname=$1,script=no,downscript=no,model=virtio-net-pci,mac=$inside" "${outside[@]}" -daemonize -pidfile "plain/$1.pid"
}

plug() {
	ip -n hv1 tuntap add "$1" mode tap
	ip -n hv1 link set dev "$1" master "$2" up
}

power() { ipmitool -I lanplus -C 3 -H "192.0.2.10$1" -U admin -f site/password chassis "${@:2}" >/dev/null; }

# up COUNT LOG... reads the guests' consoles, which costs them nothing.
up() { [ "$(cat "${@:2}" | grep -c ' is up after')" = "$1" ]; }
both_idle() { [ "$(login alpha sinfo -h -t idle -o %D 2>/dev/null)" = 2 ]; }

with_a_script() {
	local role node number=0 consoles=()
	ip -n hv1 link add name plain up type bridge mcast_snooping 0
	ip -n hv1 link add vxlan up mtu 1500 master plain type vxlan id 10101 local 192.0.2.11 remote 192.0.2.21 dstport 4789
	for role in $roles; do plain_vm "$role" $((++number)); done
	await 600 "the head" up 1 plain/head.log
	for node in $nodes; do
		consoles+=("n$node-console.log")
		: >"n$node-console.log"
		ip -n leaf link set "Ethernet$node" master vlan101 up
		power "$node" bootdev pxe
		power "$node" power on
	done
	await 600 "the nodes" up 4 "${consoles[@]}" plain/{gateway,login}.log
	await 600 "Slurm" both_idle
	first_job
}

end_script() {
	local node role link
	for node in $nodes; do
		power "$node" power off
		ip -n leaf link set "Ethernet$node" master vlan10 down
	done
	for role in $roles; do kill -KILL "$(cat "plain/$role.pid")"; done
	for link in $roles outside vxlan plain; do ip -n hv1 link delete dev "$link"; done
}

median() { jq -s 'sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2' "$1.times"; }

start_site
roles="gateway head slurm sensu login"
kernel_args=$(jq -r '.hardware.kernel_args | join(" ")' site/mtconfig.json)
enrol 52:54:00:00:00:0{1,2}
write_file alpha 2
for ((round = 1; round <= rounds; round++)); do
	timed with_billet
	keep_guests
	destroy alpha
	await_wipes
	timed with_a_script
	end_script
done
ratio=$(jq -n "$(median with_billet) / $(median with_a_script) * 100 | round / 100")
result="from upload to first job, billet took $(median with_billet) s and the script $(median with_a_script) s (medians of $rounds): $ratio times as long (at most $target)"
jq -en "$ratio <= $target" >/dev/null || fail "$result"
echo "ok $result"
