# The five checks. The server is killed during the first, and the fifth judges what came of that.

on_hypervisors() { for host in 192.0.2.11 192.0.2.12; do virsh -q -c "qemu+tcp://$host/system" "$@"; done; }

domains() { on_hypervisors list --all --name | sed '/^$/d'; }
some_domains() { [ -n "$(domains)" ]; }

kill_server() {
	await 300 "the first VM" some_domains
	kill -KILL "$server"
	wait "$server" 2>/dev/null || :
	killed_at=$SECONDS domains_at_kill=$(domains | wc -l)
	start_server
	statuses_after_kill=$(show tenancies '.[].status' | one_line)
	say "killed the server with $domains_at_kill of 10 VMs defined, and started it again"
}

check_creation() {
	begin 1
	apply alpha 2 --no-wait
	apply beta 1 --no-wait
	kill_server
	for tenancy in alpha beta; do
		await 1200 "$tenancy to be built" built $tenancy
		learn $tenancy
	done
	recovery=$((SECONDS - killed_at)) domains_when_ready=$(domains | wc -l)
	local seen
	seen=$(for tenancy in alpha beta; do show tenancy/$tenancy '"\(.name) is \(.status) with \(.vms | length) VMs and \(.nodes | length) node(s);"'; done | one_line)
	expect tenancies "alpha is ready with 5 VMs and 2 node(s); beta is ready with 5 VMs and 1 node(s);" "$seen"
	ok "created from alpha.tf and beta.tf: ${seen%;}"
}

healthy() { [ "$(show "tenancy/$1/health" 'map(select(.ok)) | length' 2>/dev/null || :)" = "$2" ]; }

check_job() {
	begin 2
	local nodes
	nodes=$(login alpha srun -N2 hostname | one_line)
	expect "srun -N2 hostname" "n1 n2" "$nodes"
	ok "$(cat alpha.ssh) srun -N2 hostname printed $nodes"
}

# probe_from TENANCY PREFIX TARGET... prints the targets that answer root on the login VM or, through srun, on a node.
probe_from() { login "$1" "$2 sudo bash -s -- ${*:3}" <"$lab/probe" | one_line; }

# tenancy_api TENANCY PATH prints the HTTP status that the tenancy gets with its own token.
tenancy_api() {
	login "$1" "curl -s -o reply -w '%{http_code}' -H \"Authorization: Bearer \$(cat /etc/billet/token)\" \$(cat /etc/billet/server)/api/v1/$2"
}

check_isolation() {
	begin 3
	local alpha site open inside place
	alpha=$(output alpha host)
	site=(
		"tcp:$alpha:"{22,2201,2202,2203} ipmi:192.0.2.10{1,2,3} tcp:192.0.2.1{1,2}:16509 ping:192.0.2.1{1,2}
		tcp:192.0.2.21:9339 tcp:{192.0.2.1,198.51.100.1,203.0.113.1}:8080 tcp:10.20.0.1:8069
	)
	open=(tcp:www.example.org:80 tcp:198.51.100.1:8070 arp:inside:10.224.0.2)
	# Both tenancies use the same addresses inside, and only alpha has a second node.
	inside=(arp:inside:10.224.1.2 arp:inside:192.0.2.{11,12,21})
	expect "answers to the router" "$(printf '%s\n' "${site[@]}" | one_line)" "$("$lab/probe" "${site[@]}" | one_line)"
	expect "answers inside alpha" "${inside[0]}" "$(probe_from alpha '' "${inside[0]}")"
	for place in '' srun; do
		expect "answers inside beta${place:+, on its node}" "$(printf '%s\n' "${open[@]}" | one_line)" \
			"$(probe_from beta "$place" "${site[@]}" "${inside[@]}" "${open[@]}")"
	done

	local credential
	credential=$(login alpha munge -n)
	refused "alpha's munge credential in beta" "Invalid credential" login beta unmunge <<<"$credential"
	key=beta refused "beta's key at alpha" "Permission denied" login alpha true
	expect "the power of beta's own node" 200 "$(tenancy_api beta "tenancy/power/$(show tenancy/beta '.nodes[0].mac')")"
	expect "the power of alpha's node" 404 "$(tenancy_api beta "tenancy/power/$(show tenancy/alpha '.nodes[0].mac')")"
	expect "alpha's record" 404 "$(tenancy_api beta tenancy/alpha)"
	ok "root on beta's login VM and node reached none of $((${#site[@]} + ${#inside[@]})) targets in alpha, the BMCs, the hypervisors," \
		"the switch and the server, but did reach the internet and the tenancy API; its SSH key, munge key and token opened nothing of alpha's"
}

# job_of TENANCY prints the state of its one job, which is on n1.
job_of() { login "$1" squeue -h -o %i:%N:%T:%S; }
job_runs() { [[ $(job_of "$1") == *:n1:RUNNING:* ]]; }

check_wipe() {
	begin 4
	local marker mac search tenancy
	marker=marker-$(openssl rand -hex 8)
	mac=$(show tenancy/alpha '.nodes[] | select(.index == 2) | .mac')
	search="srun -w n2 sudo sh -c 'cat /sys/class/net/inside/address; grep -a -o $marker /dev/vda | wc -l'"
	login alpha "srun -w n2 sudo sh -c 'for megabyte in 0 31 63; do echo $marker | dd of=/dev/vda bs=1M seek=\$megabyte conv=fsync status=none; done'"
	expect "the node and its markers in alpha" "$mac 3" "$(login alpha "$search" | xargs)"
	for tenancy in alpha beta; do
		login $tenancy "sbatch -Q -w n1 --no-requeue --wrap 'sleep 3600'"
		await 120 "a job in $tenancy" job_runs $tenancy
		job_of $tenancy >$tenancy.job
	done

	apply alpha 1 --allow-disruption
	expect "alpha's nodes in Slurm" n1 "$(login alpha sinfo -h -N -o %N | one_line)"
	await_wipes
	say "alpha has shrunk, and $mac is wiped"
	apply beta 2
	expect "the node and its markers in beta" "$mac 0" "$(login beta "$search" | xargs)"
	for tenancy in alpha beta; do expect "the job in $tenancy" "$(cat $tenancy.job)" "$(job_of $tenancy)"; done
	expect "the record of the wipe" "$mac true" "$(show 'wipes?tenancy=alpha' '.[] | "\(.mac) \(.ok)"')"
	ok "alpha wrote 3 markers to the disk of $mac, and beta found 0 on it ($(show 'wipes?tenancy=alpha' '.[0].disks[0] | "\(.serial): \(.method)"'));" \
		"a job in each ran on through the shrink and the growth"
}

check_recovery() {
	check=5 began=$((SECONDS - recovery))
	expect "statuses when the server came back" "provisioning provisioning" "$statuses_after_kill"
	expect VMs 10 "$domains_when_ready"
	ok "kill -9 with both tenancies provisioning and $domains_at_kill VM(s) defined; the next server made both ready, with exactly $domains_when_ready VMs"
}

end_tenancies() {
	check=
	await 300 "beta's monitoring" healthy beta 7
	say "beta's Prometheus finds its 5 VMs and 2 nodes healthy"
	destroy alpha beta
	await_wipes
	expect "VMs left" "" "$(domains)"
	expect "disks left" "" "$(find hv?/pool -type f ! -name 'billet-image-*')"
	expect "interfaces left" "" "$(for host in hv1 hv2; do ip -n $host -br link; done | grep -E '^(billet|blt|uplink-)' || :)"
	expect "files that hold the BMCs' password" "" "$(grep -lF "$(cat site/password)" server.log billet.log billet.db billet.db-wal 2>/dev/null || :)"
	say "destroyed both: no VM, disk or network is left, and $(show nodes 'map(select(.state == "available")) | length') nodes are available"
}

start_site
enrol --all
check_creation
check_job
check_isolation
check_wipe
check_recovery
end_tenancies
