package command_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/command"
	"github.com/winfit/winfit/test/support/draw"
	"github.com/winfit/winfit/test/support/fixture"
	. "github.com/winfit/winfit/test/support/registrytest"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata/script") //nolint:gochecknoglobals // flags are

func run(args []string, streams genericiooptions.IOStreams) int {
	return command.Run(context.Background(), args, streams, clocktesting.NewFakePassiveClock(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)))
}

func startRegistry(t testing.TB, setup Setup) *Registry {
	registry := fixture.Must(Start(t.TempDir(), setup))
	t.Cleanup(registry.Close)
	for name, image := range map[string]remote.Taggable{
		"legacy/crm:4": Index(WS2019), "apps/shop:7": Index(WS2022), "apps/api:3": Index(Linux, "linux/arm64"),
		"apps/agent:5": Index(Linux, WS2022), "legacy/fax:1": Single(WS2016), "apps/both:2": Index(WS2019, WS2022),
		"apps/bare:1": BareIndex(WS2019, WS2022),
	} {
		fixture.Must(name, registry.Push(name, image))
	}
	return registry
}

// TestScripts gives each script the files of testdata/cluster, and a registry of its own.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			registry := startRegistry(t, Setup{})
			env.Values["registry"] = registry
			env.Setenv("REGISTRY", registry.Host)
			// The race detector would otherwise pause for a second at each exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.CopyFS(env.WorkDir, os.DirFS("testdata/cluster"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "resave": resave, "expand": expand, "requests": requests},
	})
}

func TestMain(m *testing.M) {
	draw.Seed(800)
	testscript.Main(m, map[string]func(){"winfit": func() {
		os.Exit(run(os.Args[1:], genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
	}})
}

// exits STATUS ARGS... runs the plugin, and checks its exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "0"
	if err := ts.Exec("winfit", args[1:]...); err != nil {
		got = strings.TrimPrefix(err.Error(), "exit status ")
	}
	if got != args[0] {
		ts.Fatalf("the exit status is %s, not %s", got, args[0])
	}
}

// expand FILE... replaces $REGISTRY.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(strings.ReplaceAll(ts.ReadFile(name), "$REGISTRY", ts.Getenv("REGISTRY"))), 0o600))
	}
}

// requests COUNT PATH checks how often the registry was asked for something.
func requests(ts *testscript.TestScript, _ bool, args []string) {
	if got := fmt.Sprint(ts.Value("registry").(*Registry).Count("GET " + args[1])); got != args[0] {
		ts.Fatalf("there were %s requests, not %s", got, args[0])
	}
}

// resave HOW FROM TO writes a file as another editor or shell would.
func resave(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[1])
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	saved := map[string]func() string{
		"crlf": func() string { return crlf },
		"cr":   func() string { return strings.ReplaceAll(text, "\n", "\r") },
		"bom":  func() string { return "\uFEFF" + text },
		"utf16": func() string {
			return fixture.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf))
		},
		"huge": func() string { return text + strings.Repeat("#", 64<<20) },
	}[args[0]]()
	ts.Check(os.WriteFile(filepath.Join(ts.MkAbs("."), args[2]), []byte(saved), 0o600))
}
