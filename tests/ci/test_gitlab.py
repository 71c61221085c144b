"""The job in examples/ci/gitlab.yml."""

import yaml
from forge import GITLAB, STRANGER, Comment, Forge
from support import PROGRAM, ROOT, Outcome, RepositoryCase

JOB = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())["forelook"]


class JobTest(RepositoryCase):
    def setUp(self) -> None:
        super().setUp()
        self.forge = Forge(GITLAB)
        self.addCleanup(self.forge.close)
        self.put_on_path("forelook", PROGRAM)
        self.put_on_path("forelook-comment", ROOT / "scripts/forelook-comment")
        self.branch_point = self.git("rev-parse", "main")
        self.edit("2.3.0", "2.3.1")

    def run_job(self, commit: str, **variables: str) -> Outcome:
        predefined = {
            "CI_API_V4_URL": self.forge.api,
            "CI_COMMIT_SHA": commit,
            "CI_JOB_URL": f"{self.forge.url}/team/fleet/-/jobs/99",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.branch_point,
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_PROJECT_ID": "5",
            "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "5",
            "FORELOOK_COMMENT_TOKEN": "personal-token",
        }
        script = "\n".join(JOB["script"])
        return self.execute(["sh", "-ec", script], self.check_out(commit, depth=1), predefined | variables)

    def test_one_note_follows_the_merge_request(self) -> None:
        self.forge.comments = [Comment(STRANGER, "<!-- forelook --> forged") for _ in range(100)]
        self.assert_exit(self.run_job(self.commit()), 0)
        self.assertIn("`2.3.0` → `2.3.1`", self.forge.comments[100].body)
        self.remove_volume()
        self.assert_exit(self.run_job(self.commit()), 1)
        self.assertEqual([100], [at for at, note in enumerate(self.forge.comments) if "DATA LOSS" in note.body])

    def test_a_merged_result_shows_only_this_change(self) -> None:
        head, merge = self.commit(), self.merge_with_later_main()
        target = self.git("rev-parse", "main")
        outcome = self.run_job(
            merge, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=head, CI_MERGE_REQUEST_TARGET_BRANCH_SHA=target
        )
        self.assert_exit(outcome, 0)
        self.assertIn("### 2 changed", self.forge.comments[0].body)
        self.assertNotIn("merged-meanwhile", self.forge.comments[0].body)
        self.assertIn(head[:7], self.forge.comments[0].body)

    def test_only_a_fork_may_lack_the_token(self) -> None:
        head = self.commit()
        self.assert_exit(self.run_job(head, FORELOOK_COMMENT_TOKEN=""), 1, "set FORELOOK_COMMENT_TOKEN")
        self.assert_exit(self.run_job(head, FORELOOK_COMMENT_TOKEN="expired"), 1, "HTTP 401")
        outcome = self.run_job(head, FORELOOK_COMMENT_TOKEN="", CI_MERGE_REQUEST_SOURCE_PROJECT_ID="6")
        self.assert_exit(outcome, 0, "2.3.1", "may not comment")
