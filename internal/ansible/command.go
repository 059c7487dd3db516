// Package ansible is the front end that Ansible runs, and the installer of its collection.
//
// Each kind gives two modules: one that manages a resource, and an _info module that only reads.
// Their options and their ansible-doc pages come from the kind's parameters.
package ansible

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/ansible/collection"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/version"
)

// Command returns `billet ansible`.
func Command(kinds engine.Kinds) *cobra.Command {
	command := &cobra.Command{
		Use: "ansible", Short: "Install or package the Ansible collection " + collection.Name, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(installCommand(kinds), uninstallCommand(), buildCommand(kinds))
	return command
}

func installCommand(kinds engine.Kinds) *cobra.Command {
	command := &cobra.Command{
		Use: "install --path DIR", Short: "Write the collection under DIR/ansible_collections", Args: cobra.NoArgs,
		Example: "  billet ansible install --path ~/.ansible/collections --as-cloudera",
	}
	root := pathFlag(command)
	asCloudera := command.Flags().Bool("as-cloudera", false, "also serve cloudera.cloud.env, .ml, .env_info and .ml_info")
	command.RunE = func(command *cobra.Command, _ []string) error {
		files, err := layOut(kinds, "", nil)
		if err != nil {
			return err
		}
		folder := collection.Folder(*root, collection.Name)
		if err := files.Install(folder); err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "Installed %s %s in %s.\n", collection.Name, version.Number, folder)
		if !*asCloudera {
			return nil
		}
		outcome, err := collection.Redirect(command.Context(), *root)
		if err == nil {
			fmt.Fprintln(command.OutOrStdout(), outcome)
		}
		return err
	}
	return command
}

func uninstallCommand() *cobra.Command {
	command := &cobra.Command{Use: "uninstall --path DIR", Short: "Remove the collection, and undo --as-cloudera", Args: cobra.NoArgs}
	root := pathFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		restored, err := collection.Restore(*root)
		if err != nil {
			return err
		}
		if restored {
			fmt.Fprintf(command.OutOrStdout(), "Removed the redirects from %s.\n", collection.Cloudera)
		}
		folder := collection.Folder(*root, collection.Name)
		if _, err := os.Lstat(folder); err != nil {
			fmt.Fprintf(command.OutOrStdout(), "%s is not installed in %s.\n", collection.Name, folder)
			return nil
		}
		if err := collection.Remove(folder); err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "Removed %s.\n", folder)
		return nil
	}
	return command
}

func buildCommand(kinds engine.Kinds) *cobra.Command {
	command := &cobra.Command{Use: "build", Short: "Write the collection as a tarball for ansible-galaxy", Args: cobra.NoArgs}
	tarball := command.Flags().String("tarball", "billet-cloud-"+version.Number+".tar.gz", "the `FILE` to write")
	binary := command.Flags().String("binary", "", "pack this `FILE`, a billet of the same release for another platform")
	extras := command.Flags().StringArray("include", nil, "add a `FILE`, such as a licence, to the top folder")
	command.RunE = func(command *cobra.Command, _ []string) error {
		files, err := layOut(kinds, *binary, *extras)
		if err != nil {
			return err
		}
		var packed bytes.Buffer
		if err := files.WriteTarball(&packed); err != nil {
			return err
		}
		if err := os.WriteFile(*tarball, packed.Bytes(), 0o644); err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "Wrote %s.\n", *tarball)
		return nil
	}
	return command
}

func pathFlag(command *cobra.Command) *string {
	root := command.Flags().String("path", "", "a `DIR` on Ansible's collections path, such as ~/.ansible/collections")
	command.PreRunE = func(*cobra.Command, []string) error {
		if *root == "" {
			return errors.New("give --path DIR, a folder on Ansible's collections path such as ~/.ansible/collections")
		}
		return nil
	}
	return root
}

// layOut returns the collection around a binary, by default the running one.
func layOut(kinds engine.Kinds, binaryPath string, extraPaths []string) (collection.Collection, error) {
	var err error
	if binaryPath == "" {
		if binaryPath, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return nil, err
	}
	extras := map[string][]byte{}
	for _, path := range extraPaths {
		if extras[filepath.Base(path)], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	var modules []collection.Module
	for _, module := range modulesOf(kinds) {
		page, err := module.page()
		if err != nil {
			return nil, fmt.Errorf("document %s: %w", module.name(), err)
		}
		modules = append(modules, collection.Module{Name: module.name(), Group: module.kind.Module, Page: page})
	}
	return collection.New(modules, binary, extras)
}
