"""Flux repositories, for `diff`, `build` and the commands beside them."""

from collections.abc import Iterable

from .charts import CHART, VERSION, serve_charts
from .engines import APP, kustomize
from .shapes import Job, Shape, Site

CHARTS = 20
APPS_PER_CLUSTER = 10
FILES_PER_APP = 49
DEPENDENCIES = 50
FORMATS = ("brief", "markdown", "html", "json", "diff", "github")

HELM_REPOSITORY = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {{name: charts, namespace: flux-system}}
spec: {{url: '{address}', interval: 1h}}
"""

RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: web-{n}, namespace: apps}}
spec:
  interval: 1h
  chart:
    spec:
      chart: chart{chart}
      version: {version}
      sourceRef: {{kind: HelmRepository, name: charts, namespace: flux-system}}
  values:
    image: example.com/web-{n}:{tag}
    host: web-{n}.{domain}
"""


def kustomization(name: str, path: str, more: str = "") -> str:
    return (
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
        f"metadata: {{name: {name}, namespace: flux-system}}\nspec:\n  path: ./{path}\n  interval: 1h\n"
        f"  prune: true\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n{more}"
    )


def config_map(name: str, word: str = "old") -> str:
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: apps\ndata:\n  word: {word}\n"


def commit(site: Site) -> None:
    for step in ("init -q -b main", "add -A", "commit -qm base", "checkout -q -b change"):
        site.git(step)


def cached(*commands: str, title: str = "") -> list[Job]:
    return [Job(arguments, title, uses_cache=True) for arguments in commands]


def write_releases(site: Site, apps: Iterable[int], tag: str, domain: str = "example.com") -> None:
    fields = {"version": VERSION, "tag": tag, "domain": domain}
    site.write({f"apps/{n}/release.yaml": RELEASE.format(n=n, chart=n % CHARTS, **fields) for n in apps})


def write_apps(site: Site, apps: int, clusters: int = 1) -> None:
    """An app is a release and three plain objects. Each cluster has all of them, under a domain of its own."""
    address = site.servers.enter_context(serve_charts([f"chart{n}" for n in range(CHARTS)]))
    for n in range(apps):
        listed = "namespace: apps\nresources: [release.yaml, plain.yaml]\n"
        site.write({f"apps/{n}/kustomization.yaml": listed, f"apps/{n}/plain.yaml": APP.format(n=n)})
    write_releases(site, range(apps), "1.0", "${DOMAIN}")
    for cluster in range(clusters):
        folder, variables = f"clusters/{cluster}", f"  postBuild: {{substitute: {{DOMAIN: c{cluster}.example.com}}}}\n"
        site.write(
            {
                f"{folder}/flux-system.yaml": kustomization("flux-system", folder),
                f"{folder}/charts.yaml": HELM_REPOSITORY.format(address=address),
                f"{folder}/apps.yaml": "".join(kustomization(f"app-{n}", f"apps/{n}", variables) for n in range(apps)),
            }
        )
    commit(site)


def one_cluster(site: Site, apps: int) -> list[Job]:
    write_apps(site, apps)
    write_releases(site, [0], "1.1", "${DOMAIN}")
    render = f"helm template {CHART} --set image=example.com/web:1.0,host=web.example.com"
    every_app = [command for n in range(apps) for command in (f"kustomize build apps/{n}", render)]
    return [
        Job("diff", "`diff` of one image, beside one `helm template`", [render], uses_cache=True),
        Job("build", peers=every_app, uses_cache=True),
        *cached("diff images", "diff --full", "build --for-apply", "build --output-dir ../built", "test"),
        *cached("get all", "get ks", "get hr", "get images", title="`get`"),
        *cached("why Deployment/web-0", "why apps/0/release.yaml", title="`why`"),
        *cached("init --dry-run"),
    ]


def everything_changes(site: Site, apps: int) -> list[Job]:
    write_apps(site, apps)
    write_releases(site, range(apps), "1.1", "${DOMAIN}")
    site.forelook("build")
    formats = (f"diff -o {name}" for name in FORMATS)
    return [*cached("diff"), *cached(*formats, title="`diff -o FORMAT`"), Job("cache gc --max-age 1s", "`cache gc`")]


def many_clusters(site: Site, clusters: int) -> list[Job]:
    write_apps(site, APPS_PER_CLUSTER, clusters)
    write_releases(site, [0], "1.1", "${DOMAIN}")
    return cached("diff", "diff --cluster 7", "build", "test")


def many_files(site: Site, apps: int) -> list[Job]:
    for app in range(apps):
        site.write({f"cluster/{app}.yaml": kustomization(f"app-{app}", f"apps/{app}")})
        site.write({f"apps/{app}/{file}.yaml": config_map(f"app-{app}-{file}") for file in range(FILES_PER_APP)})
    commit(site)
    site.write({"apps/0/0.yaml": config_map("app-0-0", "new")})
    return cached("diff", "build")


def dense_dependencies(site: Site, apps: int) -> list[Job]:
    for app in range(apps):
        names = ", ".join(f"{{name: app-{other}}}" for other in range(max(0, app - DEPENDENCIES), app))
        declared = kustomization(f"app-{app}", f"apps/{app}", f"  dependsOn: [{names}]\n")
        site.write({f"cluster/{app}.yaml": declared, f"apps/{app}/map.yaml": config_map(f"app-{app}")})
    return cached("build -p cluster", "test -p cluster")


def large_config_map(site: Site, megabytes: int) -> list[Job]:
    """One text of many lines, of which the change edits one."""
    lines = "".join(f"\n    {n:09} is one line in a very long file of settings." for n in range(megabytes * 18_000))
    site.write({"cluster/app.yaml": kustomization("app", "app"), "app/kustomization.yaml": "resources: [map.yaml]\n"})
    site.write({"app/map.yaml": config_map("large", f"|{lines}")})
    commit(site)
    site.write({"app/map.yaml": config_map("large", f"|{lines.replace('000001000 is', '000001000 was')}")})
    upload = Job("variant upload --component large app/map.yaml", "`variant upload`")
    return [*kustomize("app"), *cached("build", "diff", "diff -o html"), upload]


def reloaded_workloads(site: Site, apps: int) -> list[Job]:
    """Every ConfigMap changes, and so restarts the Deployment that names it to Reloader."""

    def manifests(word: str) -> str:
        watcher = "---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: app-{n}\n  namespace: apps\n"
        watcher += "  annotations: {{configmap.reloader.stakater.com/reload: map-{n}}}\n---\n"
        return "".join(watcher.format(n=n) + config_map(f"map-{n}", word) for n in range(apps))

    site.write({"cluster/app.yaml": kustomization("app", "app"), "app/all.yaml": manifests("old")})
    commit(site)
    site.write({"app/all.yaml": manifests("new")})
    return cached("diff")


def long_history(site: Site, commits: int) -> list[Job]:
    """Half of the commits lie before the branch left `main`, and half are on `main` since."""
    site.write({"cluster/app.yaml": kustomization("app", "app"), "app/map.yaml": config_map("app")})
    commit(site)
    stream = []
    for n in range(commits):
        stream += [f"commit refs/heads/main\ncommitter bench <bench@example.com> {1_600_000_000 + n} +0000\ndata 0\n"]
        stream += ["from refs/heads/change^0\n"] * (n == 0) + [f"M 644 inline log\ndata 9\n{n:08}\n\n"]
    site.git("fast-import --quiet", "".join(stream))
    site.git(f"reset -q --hard main~{commits // 2}")
    site.write({"app/map.yaml": config_map("app", "new")})
    return [Job("diff", "`diff`, beside `git merge-base` alone", ["git merge-base main HEAD"], uses_cache=True)]


SHAPES = (
    Shape("{} apps, each a Kustomization and a release", 50, one_cluster),
    Shape("{} such apps, all with a new image and the base's charts in the cache", 100, everything_changes),
    Shape(f"{{}} clusters of {APPS_PER_CLUSTER} such apps, one with a new image", 200, many_clusters),
    Shape(f"{{}} Kustomizations of {FILES_PER_APP} files, one of which changes", 100, many_files),
    Shape(f"{{}} Kustomizations that each depend on {DEPENDENCIES} others", 500, dense_dependencies),
    Shape("A ConfigMap of {} MB", 2, large_config_map),
    Shape("{} workloads that restart for a ConfigMap of their own", 500, reloaded_workloads),
    Shape("A history of {} commits", 10_000, long_history),
)
