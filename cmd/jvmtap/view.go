package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/internal/pprof/viewer"
)

func viewCommand() *cobra.Command {
	var endpoint string
	command := &cobra.Command{
		Use:   "view [PATH...]",
		Short: "Show pprof files as a timeline and flame graphs in a browser",
		Long: `Serve the viewer until Ctrl-C. Each PATH is a pprof file, or a folder that record or the pprof exporter
wrote; the default is ./` + defaultDirectory + `. It needs no root.`,
		Example: "  jvmtap view\n  jvmtap view before.pb.gz after.pb.gz --listen localhost:8080",
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{defaultDirectory}
			}
			files, err := viewer.New(paths...)
			if err != nil {
				return err
			}
			server, err := files.Listen(endpoint)
			if err != nil {
				return fmt.Errorf("%w; choose another address with --listen", err)
			}
			fmt.Println(server.URL())
			if !server.Loopback() {
				say("the viewer has no login, and other hosts can reach this address")
			}
			say("open that address in a browser; Ctrl-C stops the viewer")
			<-command.Context().Done()
			return server.Close()
		},
	}
	command.Flags().StringVar(&endpoint, "listen", "localhost:0", "the `host:port` to serve at; port 0 is any free one")
	return command
}
