package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/viewer"
)

func viewCommand() *cobra.Command {
	var endpoint string
	var noToken bool
	command := &cobra.Command{
		Use:   "view [PATH...]",
		Short: "Show pprof files as a timeline and flame graphs in a browser",
		Long: `Serve the viewer until Ctrl-C. Each PATH is a pprof file, or a folder to search for profiles; the default
is ./` + defaultDirectory + `. Files or folders of the same service stay apart, and the front page offers to compare them.
It needs no root, but must run as a user who may read the files.

The address that it prints has a token, without which the viewer lets nobody in.`,
		Example: "  jvmtap view\n  jvmtap view before.pb.gz after.pb.gz --listen localhost:8080",
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{defaultDirectory}
			}
			catalog, err := store.Discover(paths...)
			if err != nil {
				return err
			}
			viewer.LimitGarbage()
			var token viewer.Token
			if !noToken {
				token = userToken()
			}
			server, err := viewer.Expecting(catalog).Listen(endpoint, token)
			if err != nil {
				return fmt.Errorf("%w; choose another address with --listen", err)
			}
			fmt.Println(server.URL())
			if !server.Loopback() {
				say("other hosts can reach this address, and its traffic is not encrypted")
			}
			say("open that address in a browser; Ctrl-C stops the viewer")
			<-command.Context().Done()
			return server.Close()
		},
	}
	command.Flags().StringVar(&endpoint, "listen", "localhost:0", "the `host:port` to serve at; port 0 is any free one")
	command.Flags().BoolVar(&noToken, "no-token", false, "let everybody in; for a viewer behind a proxy that authenticates")
	return command
}

// userToken returns the token of this user's viewers, which is kept in the config folder. Without that, it returns a new one.
func userToken() viewer.Token {
	folder, err := os.UserConfigDir()
	if err == nil {
		var token viewer.Token
		token, err = viewer.LoadToken(filepath.Join(folder, "jvmtap", "viewer-token"))
		if err == nil {
			return token
		}
	}
	say("this token lasts only until the viewer stops, since it cannot be kept: %s", err)
	return viewer.NewToken()
}
