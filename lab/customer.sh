# What the site's administrator and its customers do. Each tenancy has a tenant, a user and a key of its own name.

# write_file TENANCY NODES writes TENANCY.tf.
write_file() {
	[ -e "$1.key" ] || ssh-keygen -q -t ed25519 -N '' -C "$1" -f "$1.key"
	cat >"$1.tf" <<-END
		provider "cw" {
		  scheduler  = "slurm"
		  management = "full"
		  user       = "$1"
		  pub_key    = "$(cat "$1.key.pub")"
		}

		resource "cw_bare_metal_node" "compute" {
		  shape = "BareMetal"
		  role  = "compute"
		  count = $2
		}
	END
	jq -r '.vm_nodes | to_entries[] | "\nresource \"cw_vm_node\" \"\(.key)\" {\n  role = \"\(.key)\"",
		(.value | to_entries[] | "  \(.key) = \(.value)"), "}"' site/mtconfig.json >>"$1.tf"
}

# apply TENANCY NODES [FLAG...] makes a tenancy, or resizes it.
apply() {
	write_file "$1" "$2"
	billet apply --yes --timeout 20m -f "$1.tf" --tenant "$1" --name "$1" "${@:3}" &>>billet.log || fail "$(tail -n 3 billet.log)"
}

destroy() { billet destroy --yes --timeout 5m "${@/#/Tenancy/}" &>>billet.log || fail "$(tail -n 3 billet.log)"; }

# show PATH FILTER reads the administrator's API through jq.
show() { curl -sSf -H "Authorization: Bearer $BILLET_TOKEN" "$BILLET_SERVER/api/v1/$1" | jq -r ".data | $2"; }

# output TENANCY NAME prints one of the outputs of billet get.
output() { billet get "Tenancy/$1" -o json | jq -r ".resources[0].outputs.$2"; }

built() {
	[ "$(show "tenancy/$1" .status)" != failed ] || fail "$1 failed: $(show "tenancy/$1" .reason)"
	[ "$(show "tenancy/$1" .status)" = ready ]
}

wiped() {
	local faults
	faults=$(show nodes '.[] | select(.state == "failed") | "\(.mac): \(.reason)"')
	[ -z "$faults" ] || fail "$faults"
	[ -z "$(show nodes '.[] | select(.state == "wiping") | .mac')" ]
}

await_wipes() { await 900 "the wipes" wiped; }

enrol() {
	billet node enrol --yes "$@" &>>billet.log
	await_wipes
	say "enrolled and wiped $(show nodes 'map(select(.state == "available")) | length') nodes"
}

# learn TENANCY keeps the ssh command and the host key that billet get prints.
learn() {
	output "$1" ssh >"$1.ssh"
	echo "$(output "$1" host) $(output "$1" host_key)" >"$1.known"
}

# login TENANCY [COMMAND] comes in from the lab's internet, with the key in the tenancy's file.
login() {
	ip netns exec internet $(cat "$1.ssh") -F /dev/null -i "${key:-$1}.key" -o IdentitiesOnly=yes -o BatchMode=yes -o LogLevel=error \
		-o UserKnownHostsFile="$1.known" -o StrictHostKeyChecking=yes -o KexAlgorithms=curve25519-sha256 "${@:2}"
}
