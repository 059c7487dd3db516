// Command switch is the lab's top-of-rack switch: a gNMI target whose VLANs are Linux bridges named vlanN.
package main

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"

	"github.com/billet/billet/internal/server/driver/gnmi"
	"github.com/billet/billet/internal/server/driver/gnmi/gnmitest"
)

func main() {
	address := flag.String("listen", "", "address of the gNMI service")
	certificate := flag.String("certificate", "", "PEM file with its certificate and key")
	vlan := flag.Int("vlan", 0, "the VLAN on which the ports, given as arguments, start")
	flag.Parse()

	device := &gnmitest.Switch{User: "admin", Password: os.Getenv("PASSWORD"), Ports: map[string]gnmi.Port{}, Apply: apply}
	for _, name := range flag.Args() {
		device.Ports[name] = gnmi.Port{VLAN: *vlan}
	}
	pair, err := tls.LoadX509KeyPair(*certificate, *certificate)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(device.Serve(context.Background(), listener, pair))
}

func apply(name string, port gnmi.Port) bool {
	script := fmt.Sprintf("link set dev %[1]s down\nlink set dev %[1]s master vlan%d\n", name, port.VLAN)
	if port.Enabled {
		script += fmt.Sprintf("link set dev %s up\n", name)
	}
	command := exec.Command("ip", "-batch", "-")
	command.Stdin, command.Stderr = strings.NewReader(script), os.Stderr
	err := command.Run()
	log.Printf("%s: %+v: %v", name, port, err)
	return err == nil
}
