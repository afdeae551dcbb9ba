package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/jvmtap/jvmtap/internal/setting"
)

// durationFlag reads a duration as a config does.
type durationFlag struct{ pflag.Value }

func (f durationFlag) Set(text string) error {
	duration, err := setting.Duration(text)
	if err != nil {
		return err
	}
	return f.Value.Set(duration.String())
}

// allowDays makes a durationFlag of every duration that a command takes.
func allowDays(root *cobra.Command) {
	for _, command := range root.Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() != "duration" {
				return
			}
			flag.Value = durationFlag{flag.Value}
			if flag.DefValue == "0s" {
				flag.DefValue = "0" // The help leaves this default out.
			}
		})
	}
}
