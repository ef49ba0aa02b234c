// Command kubectl-winfit shows winfit's decisions before they are made.
package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/command"
)

func main() {
	args := os.Args[1:]
	// kubectl completes a plugin's arguments by running kubectl_complete-<plugin>.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	os.Exit(command.Run(context.Background(), args, streams, clock.RealClock{}))
}
