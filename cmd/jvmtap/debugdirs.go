package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/internal/setting"
)

// debugDirs holds the values of --debug-dir.
var debugDirs folders

// folders is a flag that may be repeated.
type folders []string

func (f *folders) String() string { return strings.Join(*f, " ") }
func (f *folders) Type() string   { return "folder" }

func (f *folders) Set(path string) error {
	caller, err := sudoCaller()
	if err == nil {
		path, err = setting.Path(path, caller.homeFolder)
	}
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return errors.New("give the folder that holds it")
	}
	*f = append(*f, path)
	return nil
}

// withDebugDirs gives the flag to commands that read a JVM.
func withDebugDirs(commands ...*cobra.Command) []*cobra.Command {
	for _, command := range commands {
		command.Flags().Var(&debugDirs, "debug-dir", "a folder with the debug files of stripped libraries; may be repeated")
	}
	return commands
}
