"""Stores, for the commands on Spaces and Units."""

from .engines import APP
from .shapes import Job, Shape, Site

SETTINGS = """\
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flags
  annotations:
    installer.confighub.com/toolchain: AppConfig/Env
    installer.confighub.com/appconfig-mode: env
data: {LEVEL: info}
"""
UPLOAD = "variant upload --component shop --namespace shop"
UNIT = "shop-base/app-1"
ENTITIES = ("space", "component", "target", "tag", "changeset", "link")


def titled(title: str, *commands: str) -> list[Job]:
    return [Job(arguments, title) for arguments in commands]


def named(*commands: str) -> list[Job]:
    """Each is shown by its first two words."""
    return [Job(arguments, f"`{' '.join(arguments.split()[:2])}`") for arguments in commands]


def many_units(site: Site, units: int) -> list[Job]:
    """A Space with a clone that is behind it, two Releases, and a conflict in every Deployment of the clone."""
    apps = "".join(APP.format(n=n) for n in range(units // 3)) + SETTINGS
    site.write({"old.yaml": apps, "new.yaml": apps.replace("app:1.", "app:2."), "one.yaml": APP.format(n="x")})
    site.write({"kustomization.yaml": "resources: [old.yaml]\n"})
    for step in (
        f"{UPLOAD} --tag v1 old.yaml",
        "release publish shop-base",
        "variant create prod shop-base",
        "function set --space shop-prod set-container-image-reference main :own",
        "function set --space shop-base set-container-image-reference main :next",
        "variant promote shop-prod",
        "release publish shop-base",
        "function set --space shop-base set-replicas 2",
        "target create shop-base/own --url oci://registry.example.com/shop",
        "changeset create shop-base/own",
        "changeset update shop-base/own --close",
        f"link create shop-base/own {UNIT} app-2",
        "token create own",
        "context add own http://127.0.0.1:7480 --token flk_unused",
        "context use local",
    ):
        site.forelook(step)
    (site.folder / "backup.yaml").write_bytes(site.forelook("store export"))
    names = dict.fromkeys(ENTITIES, "shop-base/own") | {
        "space": "shop-base",
        "component": "shop",
        "tag": "shop-base/v1",
    }
    path = "apps/v1/Deployment:/app-1:spec.replicas"
    return [
        Job(
            "variant upload --component other --namespace shop old.yaml", "`variant upload`, first", ["kustomize build"]
        ),
        Job(f"{UPLOAD} old.yaml", "`variant upload`, unchanged"),
        Job(f"{UPLOAD} new.yaml", "`variant upload`, new images"),
        *named("variant create test shop-base", "variant promote shop-prod", "variant diff shop-prod shop-base"),
        *named("function set --space shop-base set-replicas 3", "unit list --space shop-base"),
        *named("unit conflicts --space shop-prod", "unit conflicts --space shop-prod --apply"),
        *named("unit update --patch --space shop-base --restore Tag:v1 --where \"Slug LIKE 'app%'\""),
        *named("release publish shop-base", "release rollback shop-base"),
        *named("store export", "store import --store ../used-home/restored.db backup.yaml"),
        *titled(
            "Any command on one Unit or revision",
            *(f"unit {verb} {UNIT}" for verb in ("get", "data", "diff", "blame", "edit")),
            *(f"revision {verb} {UNIT} {number}" for verb, number in (("list", ""), ("get", 2), ("data", 2))),
            "unit create shop-base/new one.yaml",
            f"unit set-guard {UNIT} --guard {path}=team=sre",
            f"unit set-protection {UNIT} --protect {path}",
        ),
        *titled(
            "`list` of any other entity",
            *(f"{entity} list" for entity in (*ENTITIES, "release", "invocation", "function", "token", "context")),
        ),
        *titled(
            "Any command on one other entity",
            *(f"{entity} get {name}" for entity, name in names.items()),
            *(f"{entity} update {name} --label tier=gold" for entity, name in names.items()),
            *(f"{entity} create {name}2" for entity, name in names.items() if entity != "link"),
            f"link create shop-base/new {UNIT} app-3",
            "link delete shop-base/own",
            "release get shop-base/1",
            "invocation get shop-base/flags-render",
            *("token create new", "token revoke own", "token whoami"),
            *("context add new http://127.0.0.1:7480 --token flk_unused", "context use own", "context remove own"),
        ),
    ]


def many_revisions(site: Site, uploads: int) -> list[Job]:
    for upload in range(uploads + 1):
        site.write({"app.yaml": APP.format(n=1).replace("app:1.1", f"app:1.{upload}")})
        if upload < uploads:
            site.forelook(f"{UPLOAD} app.yaml")
    reads = (f"revision list {UNIT}", f"unit blame {UNIT}", f"unit diff {UNIT} 2", "changeset list", "store export")
    return named(f"{UPLOAD} app.yaml", "release publish shop-base", *reads)


SHAPES = (
    Shape("A Space of {} Units, and a clone of it", 1_000, many_units),
    Shape("A Unit with {} revisions", 300, many_revisions),
)
