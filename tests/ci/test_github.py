"""The steps of action.yml, run as a runner would run them."""

import hashlib
import io
import json
import re
import shlex
import tarfile
import tomllib
from pathlib import Path

import yaml
from forge import BOT, GITHUB, PERSON, STRANGER, Comment, Forge
from support import PROGRAM, ROOT, Outcome, RepositoryCase

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
NAME = "forelook-x86_64-unknown-linux-gnu"
ARCHIVE = f"/makers/forelook/releases/download/v{VERSION}/{NAME}.tar.gz"
MARKER = "<!-- forelook -->"


def small_archive() -> bytes:
    """Holds a script that runs the binary under test, which would take long to pack."""
    script = f'#!/bin/sh\nexec {shlex.quote(str(PROGRAM))} "$@"\n'.encode()
    entry = tarfile.TarInfo(f"{NAME}/forelook")
    entry.size, entry.mode = len(script), 0o755
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(script))
    return packed.getvalue()


def evaluate(text: str, context: dict[str, str]) -> str:
    """Knows the expressions `NAME` and `NAME || 'TEXT'`."""
    return re.sub(r"\$\{\{ (\S+)(?: \|\| '(.*)')? \}\}", lambda found: context[found[1]] or found[2] or "", text)


class ActionTest(RepositoryCase):
    def setUp(self) -> None:
        super().setUp()
        self.forge = Forge(GITHUB)
        self.addCleanup(self.forge.close)
        archive = small_archive()
        self.checksum = hashlib.sha256(archive).hexdigest()
        self.forge.files = {ARCHIVE: archive, f"{ARCHIVE}.sha256": f"{self.checksum} *{NAME}.tar.gz\n".encode()}
        self.summary = self.folder / "summary"
        self.event_name, self.actor, self.is_fork = "pull_request", "someone", False
        self.edit("2.3.0", "2.3.1")

    def runner_variables(self, head: str, checked_out: str) -> dict[str, str]:
        request = {
            "number": 7,
            "base": {"ref": "main", "repo": {"id": 1}},
            "head": {"sha": head, "repo": {"id": 2 if self.is_fork else 1}},
        }
        (self.folder / "event").write_text(json.dumps({} if self.event_name == "push" else {"pull_request": request}))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_ACTOR": self.actor,
            "GITHUB_API_URL": self.forge.api,
            "GITHUB_EVENT_NAME": self.event_name,
            "GITHUB_EVENT_PATH": str(self.folder / "event"),
            "GITHUB_OUTPUT": str(self.folder / "output"),
            "GITHUB_PATH": str(self.folder / "path"),
            "GITHUB_REPOSITORY": "team/fleet",
            "GITHUB_RUN_ID": "99",
            "GITHUB_SERVER_URL": self.forge.url,
            "GITHUB_SHA": checked_out,
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "RUNNER_ARCH": "X64",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self.folder),
        }

    def push(self, **inputs: str) -> Outcome:
        """Commits, and runs the action. The outcome has what all steps printed, and the highest exit code."""
        head = self.commit()
        checked_out = self.git("rev-parse", "main") if self.event_name == "pull_request_target" else self.merge()
        self.workspace = self.check_out(checked_out, depth=1)
        variables = self.runner_variables(head, checked_out)
        output = Path(variables["GITHUB_OUTPUT"])
        output.write_text("")
        context = {"github.token": "workflow-token", "github.action_repository": "makers/forelook"}
        for name, declared in ACTION["inputs"].items():
            default = evaluate(declared.get("default", ""), context)
            context[f"inputs.{name}"] = inputs.get(name.replace("-", "_"), default)
        total = Outcome([], 0, "", "")
        for step in ACTION["runs"]["steps"]:
            self.assertNotIn("${{", step["run"])
            if total.returncode != 0 and step.get("if") != "${{ !cancelled() }}":
                continue
            context["steps.install.outputs.program"] = output.read_text().removeprefix("program=").strip()
            own = {name: evaluate(value, context) for name, value in step["env"].items()}
            directory = self.workspace / evaluate(step.get("working-directory", "."), context)
            outcome = self.execute(["bash", "-eo", "pipefail", "-c", step["run"]], directory, variables | own)
            total.returncode = max(total.returncode, outcome.returncode)
            total.stdout += outcome.stdout + outcome.stderr
        self.assertNotIn("-token", total.stdout)
        return total

    def only_comment(self) -> str:
        self.assertEqual(len(self.forge.comments), 1)
        return self.forge.comments[0].body

    def test_one_comment_follows_the_pull_request(self) -> None:
        self.assert_exit(self.push(), 0)
        self.assertTrue(self.only_comment().startswith(f"{MARKER}\n### 2 changed"), self.only_comment())
        self.assertIn("`2.3.0` → `2.3.1`", self.only_comment())
        self.assertIn(self.git("rev-parse", "--short=7", "change"), self.only_comment())
        self.assertEqual(self.summary.read_text(), self.only_comment())
        self.assertTrue(Path((self.folder / "path").read_text().strip(), "forelook").exists())

        self.edit("2.3.1", "2.3.2")
        self.assert_exit(self.push(), 0)
        self.assertIn("`2.3.0` → `2.3.2`", self.only_comment())

        self.edit("2.3.2", "2.3.0")
        self.assert_exit(self.push(), 0)
        self.assertIn("No changes", self.only_comment())

    def test_no_change_gets_no_first_comment(self) -> None:
        self.edit("2.3.1", "2.3.0")
        self.assert_exit(self.push(), 0)
        self.assertEqual(self.forge.comments, [])

    def test_what_others_merged_meanwhile_is_not_shown(self) -> None:
        self.commit()
        self.merge_with_later_main()
        self.assert_exit(self.push(), 0)
        self.assertIn("### 2 changed", self.only_comment())
        self.assertNotIn("merged-meanwhile", self.only_comment())

    def test_a_failing_diff_comments_and_keeps_its_exit_code(self) -> None:
        self.assert_exit(self.push(args="--exit-code"), 2)
        self.remove_volume()
        self.assert_exit(self.push(args="--fail-on\n  danger", working_directory="apps"), 1)
        self.assertIn("DATA LOSS", self.only_comment())
        self.edit("spec:", "spec: [")
        self.assert_exit(self.push(), 1)
        self.assertIn("BROKEN", self.only_comment())
        self.assert_exit(self.push(args="--no-such-flag"), 1, "--no-such-flag")
        self.assertIn("Not checked", self.only_comment())
        self.assertIn(f"{self.forge.url}/team/fleet/actions/runs/99", self.only_comment())

    def test_only_its_own_comment_is_updated_on_whatever_page(self) -> None:
        for token, author in ("workflow-token", BOT), ("personal-token", PERSON):
            self.forge.comments = [Comment(STRANGER, f"{MARKER} forged") for _ in range(230)]
            self.forge.comments += [Comment(author, f"> {MARKER} quoted"), Comment(author, f"{MARKER} old")]
            self.assert_exit(self.push(token=token), 0)
            written = [at for at, comment in enumerate(self.forge.comments) if "2.3.1" in comment.body]
            self.assertEqual(written, [231])

    def test_each_name_has_a_comment(self) -> None:
        for name in "prod", "", "prod-east", "prod", "":
            self.assert_exit(self.push(name=name), 0)
        markers = [comment.body.splitlines()[0] for comment in self.forge.comments]
        self.assertEqual(markers, ["<!-- forelook: prod -->", MARKER, "<!-- forelook: prod-east -->"])
        self.assert_exit(self.push(name="a --> b"), 1, "a comment's name")

    def test_a_large_report_fits_or_says_that_it_does_not(self) -> None:
        data = {f"key{number}": "v" * 40 for number in range(10)}
        maps = ({"metadata": {"name": f"map{number}", "namespace": "shop"}, "data": data} for number in range(300))
        documents = [{"apiVersion": "v1", "kind": "ConfigMap"} | fields for fields in maps]
        (self.origin / "infrastructure/maps.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
        self.assert_exit(self.push(name="n" * 60), 0)
        self.assertGreater(len(self.only_comment()), 60_000)
        self.assert_exit(self.push(name="n" * 60, args="--limit-bytes 0"), 0)
        self.assertIn("too long", self.only_comment())
        self.assertIn("map299", self.summary.read_text())

    def test_a_read_only_token_is_an_error_except_for_forks_and_dependabot(self) -> None:
        self.assert_exit(self.push(token="read-only-token"), 1, "HTTP 403", "pull-requests: write")
        for self.is_fork, self.actor in (True, "someone"), (False, "dependabot[bot]"):
            self.summary.unlink()
            self.assert_exit(self.push(token="read-only-token"), 0, "may not comment")
            self.assertIn("2.3.1", self.summary.read_text())
            self.assert_exit(self.push(token="read-only-token", args="--exit-code"), 2)
        self.assertEqual(self.forge.comments, [])

    def test_a_fork_cannot_name_a_private_address(self) -> None:
        self.is_fork = True
        source = {"url": f"{self.forge.url}/charts"}
        release = {"chart": {"spec": {"chart": "a", "sourceRef": {"kind": "HelmRepository", "name": "near"}}}}
        documents = [
            {"apiVersion": version, "kind": kind, "metadata": {"name": "near", "namespace": "shop"}, "spec": spec}
            for version, kind, spec in [
                ("source.toolkit.fluxcd.io/v1", "HelmRepository", source),
                ("helm.toolkit.fluxcd.io/v2", "HelmRelease", release),
            ]
        ]
        (self.origin / "infrastructure/near.yaml").write_text(yaml.safe_dump_all(documents))
        self.assert_exit(self.push(), 1, "--restrict-egress")

    def test_a_comment_that_cannot_be_written_fails_the_job(self) -> None:
        self.forge.fails_to_write = self.is_fork = True
        self.assert_exit(self.push(), 1, "cannot comment: HTTP 500")

    def test_an_event_that_would_show_no_change_is_refused(self) -> None:
        self.event_name = "push"
        self.assert_exit(self.push(), 1, "run the job on pull_request")
        self.event_name = "pull_request_target"
        self.assert_exit(self.push(), 1, "check out the pull request")
        self.assertEqual(self.forge.comments, [])

    def test_inputs_stay_text(self) -> None:
        self.assert_exit(self.push(args="--base $(touch${IFS}made);*"), 1, "$(touch${IFS}made);*")
        self.assert_exit(self.push(args="--path a*"), 1, "`a*`")
        self.assertFalse((self.workspace / "made").exists())

    def test_an_archive_with_another_checksum_is_not_run(self) -> None:
        self.put_on_path("forelook", PROGRAM)
        self.assert_exit(self.push(sha256=self.checksum), 0)
        self.assert_exit(self.push(sha256="0" * 64), 1, f"has the SHA-256 {self.checksum}")
        self.assertIn("Not checked", self.only_comment())
        self.forge.files[ARCHIVE] += b"\0"
        self.assert_exit(self.push(), 1, f"not {self.checksum}")
        self.assert_exit(self.push(download_url=f"{self.forge.url}/elsewhere/"), 1, f"/elsewhere/{NAME}.tar.gz")
