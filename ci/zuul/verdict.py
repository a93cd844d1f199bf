"""What a live run must show, judged from Zuul's database and from what the builds published."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlparse

PLANTED = "slatebridge-planted"
# The planted job runs in both. It votes only in the second.
PIPELINE, CONTROL = "vouched", "check"


@dataclass
class Build:
    pipeline: str
    # What the pipeline reported on the change.
    report: str | None
    job: str
    voting: bool
    result: str
    seconds: int | None
    artifacts: dict[str, str]

    def __str__(self) -> str:
        vote = "voting" if self.voting else "non-voting"
        figures = f"{self.seconds or 0:5} s {len(self.artifacts):3} artifacts"
        return f"{self.pipeline:8} {self.job:28} {self.result:12} {vote:10} {figures}"

    def file(self, artifact: str) -> Path:
        return Path(unquote(urlparse(self.artifacts[artifact]).path))

    def said(self, text: str) -> bool:
        console = "console/run.txt"
        return console in self.artifacts and text in self.file(console).read_text(errors="replace")


def complaints(builds: list[Build], jobs: list[str], takers: list[str]) -> list[str]:
    """`jobs` must pass, and `takers` must do so on images that they were handed."""
    expected = {(PIPELINE, job): "SUCCESS" for job in jobs}
    expected |= {(PIPELINE, PLANTED): "FAILURE", (CONTROL, PLANTED): "FAILURE"}
    ran = {(build.pipeline, build.job): build for build in builds}
    found = []
    for (pipeline, job), result in expected.items():
        name = f"{job} in {pipeline}"
        if not (build := ran.get((pipeline, job))):
            found.append(f"{name} did not run")
        elif build.result != result:
            found.append(f"{name} ended in {build.result}, not {result}")
        elif not build.artifacts or not all(build.file(artifact).is_file() for artifact in build.artifacts):
            found.append(f"{name} did not publish its artifacts")
        elif job in takers and (not build.said("loaded localhost/") or build.said("images are up to date")):
            found.append(f"{name} did not run on the images that it was handed")
        elif job == PLANTED and not build.said("error[rejected]"):
            found.append(f"{name} failed, but not for the planted fault")
        elif job == PLANTED and build.report != {PIPELINE: "SUCCESS", CONTROL: "FAILURE"}[pipeline]:
            found.append(f"{pipeline} reported {build.report} on the change")
    return found
