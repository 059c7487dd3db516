# Builds the virtual super-cluster that site/ describes. The current namespace is the server's host and
# the site's router. It forwards everything, so that only billet's own measures keep tenancies apart.

# wire NAMESPACE INTERFACE BRIDGE plugs a namespace into one of the router's bridges.
wire() {
	ip link add "$1-$2" mtu 9000 type veth peer name "$2" mtu 9000 netns "$1"
	ip link set "$1-$2" master "$3" up
	ip -n "$1" link set "$2" up
}

# host NAME BRIDGE ADDRESS makes a machine on a /24 whose router is .1.
host() {
	ip netns add "$1"
	ip -n "$1" link set lo up
	wire "$1" eth0 "$2"
	ip -n "$1" address add "$3/24" dev eth0
	ip -n "$1" route add default via "${3%.*}.1"
}

segment() {
	ip link add name "$1" address "02:00:00:00:00:$3" type bridge
	ip address add "$2/24" dev "$1"
	ip link set "$1" up
}

start_router() {
	ip link set lo up
	echo 1 >/proc/sys/net/ipv4/ip_forward
	segment management 192.0.2.1 01
	segment uplink 198.51.100.1 02
	segment world 203.0.113.1 03
}

# The internet has the customer, a name server and a web site.
start_internet() {
	host internet world 203.0.113.2
	mkdir www
	echo hello >www/index.html
	ip netns exec internet busybox httpd -h www
	ip netns exec internet dnsmasq -C /dev/null --no-resolv --no-hosts --pid-file= --host-record=www.example.org,203.0.113.2
}

start_hypervisor() {
	host "$1" management "$2"
	wire "$1" eth1 uplink
	ip -n "$1" link add name uplink type bridge
	ip -n "$1" link set eth1 master uplink
	ip -n "$1" link set uplink up
	ip netns exec "$1" "$lab/libvirtd" "$PWD/$1" "$2" >"$1.log" 2>&1 &
}

# The switch maps each tenancy VLAN to its VNI, as a site's switches must.
start_switch() {
	host leaf management 192.0.2.21
	ip netns exec leaf nft 'add table bridge leaf; add chain bridge leaf input { type filter hook input priority 0; policy drop; }'
	for vlan in 10 101 102 103 104; do
		ip -n leaf link add name "vlan$vlan" up type bridge mcast_snooping 0
		[ "$vlan" != 10 ] || continue
		ip -n leaf link add "vni$vlan" up master "vlan$vlan" type vxlan id "10$vlan" local 192.0.2.21 dstport 4789
		for vtep in 192.0.2.11 192.0.2.12; do bridge -n leaf fdb append 00:00:00:00:00:00 dev "vni$vlan" dst $vtep; done
	done
	ip link add quarantine up type veth peer name server netns leaf
	ip -n leaf link set server master vlan10 up
	ip address add 10.20.0.1/24 dev quarantine
	ip address add fd00:20::1/64 dev quarantine nodad
	for node in 1 2 3; do ip -n leaf tuntap add "Ethernet$node" mode tap; done
	openssl req -x509 -newkey ed25519 -nodes -subj /CN=leaf -addext subjectAltName=IP:192.0.2.21 \
		-keyout site/switch.pem -out site/switch.pem 2>/dev/null
	PASSWORD=$(cat site/password) ip netns exec leaf "$bin/switch" -listen 192.0.2.21:9339 -certificate site/switch.pem \
		-vlan 10 Ethernet1 Ethernet2 Ethernet3 >switch.log 2>&1 &
}

start_node() {
	host "bmc$1" management "192.0.2.10$1"
	truncate -s 64M "n$1.disk"
	mkdir "bmc$1"
	cat >"bmc$1/lan.conf" <<-END
		name "n$1"
		set_working_mc 0x20
		startlan 1
		  addr 192.0.2.10$1 623
		  priv_limit admin
		  allowed_auths_admin md5
		  guid 0000000000000000000000000000000$1
		endlan
		chassis_control "ip netns exec leaf ./chassis $1"
		user 2 true "admin" "$(cat site/password)" admin 10 md5
	END
	printf '%s\n' 'mc_setbmc 0x20' 'mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02' 'mc_enable 0x20' >"bmc$1/commands"
	ip netns exec "bmc$1" ipmi_sim -n -p -c "bmc$1/lan.conf" -f "bmc$1/commands" -s "bmc$1" >"bmc$1.log" 2>&1 &
}

start_server() {
	billet-server --site site --db billet.db --listen 0.0.0.0:8080 &>>server.log &
	server=$!
	await 120 "the server" serving
}

serving() {
	kill -0 "$server" 2>/dev/null || fail "$(tail -n 3 server.log)"
	curl -sf -o /dev/null "$BILLET_SERVER/healthz"
}

keep_logs() {
	local log
	for log in ./*.log hv?/log/libvirt/qemu/*.log; do [ ! -e "$log" ] || install -m 644 "$log" "$bin/logs/"; done
}

start_site() {
	mount -t tmpfs -o mode=755 run /run
	mount -t tmpfs -o mode=755 lab "$work"
	cd "$work"
	trap keep_logs EXIT
	trap 'exit 130' INT TERM
	trap 'exit 1' USR1
	set -E
	trap 'fail "${BASH_SOURCE[0]##*/}:$LINENO failed: $BASH_COMMAND"' ERR
	cp -r "$lab/site" "$lab/chassis" .
	ln -s "$image" site/image
	openssl rand -hex 8 >site/password
	BILLET_ADMIN_TOKEN=$(openssl rand -hex 24)
	export HOME=$work TMPDIR=$work BILLET_SERVER=http://127.0.0.1:8080 BILLET_ADMIN_TOKEN BILLET_TOKEN=$BILLET_ADMIN_TOKEN
	start_router
	start_internet
	start_hypervisor hv1 192.0.2.11
	start_hypervisor hv2 192.0.2.12
	start_switch
	for node in 1 2 3; do start_node $node; done
	await 120 "the hypervisors" test -e hv1/ready -a -e hv2/ready
	start_server
	say "the site is up: 2 hypervisors, 3 nodes with BMCs, a switch and billet-server"
}
