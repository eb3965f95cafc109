"""Stands in for gcloud, bq and docker. Like gcloud, it refuses to create what exists or to touch what doesn't."""

import json
import os
import shutil
import sys
from pathlib import Path

VERBS = {"describe", "create", "update", "delete", "deploy", "add", "access", "list", "add-iam-policy-binding"}


def main(tool: str, arguments: list[str]) -> int:
    folder = Path(os.environ["FAKE_CLOUD"])
    with (folder / "calls.jsonl").open("a") as log:
        print(json.dumps([tool, *arguments]), file=log)
    if tool == "docker" and arguments[0] == "build" and "--file" not in arguments:
        shutil.copytree(arguments[-1], folder / "layer")
    verb = next((word for word in arguments if word in VERBS), None)
    if tool != "gcloud" or verb is None or arguments[0] in ("projects", "storage"):
        return 0
    name = next(word for word in arguments[arguments.index(verb) + 1 :] if word not in ("http", "latest", "--secret"))
    resource = folder / f"{arguments[0]} {name.partition('@')[0]}"
    if verb != "deploy" and resource.exists() == (verb == "create"):
        return 1
    if verb in ("create", "deploy"):
        resource.touch()
    elif verb == "delete":
        resource.unlink()
    elif verb == "add":
        resource.write_bytes(Path(arguments[-1]).read_bytes())
    elif verb == "list":
        print("1" if resource.read_bytes() else "", end="")
    elif verb == "access":
        sys.stdout.buffer.write(resource.read_bytes())
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
