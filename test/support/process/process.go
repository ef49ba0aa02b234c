// Package process runs the programs that tests, the demo and benchmarks need.
package process

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Process is a program in the background.
type Process struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
}

// Start runs a program, with its output appended to a file. The program ends
// with this process at the latest, and does not get the terminal's Ctrl-C.
func Start(log string, env []string, program string, args ...string) (*Process, error) {
	output, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	p := &Process{command: exec.Command(program, args...), log: log, exited: make(chan struct{})} //nolint:noctx // Stop and Kill end it
	p.command.Stdout, p.command.Stderr, p.command.Env = output, output, append(os.Environ(), env...)
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait() // Stop reports the status
		close(p.exited)
	}()
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Log returns the output so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Kill ends the process at once.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // it may have exited
	<-p.exited
}

// Stop sends SIGTERM, and fails unless the process then exits with status 0.
func (p *Process) Stop() error {
	defer time.AfterFunc(time.Minute, p.Kill).Stop()
	err := p.command.Process.Signal(syscall.SIGTERM)
	if <-p.exited; err == nil && !p.command.ProcessState.Success() {
		err = errors.New(p.command.ProcessState.String())
	}
	return err
}

// Await polls until a check passes, and fails early if the process exits.
func (p *Process) Await(ctx context.Context, check func(context.Context) error) error {
	err := Await(ctx, filepath.Base(p.command.Path), func(ctx context.Context) error {
		select {
		case <-p.exited:
			return nil
		default:
			return check(ctx)
		}
	})
	select {
	case <-p.exited:
		err = fmt.Errorf("%s exited", filepath.Base(p.command.Path))
	default:
	}
	if log := p.Log(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w; its log ends:\n%s", err, log[max(0, len(log)-2000):])
	}
	return err
}

// Await polls until a check passes, for three minutes at most.
func Await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, last))
	}
	return nil
}

// FreeAddress returns a loopback address that nothing listens on. Its port is
// below the kernel's own range, so no outgoing connection takes it meanwhile.
func FreeAddress() string {
	for {
		address := "127.0.0.1:" + strconv.Itoa(10000+rand.IntN(22000))
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil { //nolint:noctx // it does not block
			return address
		}
	}
}

// Output runs a program to its end.
func Output(ctx context.Context, program string, args ...string) (stdout, stderr string, err error) {
	var out, diagnostics strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = &out, &diagnostics
	if err = command.Run(); err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, &diagnostics)
	}
	return out.String(), diagnostics.String(), err
}
