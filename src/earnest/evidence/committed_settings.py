"""The settings that a commit holds, and how the user's checkout differs from them."""

from pathlib import PurePosixPath

from msgspec.structs import replace

from earnest.config.layers import file_layer, settings_of, toml_layer
from earnest.config.load import parse_settings, user_file
from earnest.config.schema import Settings
from earnest.config.subproject import file_of, from_root
from earnest.core.job import ChecksOrigin
from earnest.core.record import digest
from earnest.git.repository import Repository


async def settings_at(repository: Repository, commit: str, project: str | None) -> Settings:
    """The user's settings, overlaid with the commit's earnest.toml in `project` or the nearest above.

    A change must not escape the checks by adding a file in a subfolder.
    """
    layers = [file_layer(user_file())]
    for place in (PurePosixPath(project or ""), *PurePosixPath(project or "").parents):
        folder = str(place) if place.parts else None
        committed = await repository.git.attempt("cat-file", "blob", f"{commit}:{file_of(folder)}")
        if committed.ok:
            name = f"{file_of(folder)} of the base, {commit[:12]}"
            parse_settings(committed.raw, name, folder)  # Refuses a file with problems.
            layers.append(from_root(toml_layer(committed.raw, name), folder))
            project = folder
            break
    settings = settings_of(layers)
    return replace(settings, run=replace(settings.run, project=project))


async def settings_for_base(
    repository: Repository, own: Settings, base: str
) -> tuple[Settings, ChecksOrigin]:
    """The settings that judge changes to this commit, and where they come from."""
    git, path = repository.git, file_of(own.run.project)
    branch = (await git.attempt("symbolic-ref", "-q", "HEAD")).text.removeprefix("refs/heads/")
    has_file = (repository.root / path).is_file()
    file = await git.text("hash-object", "--", path) if has_file else ""
    origin = ChecksOrigin("", base, branch, file, *await _file_ids(repository, path, "HEAD", base))
    settings = await _updated_from_base(repository, own, origin)
    deciding = digest(settings.checks, settings.services, settings.workspace, settings.evidence)
    return settings, replace(origin, settings=deciding)


async def _updated_from_base(repository: Repository, settings: Settings, origin: ChecksOrigin) -> Settings:
    """The settings with the base's checks, if the checkout's file is only an older version of the base's."""
    if not origin.in_base or origin.file != origin.committed or origin.file == origin.in_base:
        return settings
    fork = await repository.git.attempt("merge-base", "HEAD", origin.base_commit)
    project = settings.run.project
    if not fork.ok or await _file_ids(repository, file_of(project), fork.text) != [origin.file]:
        return settings
    older = await settings_at(repository, fork.text, project)
    newer = await settings_at(repository, origin.base_commit, project)
    # A value that differs from the older file was set by the caller, and is kept.
    checks = newer.checks if settings.checks == older.checks else settings.checks
    setup = (
        newer.workspace.setup
        if settings.workspace.setup == older.workspace.setup
        else settings.workspace.setup
    )
    changed = {
        name: getattr(newer.evidence, name)
        for name in settings.evidence.__struct_fields__
        if getattr(settings.evidence, name) == getattr(older.evidence, name)
    }
    workspace, evidence = replace(settings.workspace, setup=setup), replace(settings.evidence, **changed)
    return replace(settings, checks=checks, workspace=workspace, evidence=evidence)


async def _file_ids(repository: Repository, path: str, *commits: str) -> list[str]:
    names = "".join(f"{commit}:{path}\n" for commit in commits)
    found = await repository.git.text("cat-file", "--batch-check=%(objectname)", stdin=names.encode())
    return ["" if line.endswith(" missing") else line for line in found.split("\n")]
