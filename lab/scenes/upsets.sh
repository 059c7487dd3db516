# What a running tenancy has to live through. Its name, and so its user, is root.

all_nodes() { login root srun -N "$1" hostname | one_line; }
boot_id() { login root srun -Q --immediate=5 -w n1 cat /proc/sys/kernel/random/boot_id 2>/dev/null || :; }
job_runs() { [ "$(login root squeue -h -o %N:%T)" = n2:RUNNING ]; }
draining() { [ "$(login root sinfo -h -n n2 -o %T)" = draining ]; }

check_drain() {
	begin 1
	login root "sbatch -Q -w n2 --wrap 'until ls | grep -qx go; do sleep 1; done; hostname >finished'"
	await 120 "the job" job_runs
	apply root 1 --allow-disruption --no-wait
	await 120 "the node to drain" draining
	login root touch go
	await 300 "the shrink" built root
	expect "the job's last words" n2 "$(login root cat finished)"
	ok "a shrink left n2 draining until its job had finished"
}

check_return() {
	begin 2
	await_wipes
	apply root 3
	expect "the nodes" "n1 n2 n3" "$(all_nodes 3)"
	ok "the tenancy grew again, and a job ran on n1, n2 and n3"
}

rebooted() { [[ $(boot_id) != @(|"$1") ]]; }

check_cycle() {
	begin 3
	local before
	before=$(boot_id)
	billet node power --yes "$(show tenancy/root '.nodes[] | select(.index == 1) | .mac')" cycle &>>billet.log
	await 600 "n1 to take jobs again" rebooted "$before"
	ok "n1 was power-cycled, and took jobs again by itself"
}

check_hypervisors() {
	begin 4
	local host vm
	for host in 1 2; do
		for vm in $(virsh -c "qemu+tcp://192.0.2.1$host/system" list --name); do virsh -c "qemu+tcp://192.0.2.1$host/system" destroy "$vm" >/dev/null; done
		ip -n "hv$host" link delete dev blt1-vxlan
		ip -n "hv$host" link delete dev billet1
	done
	billet tenancy retry root &>>billet.log
	await 900 "the repair" built root
	expect "the file in the home directory, on each node" "n2 n2 n2" "$(login root timeout 600 srun -N3 cat finished | one_line)"
	ok "all five VMs and both bridges were cut off at once; billet tenancy retry brought the cluster back, with its files"
}

start_site
enrol --all
apply root 2
learn root
check_drain
check_return
check_cycle
check_hypervisors
