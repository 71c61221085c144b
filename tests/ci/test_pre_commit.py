"""The hooks in .pre-commit-hooks.yaml, run by the real pre-commit from `git commit`."""

import shutil
import sys

import yaml
from support import PROGRAM, ROOT, Outcome, RepositoryCase


class HookTest(RepositoryCase):
    def install(self, hook: str) -> None:
        self.put_on_path("forelook", PROGRAM)
        hooks = self.folder / "hooks"
        hooks.mkdir()
        shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
        for arguments in ["init"], ["add", "--all"], ["commit", "--message=hooks"], ["tag", "v1.0"]:
            self.git(*arguments, directory=hooks)
        config = {"repos": [{"repo": str(hooks), "rev": "v1.0", "hooks": [{"id": hook}]}]}
        (self.origin / ".pre-commit-config.yaml").write_text(yaml.safe_dump(config))
        self.commit()
        self.assert_exit(self.execute([sys.executable, "-m", "pre_commit", "install"], self.origin), 0)

    def try_commit(self) -> Outcome:
        return self.try_git("commit", "--all", "--message=edit")

    def test_diff_stops_a_danger(self) -> None:
        self.install("forelook-diff")
        self.edit("2.3.0", "2.3.1")
        self.assert_exit(self.try_commit(), 0, "Passed")
        self.remove_volume()
        self.assert_exit(self.try_commit(), 1, "DATA LOSS")

    def test_test_stops_a_commit_that_only_deletes(self) -> None:
        self.install("forelook-test")
        self.edit("2.3.0", "2.3.1")
        self.assert_exit(self.try_commit(), 0, "Passed")
        (self.origin / "apps/quillpad/app/volume.yaml").unlink()
        self.assert_exit(self.try_commit(), 1, "volume.yaml")
