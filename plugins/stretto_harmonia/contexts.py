"""Describes one iteration or patch of Harmonia as `project_import` takes a run."""

import os
from pathlib import Path
from typing import Any

from . import records
from .files import check_readable, checked, entries, files_below, older, read_json, read_text
from .translation import Json, inner_nodes, walk
from .workflows import Workflow, Workflows

_UNREACHED = records.Node(status="pending")


class Context:
    def __init__(self, folder: Path, default_workflow: str, workflows: Workflows) -> None:
        self.folder, self.id = folder, folder.name
        prefix, number = folder.name.split("-")
        self.kind, self.number = "iteration" if prefix == "iter" else "patch", int(number)
        self.notes: list[str] = []
        self.state = self._state(default_workflow)
        self.workflow: Workflow = workflows.get(self.state.workflow)
        self._tree = self.workflow.translation.workflow
        root = self._node(self._tree["root"])
        self.status: str = root.status if root.status in ("completed", "failed") else "active"
        self._taken: set[Path] = set()

    def _state(self, default_workflow: str) -> records.State:
        path = self.folder / "state.json"
        if (self.folder / "docs").is_dir() and not (self.folder / "artifacts").exists():
            raise older(self.folder, 'it has "docs" in place of "artifacts"')
        if not os.path.lexists(path):
            self.notes.append("It has no state.json, so it starts from the beginning.")
            return records.State(workflow=default_workflow, nodes={})
        raw = checked(path, read_json(path), records.OBJECT)
        if "nodes" not in raw:
            raise older(self.folder, 'its state.json has no "nodes"')
        return checked(path, raw, records.STATE)

    def abandon(self, why: str) -> None:
        if self.status == "active":
            self.status = "cancelled"
            self.notes.append(f"It was left unfinished {why}, so it is recorded as aborted.")

    def describe(self, project_dir: Path, is_current: bool) -> Json:
        """Only a current run can claim a file that all runs write to."""
        nodes = {id: self._facts(node) for id, node in self.state.nodes.items()}
        for gate in walk(self._tree["root"]):
            if gate["type"] == "gate" and self._node(gate).status in ("completed", "failed"):
                nodes[gate["id"]]["branch"] = self._branch(gate)
        artifacts = self._artifacts(project_dir, is_current)
        return {
            "kind": self.kind,
            "number": self.number,
            "request": self.state.meta.description,
            "issue": self.state.meta.issue_id,
            "status": self.status,
            "error": self._node(self._tree["root"]).error,
            "nodes": nodes,
            "artifacts": artifacts,
            "dispatches": self._dispatches(),
            "files": self._other_files(),
        }

    def _node(self, spec: Json) -> records.Node:
        return self.state.nodes.get(spec["id"], _UNREACHED)

    @staticmethod
    def _facts(node: records.Node) -> Json:
        return {
            "done": node.status == "completed",
            "error": (node.error or "") if node.status == "failed" else None,
            "retries": node.retry_count,
            "round": node.current_iteration,
            "last_round": node.done,
        }

    def _branch(self, gate: Json) -> str | None:
        """Harmonia does not record it, and the other branch may still show an earlier attempt."""

        def recency(branch: Json) -> tuple[bool, float, bool]:
            reached = [node for node in map(self._node, walk(branch)) if node.status != "pending"]
            latest = max((node.started_at.timestamp() for node in reached if node.started_at), default=0)
            return any(node.status == "active" for node in reached), latest, bool(reached)

        branches = inner_nodes(gate)
        if not any(branch is gate.get("fail") for branch in branches):
            return "pass"
        taken = max(branches, key=recency)
        return None if not any(recency(taken)) else "fail" if taken is gate["fail"] else "pass"

    def _by_artifact(self, name: str) -> tuple[Path, Any]:
        path = self.folder / name
        raw = checked(path, read_json(path, {"artifacts": {}}), records.OBJECT)
        if "docs" in raw and "artifacts" not in raw:
            raise older(path, 'it has "docs" in place of "artifacts"')
        return path, raw

    def _artifacts(self, project_dir: Path, is_current: bool) -> list[Json]:
        reviews = checked(*self._by_artifact("reviews.json"), records.REVIEWS).artifacts
        progress = checked(*self._by_artifact("steps.json"), records.STEPS).artifacts
        found = []
        for id, spec in self.workflow.translation.artifacts.items():
            if spec.get("unmanaged") or spec.get("external"):
                continue
            top, _, below = spec.get("output", "{global}").partition("/")
            base = project_dir if top == "{project}" else self.folder / "artifacts"
            folder = base / below.replace("{context}", self.id).lstrip("/")
            content = self._take(folder, id, spec.get("format", "md"))
            if top == "{project}" and "{context}" not in below and not is_current:
                if content is not None:
                    self.notes.append(f'"{id}" is left out: its file is shared, and may be a later run\'s.')
                continue
            artifact: Json = {"id": id, "content": content, "steps": self._steps(folder, id, spec, progress.get(id))}
            if content is not None and (review := reviews.pop(id, None)) and review.status != "pending":
                artifact |= {"verdict": review.status, "comment": review.comment}
            if content is not None or artifact["steps"]:
                found.append(artifact)
        self.notes += [f'The review of "{id}" is left out, as there is no such artifact to bring.' for id in reviews]
        return found

    def _take(self, folder: Path, stem: str, format: str) -> str | None:
        # Some builds saved every artifact as .md.
        for path in (folder / f"{stem}.{extension}" for extension in (format, "md", "html", "json")):
            if path.exists():
                self._taken.add(path)
                return read_text(path)
        return None

    def _steps(self, folder: Path, id: str, spec: Json, progress: records.Progress | None) -> dict[str, str]:
        """Their recorded paths are those of the machine that wrote them, so each is looked for anew."""
        done = {step.step_id for step in progress.completed_steps} if progress else set()
        steps: dict[str, str] = {}
        for step in spec.get("steps", ()):
            if not progress or step["id"] not in done:
                break
            about = f'The step "{step["id"]}" of "{id}"'
            if step is spec["steps"][-1] and not progress.finalized:
                self.notes.append(f"{about} never became the artifact, so it must be written again.")
            elif (text := self._take(folder, f"{id}.{step['id']}", step.get("format", "md"))) is None:
                self.notes.append(f"{about} has lost its file, so it and the later steps are left out.")
                break
            else:
                steps[step["id"]] = text
        return steps

    def _other_files(self) -> dict[str, str]:
        """Unmanaged artifacts, and whatever else was saved beside the others."""
        folder, files = self.folder / "artifacts", {}
        for path in files_below(folder):
            if path in self._taken:
                continue
            if path.is_symlink():
                self.notes.append(f"{path} is a link, so it is left out.")
            else:
                check_readable(path)
                files[path.relative_to(folder).as_posix()] = str(path)
        return files

    def _dispatches(self) -> list[Json]:
        path = self.folder / "sessions.json"
        sessions = {s.id: s for s in checked(path, read_json(path, []), records.SESSIONS) if s.agent_session_id}
        path = self.folder / "dispatches.json"
        dispatches = checked(path, read_json(path, []), records.DISPATCHES)
        if unused := sorted(sessions.keys() - {dispatch.session_id for dispatch in dispatches}):
            self.notes.append(f"These sessions belong to no dispatch, so they are left out: {', '.join(unused)}.")
        links = {id: session.model_dump(exclude={"id"}) for id, session in sessions.items()}
        return [
            {
                **dispatch.model_dump(mode="json", exclude={"task_brief", "session_id"}),
                "brief": dispatch.task_brief,
                "session": links.get(dispatch.session_id or ""),
            }
            for dispatch in dispatches
        ]


def is_empty(folder: Path) -> bool:
    """Harmonia makes a context's folder before it loads the workflow, and leaves it if that fails."""
    return all(path.is_dir() and not entries(path) for path in entries(folder))
