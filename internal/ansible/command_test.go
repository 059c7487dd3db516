package ansible

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/ansible/ansibletest"
	"github.com/billet/billet/internal/ansible/collection"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/testkit"
)

func TestGalaxyInstallsTheTarballAndItsPagesShow(t *testing.T) {
	onEachAnsible(t, func(t *testing.T, control *ansibletest.Control) {
		control.Run(t, "billet", "ansible", "build", "--tarball", "packed.tar.gz", "--include", testkit.Root(t, "LICENSE"))
		control.Run(t, "ansible-galaxy", "collection", "install", "--offline", "packed.tar.gz")
		require.Contains(t, control.Run(t, "ansible-galaxy", "collection", "verify", "--offline", collection.Name), "Successfully verified")
		require.FileExists(t, filepath.Join(collection.Folder(control.Collections, collection.Name), "LICENSE"))

		var names []string
		for _, m := range modulesOf(kinds.All()) {
			names = append(names, m.fullName())
		}
		var listed map[string]string
		require.NoError(t, json.Unmarshal([]byte(control.Run(t, "ansible-doc", "--list", "--json", collection.Name)), &listed))
		require.Len(t, listed, len(names))
		pages := control.Run(t, "ansible-doc", names...)
		for _, want := range []string{"backup_storage_location_base", "existingDatabasePassword", "release_label", "pub_key", "allow_disruption", "sdk_out_lines"} {
			require.Contains(t, pages, want)
		}
		require.NotRegexp(t, `providerRef|WARNING`, pages)

		control.With(map[string]string{"BILLET_SANDBOX": "sandbox"})
		require.Contains(t, control.Run(t, "ansible", "localhost", "--module-name", "billet.cloud.env_info"), `"environments": []`)
	})
}

// fakeUpstream writes a cloudera.cloud under root whose modules say who they are.
func fakeUpstream(t *testing.T, control *ansibletest.Control, root string) {
	folder := collection.Folder(root, collection.Cloudera)
	control.Write(t, folder+"/MANIFEST.json", `{"collection_info": {"namespace": "cloudera", "name": "cloud", "version": "2.5.1", "dependencies": {}}}`)
	control.Write(t, folder+"/meta/runtime.yml", "requires_ansible: '>=2.10'\naction_groups:\n  cdp: [datalake, env_info]\n")
	for _, name := range []string{"datalake", "env_info"} {
		control.Write(t, folder+"/plugins/modules/"+name+".sh", "#!/bin/sh\n# WANT_JSON\ngrep -q debug \"$1\" && echo '{\"msg\": \"upstream\"}'\n")
	}
}

func TestUpstreamsOtherModulesKeepWorking(t *testing.T) {
	for name, root := range map[string]string{"in the same folder": "collections", "later on the path": "system"} {
		t.Run(name, func(t *testing.T) {
			control := ansibletest.Newest(t)
			fakeUpstream(t, control, root)
			control.With(map[string]string{
				"ANSIBLE_COLLECTIONS_PATH": control.Collections + string(os.PathListSeparator) + filepath.Join(control.Home, "system"),
				"BILLET_SANDBOX":           "sandbox",
			})
			run := func() []reply {
				defaults := map[string]any{"group/cloudera.cloud.cdp": map[string]any{"debug": true}}
				return play(t, control, []map[string]any{
					{"cloudera.cloud.datalake": nil, "module_defaults": defaults}, {"cloudera.cloud.env_info": nil, "module_defaults": defaults},
				})
			}
			control.Install(t, "--as-cloudera").Install(t, "--as-cloudera")
			replies := run()
			require.Equal(t, "upstream", replies[0].Msg)
			require.Equal(t, "[]", replies[1].get("environments"))
			require.NotEmpty(t, replies[1].SDKOutLines)

			control.Run(t, "billet", "ansible", "uninstall", "--path", control.Collections)
			require.NoDirExists(t, collection.Folder(control.Collections, collection.Name))
			require.Equal(t, "upstream", run()[1].Msg)
		})
	}
}

func TestABinaryForAnotherPlatformIsExplained(t *testing.T) {
	control := ansibletest.Newest(t)
	control.Run(t, "billet", "ansible", "build", "--tarball", "packed.tar.gz", "--binary", control.Write(t, "foreign", "\x7fELF\x00\x00\x00\x00"))
	control.Run(t, "ansible-galaxy", "collection", "install", "--offline", "packed.tar.gz")
	replies := play(t, control, []map[string]any{
		{"billet.cloud.env_info": nil},
		{"billet.cloud.env_info": nil, "become": true, "become_user": "{{ lookup('pipe', 'id -un') }}"},
	})
	require.Contains(t, replies[0].Msg, "install the collection for this machine")
	require.Contains(t, replies[1].Msg, "delegate_to: localhost")
}
