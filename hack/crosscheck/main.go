// Command crosscheck type-checks a package and all that it imports for other
// operating systems. That takes seconds, where compiling for each takes minutes.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: crosscheck PACKAGE GOOS...")
	}
	for _, goos := range os.Args[2:] {
		loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "GOOS="+goos, "CGO_ENABLED=0")}, os.Args[1])
		if err != nil {
			log.Fatal(err)
		}
		if packages.PrintErrors(loaded) > 0 {
			log.Fatalf("%s does not compile for %s", os.Args[1], goos)
		}
	}
}
