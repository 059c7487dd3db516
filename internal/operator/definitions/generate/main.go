// Command generate writes the CRDs and the KubeVela definitions under the folder that it is given.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/operator/definitions"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate DIR")
	}
	files, err := definitions.Files(kinds.All())
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
