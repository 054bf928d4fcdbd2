package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func init() { register(versionCommand) }

// release may be set with -ldflags "-X main.release=v1.2.3". Go's own stamp is used otherwise.
var release string

func version() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", cmp.Or(release, stamped, "unknown"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  siftbus version",
		Args:    arguments(0),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Println("siftbus", version())
			return err
		},
	}
}
