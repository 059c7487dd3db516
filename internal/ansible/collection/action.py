"""Hands a task to the billet binary, which does everything else."""

from __future__ import annotations

import datetime
import json
import os
import subprocess
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import module_loader

BINARY = "__billet"
CANNOT_EXECUTE = 126


def as_text(value: object) -> str:
    """Spell out what JSON has no type for: dates, and values from a vault."""
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


class ActionModule(ActionBase):  # type: ignore[misc]
    """Runs the binary in place if it can, and otherwise ships it as a binary module."""

    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        module = module_loader.find_plugin_with_context(self._task.action, collection_list=self._task.collections)
        arguments = {
            **self._task.args,
            "_billet_module": module.resolved_fqcn,
            "_billet_environment": self.take_environment(),
        }
        if self._connection.transport == "local" and not self._connection.become and not self._task.async_val:
            return self.run_here(os.path.join(os.path.dirname(module.plugin_resolved_path), BINARY), arguments)
        return self.ship(json.loads(json.dumps(arguments, default=as_text)), task_vars)

    def take_environment(self) -> dict[str, str]:
        """Take `environment:` away from Ansible, which would put its secrets on a command line."""
        # Kept on the task, since each attempt of `until` has a new instance of this class.
        given: dict[str, Any] = self._task.__dict__.setdefault("_billet_environment", {})
        if self._task.environment:
            self._compute_environment_string(given)
        self._task.environment = []
        # A rehearsal must stay one under become and on other hosts, which inherit no variables.
        if sandbox := os.environ.get("BILLET_SANDBOX"):
            given.setdefault("BILLET_SANDBOX", os.path.abspath(sandbox))
        return {name: as_text(value) for name, value in given.items()}

    def run_here(self, binary: str, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments.update(_ansible_check_mode=self._task.check_mode, _ansible_diff=self._task.diff)
        try:
            process = subprocess.run(
                [binary, "ansible", "module"],
                input=json.dumps(arguments, default=as_text).encode(),
                capture_output=True,
                cwd=self._loader.get_basedir(),
                check=False,
            )
        except OSError as error:
            raise AnsibleActionFail(f"cannot run billet: {error}; install the collection for this machine") from None
        try:
            return dict(json.loads(process.stdout))
        except ValueError:
            stderr = process.stderr.decode(errors="replace")
            raise AnsibleActionFail(f"billet gave no result (exit status {process.returncode}): {stderr}") from None

    def ship(self, arguments: dict[str, Any], task_vars: dict[str, Any] | None) -> dict[str, Any]:
        detach = bool(self._task.async_val) and not self._connection.has_native_async
        result = dict(self._execute_module(f"billet.cloud.{BINARY}", arguments, task_vars=task_vars, wrap_async=detach))
        if not detach:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        if result.get("rc") == CANNOT_EXECUTE:
            result.pop("exception", None)
            result["msg"] = "this host cannot run the collection's billet binary; add delegate_to: localhost"
        return result
