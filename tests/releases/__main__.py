"""Takes minor releases such as 4.51 or "newest"; with none, it runs all from 4.45 on."""

import hashlib
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.version import Version

ROOT = Path(__file__).parents[2]
ENVIRONMENTS = ROOT / ".cache" / "releases"
#: The worker's jobs that have a column of their own. The others are the real tokenizers.
COLUMNS = {"readme": "README's job", "switches": "Switches", "patterns": "Code patterns"}


def run(*command):
    """Runs a command and gives its output. If it fails, the whole run ends."""
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command[:5]))} failed:\n{done.stderr[-4000:]}")
    return done.stdout


def last_patches(wanted):
    """Finds the last patch of each wanted minor release, or of all that are supported."""
    listing = run(sys.executable, "-m", "pip", "index", "versions", "transformers")
    published = listing.split("Available versions:")[1].splitlines()[0].split(",")
    supported = (
        version for version in sorted(map(Version, published)) if (4, 45) <= version.release < (6,)
    )
    last = {f"{version.major}.{version.minor}": str(version) for version in supported}
    known = {**last, "newest": list(last.values())[-1]}
    if unknown := set(wanted) - set(known):
        sys.exit(f"There is no supported release {', '.join(unknown)}. Name one like 4.51.")
    return list(dict.fromkeys(known[name] for name in wanted or last))


def install(release):
    """Makes an environment with this release, and without torch.

    uv links the packages that the forty environments have in common.
    """
    place = ENVIRONMENTS / release
    uv = (sys.executable, "-m", "uv", "--quiet")
    run(*uv, "venv", "--allow-existing", "--python", sys.executable, place)
    run(*uv, "pip", "install", "--python", place, "-e", ".[test]", f"transformers=={release}")


def work(release, *arguments):
    """Runs the worker under a release, and gives the error of each job that failed."""
    python = ENVIRONMENTS / release / "bin" / "python"
    return json.loads(run(python, "-m", "tests.releases.worker", *arguments).splitlines()[-1])


def distinct_folders(scratch):
    """Gives each distinct saved folder, with the releases that wrote it.

    Most releases write the same bytes, which need loading only once.
    """
    same = defaultdict(list)
    for folder in sorted(path.parent for path in scratch.glob("*/*/expected")):
        digest = hashlib.sha256(folder.name.encode())
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            digest.update(file.name.encode() + file.read_bytes())
        same[digest.digest()].append(folder)
    return {str(group[0]): [folder.parent.name for folder in group] for group in same.values()}


def print_line(cells):
    print(f"| {' | '.join(cells)} |")


def main(wanted):
    releases = last_patches(wanted)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        scratch = Path(name)
        for release in releases:
            install(release)
            (scratch / release).mkdir()
        saves = list(pool.map(lambda release: work(release, "save", scratch / release), releases))
        folders = distinct_folders(scratch)
        loads = list(pool.map(lambda release: work(release, "load", *folders), releases))

    total = sum(map(len, folders.values()))
    details = []
    print_line(["transformers", *COLUMNS.values(), "Real tokenizers", "Folders loaded whole"])
    print("|---|---|---|---|---|--:|")
    for release, unsaved, unloaded in zip(releases, saves, loads, strict=True):
        results = ["FAILS" if job in unsaved else "ok" for job in COLUMNS]
        real = ", ".join(f"{job} FAILS" for job in unsaved if job not in COLUMNS)
        whole = total - sum(len(folders[folder]) for folder in unloaded)
        print_line([release, *results, real or "ok", f"{whole} of {total}"])
        details += [f"{release}, {job}: {why}" for job, why in unsaved.items()]
        details += [
            f"{release} loading {Path(folder).name} from {', '.join(folders[folder])}: {why}"
            for folder, why in unloaded.items()
        ]
    sys.exit("\n".join(details) or None)


main(sys.argv[1:])
