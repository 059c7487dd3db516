# Leaves the site running under a shell, for trying things by hand.
start_site
enrol --all
write_file alpha 2
cat <<-END
	Try these, and exit to remove the lab:
	  billet apply -f alpha.tf --tenant alpha --name alpha
	  billet get Tenancy/alpha
	  ssh -i alpha.key -o UserKnownHostsFile=known_hosts alpha@198.51.100.11 srun -N2 hostname
END
PS1='lab# ' bash --norc || :
