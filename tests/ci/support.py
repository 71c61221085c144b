"""The example repository with a branch to review, and the binary under test."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("FORELOOK_PROGRAM", ROOT / "target/debug/forelook")).resolve()
RELEASE = "apps/tillbox/app/release.yaml"

Outcome = subprocess.CompletedProcess[str]


class RepositoryCase(unittest.TestCase):
    """`origin` has examples/before on `main`, and the branch `change` checked out. Nothing of the user's is seen."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="forelook ")))
        self.environment = {"HOME": str(self.folder), "PATH": os.environ["PATH"]}
        self.origin = self.folder / "origin"
        shutil.copytree(ROOT / "examples/before", self.origin)
        self.git("init", "--initial-branch=main")
        self.commit()
        self.git("checkout", "-b", "change")

    def put_on_path(self, name: str, program: Path) -> None:
        (self.folder / "bin").mkdir(exist_ok=True)
        (self.folder / "bin" / name).symlink_to(program)
        self.environment["PATH"] = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def execute(self, command: list[str], directory: Path, variables: dict[str, str] | None = None) -> Outcome:
        environment = self.environment | (variables or {})
        return subprocess.run(
            command, cwd=directory, env=environment, text=True, capture_output=True, timeout=300, check=False
        )

    def try_git(self, *arguments: str, directory: Path | None = None) -> Outcome:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return self.execute(["git", *identity, *arguments], directory or self.origin)

    def git(self, *arguments: str, directory: Path | None = None) -> str:
        outcome = self.try_git(*arguments, directory=directory)
        self.assert_exit(outcome, 0)
        return outcome.stdout.strip()

    def commit(self) -> str:
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=edit")
        return self.git("rev-parse", "HEAD")

    def edit(self, old: str, new: str, path: str = RELEASE) -> None:
        text = (self.origin / path).read_text()
        self.assertIn(old, text)
        (self.origin / path).write_text(text.replace(old, new))

    def remove_volume(self) -> None:
        shutil.rmtree(self.origin / "apps/quillpad")
        shutil.copy(ROOT / "examples/after/apps/kustomization.yaml", self.origin / "apps")

    def merge_with_later_main(self) -> str:
        """Commits another's change to `main`, and gives the merge that a forge would make of `change` into it."""
        self.git("checkout", "main")
        with (self.origin / "infrastructure/namespaces.yaml").open("a") as file:
            file.write("---\n{apiVersion: v1, kind: Namespace, metadata: {name: merged-meanwhile}}\n")
        self.commit()
        return self.merge()

    def merge(self) -> str:
        self.git("checkout", "--detach", "main")
        self.git("merge", "--no-ff", "--message=merge", "change")
        self.git("update-ref", "refs/pull/7/merge", "HEAD")
        self.git("checkout", "change")
        return self.git("rev-parse", "refs/pull/7/merge")

    def check_out(self, commit: str, depth: int) -> Path:
        """A shallow clone with no branch, as a runner makes."""
        workspace = Path(tempfile.mkdtemp(dir=self.folder))
        self.git("init", directory=workspace)
        self.git("remote", "add", "origin", self.origin.as_uri(), directory=workspace)
        self.git("fetch", f"--depth={depth}", "origin", commit, directory=workspace)
        self.git("checkout", "--detach", commit, directory=workspace)
        return workspace

    def assert_exit(self, outcome: Outcome, code: int, *phrases: str) -> None:
        printed = outcome.stdout + outcome.stderr
        self.assertEqual(outcome.returncode, code, printed)
        for phrase in phrases:
            self.assertIn(phrase, printed)
