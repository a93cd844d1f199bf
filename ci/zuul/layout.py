"""Reads zuul.d/, resolves its jobs, and finds the mistakes that Zuul lets through."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TENANT = HERE / "tenant"
PHASES = ("pre-run", "run", "post-run")
IMAGES_JOB = "slatebridge-images"
# Zuul takes any other key of a project for the name of a pipeline.
PROJECT_SETTINGS = {"name", "description", "templates", "default-branch", "merge-mode", "vars", "include-vars", "queue"}

Item = dict[str, Any]


class ZuulError(Exception):
    """A failure that the user can act on."""


@dataclass
class Job:
    """A job with all that it inherits from this project's jobs."""

    playbooks: dict[str, list[str]] = field(default_factory=lambda: {phase: [] for phase in PHASES})
    variables: Item = field(default_factory=dict)
    dependencies: list[str] = field(default_factory=list)
    timeout: int | None = None
    abstract: bool = False

    def apply(self, definition: Item) -> None:
        own = {phase: [entry["name"] for entry in named(definition.get(phase, []))] for phase in PHASES}
        # A child's playbooks nest inside its parent's.
        self.playbooks = {
            "pre-run": self.playbooks["pre-run"] + own["pre-run"],
            "run": own["run"] or self.playbooks["run"],
            "post-run": own["post-run"] + self.playbooks["post-run"],
        }
        self.variables |= definition.get("vars", {})
        if "dependencies" in definition:
            self.dependencies = [entry["name"] for entry in named(definition["dependencies"])]
        self.timeout = definition.get("timeout", self.timeout)
        self.abstract = definition.get("abstract", False)


def named(value: Any) -> list[Item]:
    """Zuul accepts a name, a mapping with a name, or a list of either."""
    return [
        {"name": each} if isinstance(each, str) else each for each in (value if isinstance(value, list) else [value])
    ]


def items(root: Path, kind: str) -> list[Item]:
    found = []
    for file in sorted((root / "zuul.d").rglob("*.yaml")):
        try:
            with file.open("rb") as stream:
                content = yaml.safe_load(stream)
        except yaml.YAMLError as error:
            raise ZuulError(str(error)) from None
        if not (isinstance(content, list) and all(isinstance(entry, dict) for entry in content)):
            raise ZuulError(f"{file} is not a list of configuration items")
        found += [entry[kind] for entry in content if kind in entry]
    return found


def resolve(root: Path, name: str, overrides: Item | None = None) -> Job:
    definitions = {job.get("name"): job for job in items(root, "job")}
    if name not in definitions:
        raise ZuulError(f"zuul.d defines no job '{name}'; it has {', '.join(map(str, definitions))}")
    chain = [definitions.pop(name)]
    while chain[0].get("parent") in definitions:
        chain.insert(0, definitions.pop(chain[0]["parent"]))
    job = Job()
    for definition in chain + ([overrides] if overrides else []):
        if not (isinstance(definition, dict) and isinstance(definition.get("vars", {}), dict)):
            raise ZuulError(f"the settings of job '{name}', and its vars, must be mappings: {definition!r}")
        job.apply(definition)
    return job


def runnable(root: Path, name: str) -> Job:
    job = resolve(root, name)
    if job.abstract:
        raise ZuulError(f"job '{name}' is abstract; name one of its children")
    return job


def pipelines(root: Path) -> list[tuple[str, list[tuple[str, Item]]]]:
    """Each pipeline that the project names, with its jobs and what it overrides in them."""
    found = []
    for project in items(root, "project") + items(root, "project-template"):
        for pipeline, settings in project.items():
            if pipeline not in PROJECT_SETTINGS:
                listed = settings.get("jobs", []) if isinstance(settings, dict) else []
                jobs: list[tuple[str, Item]] = [
                    (job, {}) if isinstance(job, str) else next(iter(job.items())) for job in listed
                ]
                found.append((pipeline, jobs))
    return found


def recipes(root: Path) -> list[str]:
    done = subprocess.run(["just", "--summary"], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise ZuulError(done.stderr.strip())
    return done.stdout.split()


def unbuilt_images(pipeline: str, jobs: dict[str, Job]) -> list[str]:
    """The dependency is soft, so Zuul would have each job build its own images, or miss one."""
    takers = {name: job for name, job in jobs.items() if IMAGES_JOB in job.dependencies}
    if takers and IMAGES_JOB not in jobs:
        return [f"pipeline '{pipeline}' lacks {IMAGES_JOB}, so each job would build its own images"]
    return [
        f"job '{name}' needs image '{image}', which {IMAGES_JOB} does not build in pipeline '{pipeline}'"
        for name, job in takers.items()
        if (image := job.variables.get("slatebridge_image"))
        and image not in jobs[IMAGES_JOB].variables.get("slatebridge_recipe_arguments", [])
    ]


def mistakes(root: Path) -> list[str]:
    provided = [pipeline["name"] for pipeline in items(TENANT, "pipeline")]
    known_recipes = recipes(root)
    defined = [job["name"] for job in items(root, "job") if "name" in job]
    found = [f"Zuul does not read {file.name}: name it .yaml" for file in (root / "zuul.d").rglob("*.yml")]

    uses: list[tuple[str, Job]] = []
    for pipeline, jobs in pipelines(root):
        if pipeline not in provided:
            found.append(f"pipeline '{pipeline}' is not one that the tenant provides: {', '.join(provided)}")
        ours = [(name, resolve(root, name, overrides)) for name, overrides in jobs if name in defined]
        found += unbuilt_images(pipeline, dict(ours))
        uses += ours
    unused = [name for name in defined if name not in dict(uses) and not resolve(root, name).abstract]
    found += [f"job '{name}' is in no pipeline" for name in unused]

    for name, job in uses:
        playbooks = [path for phase in PHASES for path in job.playbooks[phase]]
        found += [f"playbook '{path}' does not exist" for path in playbooks if not (root / path).is_file()]
        if (recipe := job.variables.get("slatebridge_recipe")) is None:
            found.append(f"job '{name}' sets no slatebridge_recipe")
        elif recipe not in known_recipes:
            found.append(f"job '{name}' calls recipe '{recipe}', which the Justfile does not have")
    return list(dict.fromkeys(found))
