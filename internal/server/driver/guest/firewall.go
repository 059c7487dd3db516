package guest

import (
	"fmt"
	"strings"
)

// special are the ranges that are not on the internet, so that whatever answers there is the site's own.
const special = "0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16, 198.18.0.0/15, 224.0.0.0/3"

// firewall returns the gateway's nftables rules. The gateway has no login, so a tenant cannot change them.
func (c Cluster) firewall() string {
	var forwards strings.Builder
	for _, role := range roles()[1:] {
		fmt.Fprintf(&forwards, "\t\tiifname outside ip daddr %s tcp dport %d dnat ip to %s:22\n", c.Outside.Addr(), sshPort(role), c.address(role))
	}
	return fmt.Sprintf(`table inet billet {
%[1]s%[2]s%[3]s	chain arriving {
		type nat hook prerouting priority dstnat
%[4]s	}
	chain leaving {
		type nat hook postrouting priority srcnat
		oifname outside masquerade
	}
	chain input {
		type filter hook input priority filter; policy drop
		ct state established,related accept
		iifname inside tcp dport 9100 accept
		iifname inside ip daddr %[5]s icmp type echo-request accept
	}
	chain forward {
		type filter hook forward priority filter; policy drop
		ct state established,related accept
		ct status dnat accept
		iifname inside oifname outside ip saddr %[6]s ct state new jump outbound
	}
	chain outbound {
		ip daddr %[7]s tcp dport %[8]d accept
		ip daddr @dns meta l4proto { tcp, udp } th dport 53 accept
		ip daddr @denied reject with icmpx admin-prohibited
		ip daddr @allowed accept
		ip daddr { %[9]s } reject with icmpx admin-prohibited
		accept
	}
}
`, set("dns", c.DNS), set("denied", c.Denied), set("allowed", c.Allowed), &forwards,
		c.address(Gateway), c.Subnet, c.API.Addr(), c.API.Port(), special)
}

func set[T fmt.Stringer](name string, members []T) string {
	var elements strings.Builder
	for _, member := range members {
		fmt.Fprintf(&elements, "%s, ", member)
	}
	list := ""
	if len(members) > 0 {
		list = fmt.Sprintf("elements = { %s};", &elements)
	}
	return fmt.Sprintf("\tset %s { type ipv4_addr; flags interval; auto-merge; %s }\n", name, list)
}
